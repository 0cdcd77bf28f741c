"""Several turns: follow-ups, corrections, a change of topic, small talk, and writes with their look-ups."""

from toolglot.canonical import pick, stable_number
from toolglot.field_names import meaning_of, naming_arguments
from toolglot.planning.closeness import ToolSet
from toolglot.planning.draws import Draw
from toolglot.shapes.shape import Brief, Goal, Pool, Shape, Step
from toolglot.tools import Tool

_MOVES = ["follow_up"] * 4 + ["change"] * 3 + ["correction", "new_topic", "new_topic", "chat"]


def can_talk_about(pool: Pool, tool: Tool) -> bool:
    return pool.can_plan and pool.toolbox.verification(tool.name) == "executed"


def _brief(pool: Pool, draw: Draw) -> Brief:
    goals = (
        _change(pool, draw, draw.tool)
        if draw.tool.effect == "write"
        else [_goal(pool, draw, draw.tool, "request")]
    )
    for number in range(pick((1, 1, 2, 2, 3), draw.id, "moves") - (len(goals) > 1)):
        # Where the tools do not allow a move, the next in this row's order is made.
        moves = sorted(enumerate(_MOVES), key=lambda pair: stable_number(draw.id, number, pair[0]))
        goals += next((made for _, move in moves if (made := _move(pool, draw, goals, move))), [])
    return Brief(goals)


def _goal(pool: Pool, draw: Draw, tool: Tool, move: str, offset: int = 0) -> Goal:
    return Goal([pool.step(tool, draw, offset)], move=move)


def _change(pool: Pool, draw: Draw, write: Tool) -> list[Goal]:
    """The write, perhaps after a question about its record, or before one whether it took effect."""
    meanings = {meaning_of(write, name) for name in naming_arguments(write)}
    reads = pool.toolbox.nearest(write.name, _own_app(pool, write) & ~pool.writes, 6, draw.id)
    about = (read for read in reads if _is_about(read, meanings))
    change, read = _goal(pool, draw, write, "change"), next(about, None)
    match read and pick(("before", "after", ""), draw.id, "read"):
        case "before" if read:
            return [_goal(pool, draw, read, "request"), change]
        case "after" if read:
            return [change, _goal(pool, draw, read, "check")]
    return [change]


def _is_about(read: Tool, meanings: set[str]) -> bool:
    """Whether it shows the record that a write names. For one that names none, an overview does."""
    own = {meaning_of(read, name) for name in naming_arguments(read)}
    return bool(own & meanings) if meanings else not read.parameters.get("required")


def _own_app(pool: Pool, tool: Tool) -> ToolSet:
    return pool.toolbox.callable_with(tool.name) & pool.toolbox.same_app(tool.name)


def _move(pool: Pool, draw: Draw, goals: list[Goal], move: str) -> list[Goal]:
    """Empty where it cannot be made."""
    toolbox, steps = pool.toolbox, [step for goal in goals for step in goal.steps]
    last, unused = steps[-1].tool, ~toolbox.same_job(step.tool.name for step in steps)
    reads = pool.companions(draw.tool) & ~pool.writes & unused

    def nearest(among: ToolSet) -> list[Tool]:
        return toolbox.nearest(last.name, among, 1, f"{draw.id} {len(goals)}")

    if move == "chat":
        return [] if any(goal.move == move for goal in goals) else [Goal([], "chat", move=move)]
    if move == "correction":
        has_others = len(pool.records(last.name, draw.id) or pool.values(last.name)) > 1
        is_possible = (
            goals[-1].move in ("request", "new_topic") and last.parameters.get("required") and has_others
        )
        return [_goal(pool, draw, last, move, 1)] if is_possible else []
    if move == "change":
        is_first = all(step.tool.effect == "read" for step in steps)
        writes = nearest(_own_app(pool, last) & pool.writes) if is_first else []
        return [_goal(pool, draw, write, move) for write in writes]
    links = [
        link
        for link in toolbox.probe(last.name).links
        if move == "follow_up"
        and link.consumer in toolbox
        and (reads & toolbox.tool_set([link.consumer])).any()
    ]
    if links:
        link = max(links, key=lambda link: stable_number(draw.id, link.consumer))
        takes = {argument: (len(steps) - 1, pointer) for argument, pointer in link.pointers.items()}
        return [Goal([Step(toolbox[link.consumer], link.arguments, takes, link)], move=move)]
    among = reads & toolbox.same_app(last.name) if move == "follow_up" else reads
    return [_goal(pool, draw, tool, move) for tool in nearest(among)]


SHAPE = Shape(
    weight=1.5,
    needs="a tool that is really called, and a writer that is not compact",
    can_lead=can_talk_about,
    brief=_brief,
    follows_links=True,
)
