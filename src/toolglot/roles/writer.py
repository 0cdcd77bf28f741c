"""The writer: from a place in the plan to a candidate."""

from datetime import date
from itertools import islice

from toolglot.arguments import without_unset
from toolglot.canonical import at_pointer
from toolglot.conversation import Call, Dependency, call_id
from toolglot.models.model import Model
from toolglot.planning.draws import Draw
from toolglot.records import Reason, Rejected
from toolglot.roles.briefing import with_results
from toolglot.roles.compact_prompts import prompts_for
from toolglot.roles.full_prompts import Blueprint, Written
from toolglot.roles.results import Results
from toolglot.roles.system_messages import CONFIRM_RULE, tools_only_rule
from toolglot.rows import Candidate, Turn
from toolglot.shapes.shape import Brief, Pool, Step
from toolglot.shapes.table import SHAPES


async def write_candidate(writer: Model, pool: Pool, results: Results, draw: Draw, today: date) -> Candidate:
    shape = SHAPES[draw.shape]
    brief = await with_results(shape.brief(pool, draw), pool, draw, results)
    prompts = prompts_for(writer.role)
    written = await prompts.write(writer, pool, draw, brief, today)
    calls = _calls(draw, brief, written)
    if (missing := brief.goals[0].missing) and not (written.follow_up and missing in calls[0].arguments):
        raise Rejected(Reason.UNREADABLE_REPLY, f"the writer gave no follow-up with {missing}")
    texts, goals, persona = [written.query, written.follow_up], [""] * len(brief.goals), ""
    if isinstance(written, Blueprint):
        if len(written.goals) != len(goals) or not all(written.goals):
            raise Rejected(
                Reason.UNREADABLE_REPLY, f"the writer gave {len(written.goals)} goals for {len(goals)} turns"
            )
        texts, goals, persona = [written.query] + [""] * len(goals), written.goals, written.persona
    waiting = iter(calls)
    turns = [
        Turn(
            text=text,
            goal=aim,
            expects=goal.expects,
            calls=list(islice(waiting, len(goal.steps))),
            missing=goal.missing,
        )
        for goal, text, aim in zip(brief.goals, texts, goals, strict=False)
    ]
    return Candidate(
        id=draw.id,
        language=draw.language,
        shape=draw.shape,
        tool=draw.tool.name,
        split=pool.toolbox.side(draw.tool.name, draw.id, calls),
        turns=turns,
        thought=written.thought or None,
        persona=persona,
        lookups=[step.tool.name for step in brief.background],
        system=_system(pool, draw, brief, written, is_varied=prompts.is_varied),
        fields={
            call.name: [field for own in written.calls if own.name == call.name for field in own.fields]
            for call in written.calls
        },
        region=prompts.region_of(draw),
        rivals=[tool.name for tool in brief.rivals],
        searches=shape.searches,
    )


def _calls(draw: Draw, brief: Brief, written: Written) -> list[Call]:
    asked, given = [step.tool.name for step in brief.steps], [call.name for call in written.calls]
    if sorted(asked) != sorted(given):
        raise Rejected(Reason.INVALID_CALL, f"the writer was asked for {asked} and wrote {given}")
    waiting = list(written.calls)
    in_order = [waiting.pop([call.name for call in waiting].index(name)) for name in asked]
    calls: list[Call] = []
    for step, call in zip(brief.steps, in_order, strict=True):
        stated = {
            name: v for name, v in without_unset(step.tool, call.arguments).items() if name not in step.takes
        }
        dependencies = [
            Dependency(
                argument=name,
                call=calls[at].id,
                pointer=pointer,
                value=at_pointer(brief.steps[at].result, pointer)
                if _is_kept(brief.steps[at], calls[at])
                else None,
            )
            for name, (at, pointer) in step.takes.items()
        ]
        number = call_id(draw.id, len(calls))
        calls.append(
            Call(id=number, app=step.tool.app, name=step.tool.name, arguments=stated, depends_on=dependencies)
        )
    return calls


def _is_kept(step: Step, call: Call) -> bool:
    """Whether the call is about the record whose result the writer saw."""
    named = (name for name in step.tool.parameters.get("required", ()) if name not in step.takes)
    is_seen = step.is_exact and step.result is not None
    return is_seen and all(call.arguments.get(name) == step.arguments.get(name) for name in named)


def _system(pool: Pool, draw: Draw, brief: Brief, written: Written, *, is_varied: bool) -> str | None:
    names = [tool.name for tool in (draw.tool, *brief.rivals)]
    is_reworded = brief.system and written.system and all(name in written.system for name in names)
    declines = brief.goals[0].expects == "decline"
    rule = tools_only_rule(draw.id, declines=declines, is_common_knowledge=written.is_common_knowledge)
    lines = [
        pool.policy or (CONFIRM_RULE if pool.agent.confirm_writes else None),
        written.system if is_reworded else brief.system,
        rule if declines or (is_varied and not pool.policy) else None,
    ]
    return "\n".join(filter(None, lines)) or None
