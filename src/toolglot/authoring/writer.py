"""The writer: from a place in the plan to a candidate."""

from datetime import date

from toolglot.authoring.small_writer import phrase
from toolglot.authoring.written import Written
from toolglot.canonical import JsonObject
from toolglot.checks.arguments import without_unset
from toolglot.checks.grounding import needs_today
from toolglot.conversation import call_id
from toolglot.models.model import Model, Question, reply_schema
from toolglot.models.replies import read_json
from toolglot.planning.plan import Draw
from toolglot.planning.voices import voice
from toolglot.recipes.languages import language_name
from toolglot.records import Reason, Rejected
from toolglot.rows import Call, Candidate, Dependency
from toolglot.shapes.shape import Brief, Pool, Step
from toolglot.shapes.table import SHAPES
from toolglot.tools import sources_of

_TEMPERATURE = 0.9


async def write_candidate(writer: Model, pool: Pool, draw: Draw, today: date) -> Candidate:
    brief = SHAPES[draw.shape].brief(pool, draw)
    if writer.role.is_compact:
        written = await phrase(writer, pool, draw, brief)
    else:
        written = await _compose(writer, pool, draw, brief, today)
    calls = _calls(draw, brief, written)
    if brief.withheld and not (written.follow_up and brief.withheld in calls[0].arguments):
        raise Rejected(Reason.UNREADABLE_REPLY, f"the writer gave no follow-up with {brief.withheld}")
    follow_up = written.follow_up if brief.withheld else None
    spoken = f"{written.query} {follow_up or ''}"
    is_relative = any(needs_today(pool.toolbox[call.name], call.arguments, spoken, today) for call in calls)
    system = [brief.system, today_message(today) if is_relative else None]
    return Candidate(
        id=draw.id,
        language=draw.language,
        shape=draw.shape,
        tool=draw.tool.name,
        split=pool.toolbox.side(draw.tool.name, draw.id),
        query=written.query,
        calls=calls,
        thought=written.thought or None,
        system="\n".join(filter(None, system)) or None,
        follow_up=follow_up,
        withheld=brief.withheld,
    )


def today_message(today: date) -> str:
    weekday = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")[today.weekday()]
    return f"Today is {weekday}, {today}."


async def _compose(writer: Model, pool: Pool, draw: Draw, brief: Brief, today: date) -> Written:
    facts = {
        "steps": [_step_facts(pool, step) for step in brief.steps],
        "language": f"{language_name(draw.language)} [{draw.language}]",
        "today": today_message(today),
        **voice(draw),
        **({"withheld": brief.withheld} if brief.withheld else {}),
    }
    question = Question(
        writer.prompts.render("generate/compose", shape=draw.shape, facts=facts),
        schema=reply_schema(Written),
        draw=draw.id,
        temperature=_TEMPERATURE,
        source=sources_of(step.tool for step in brief.steps),
    )
    return read_json((await writer.ask(question)).text, Written, writer.name)


def _step_facts(pool: Pool, step: Step) -> JsonObject:
    facts = {"tool": step.tool.definition["function"], "working_arguments": step.arguments}
    if pool.toolbox.probe(step.tool.name).samples:
        facts["sample_result"] = pool.sample(step.tool.name)
    if example := pool.example(step.tool.name):
        facts["example_query"] = example.query
    if step.takes:
        facts["takes"] = {
            name: {"step": at + 1, "pointer": pointer} for name, (at, pointer) in step.takes.items()
        }
    return facts


def _calls(draw: Draw, brief: Brief, written: Written) -> list[Call]:
    asked, given = [step.tool.name for step in brief.steps], [call.name for call in written.calls]
    if sorted(asked) != sorted(given):
        raise Rejected(Reason.INVALID_CALL, f"the writer was asked for {asked} and wrote {given}")
    in_order = sorted(written.calls, key=lambda call: asked.index(call.name))
    return [
        Call(
            id=call_id(draw.id, number),
            app=step.tool.app,
            name=step.tool.name,
            arguments={
                name: value
                for name, value in without_unset(step.tool, call.arguments).items()
                if name not in step.takes
            },
            depends_on=[
                Dependency(argument=name, call=call_id(draw.id, earlier), pointer=pointer)
                for name, (earlier, pointer) in step.takes.items()
            ],
        )
        for number, (step, call) in enumerate(zip(brief.steps, in_order, strict=True))
    ]
