"""The writer: from a place in the plan to a candidate."""

from datetime import date
from itertools import islice

from toolglot.arguments import without_unset
from toolglot.checks.grounding import needs_today
from toolglot.conversation import Call, Dependency, call_id
from toolglot.models.model import Model
from toolglot.planning.draws import Draw
from toolglot.records import Reason, Rejected
from toolglot.roles.compact_prompts import prompts_for
from toolglot.roles.full_prompts import Written, today_message
from toolglot.rows import Candidate, Turn
from toolglot.shapes.shape import Brief, Pool
from toolglot.shapes.table import SHAPES


async def write_candidate(writer: Model, pool: Pool, draw: Draw, today: date) -> Candidate:
    shape = SHAPES[draw.shape]
    brief = shape.brief(pool, draw)
    written = await prompts_for(writer.role).write(writer, pool, draw, brief, today)
    calls = _calls(draw, brief, written)
    if (missing := brief.goals[0].missing) and not (written.follow_up and missing in calls[0].arguments):
        raise Rejected(Reason.UNREADABLE_REPLY, f"the writer gave no follow-up with {missing}")
    waiting = iter(calls)
    turns = [
        Turn(
            text=text,
            expects=goal.expects,
            calls=list(islice(waiting, len(goal.steps))),
            missing=goal.missing,
        )
        for goal, text in zip(brief.goals, (written.query, written.follow_up or ""), strict=False)
    ]
    spoken = " ".join(turn.text for turn in turns)
    is_relative = any(needs_today(pool.toolbox[call.name], call.arguments, spoken, today) for call in calls)
    system = [brief.system, today_message(today) if is_relative else None]
    return Candidate(
        id=draw.id,
        language=draw.language,
        shape=draw.shape,
        tool=draw.tool.name,
        split=pool.toolbox.side(draw.tool.name, draw.id),
        turns=turns,
        thought=written.thought or None,
        system="\n".join(filter(None, system)) or None,
        rivals=[tool.name for tool in brief.rivals],
        searches=shape.searches,
    )


def _calls(draw: Draw, brief: Brief, written: Written) -> list[Call]:
    asked, given = [step.tool.name for step in brief.steps], [call.name for call in written.calls]
    if sorted(asked) != sorted(given):
        raise Rejected(Reason.INVALID_CALL, f"the writer was asked for {asked} and wrote {given}")
    waiting = list(written.calls)
    in_order = [waiting.pop([call.name for call in waiting].index(name)) for name in asked]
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
