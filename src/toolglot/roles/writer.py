"""The writer: from a place in the plan to a candidate."""

from datetime import date
from itertools import islice

from toolglot.arguments import without_unset
from toolglot.conversation import Call, Dependency, call_id
from toolglot.models.model import Model
from toolglot.planning.draws import Draw
from toolglot.records import Reason, Rejected
from toolglot.roles.compact_prompts import prompts_for
from toolglot.roles.full_prompts import Written
from toolglot.rows import Candidate, Turn
from toolglot.shapes.shape import Brief, Pool
from toolglot.shapes.table import SHAPES


async def write_candidate(writer: Model, pool: Pool, draw: Draw, today: date) -> Candidate:
    shape = SHAPES[draw.shape]
    brief = shape.brief(pool, draw)
    prompts = prompts_for(writer.role)
    written = await prompts.write(writer, pool, draw, brief, today)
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
    return Candidate(
        id=draw.id,
        language=draw.language,
        shape=draw.shape,
        tool=draw.tool.name,
        split=pool.toolbox.side(draw.tool.name, draw.id),
        turns=turns,
        thought=written.thought or None,
        system=brief.system,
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
