"""One tool, several times."""

from toolglot.canonical import pick
from toolglot.planning.draws import Draw
from toolglot.shapes.shape import Brief, Goal, Pool, Shape


def _brief(pool: Pool, draw: Draw) -> Brief:
    known = len(pool.records(draw.tool.name, draw.id) or pool.values(draw.tool.name))
    times = pick((2, 2, 3), draw.id, "times") if known > 3 else 2
    return Brief([Goal([pool.step(draw.tool, draw, offset) for offset in range(times)])])


SHAPE = Shape(
    weight=1,
    needs="a tool that takes values",
    can_lead=lambda pool, tool: bool(tool.parameters.get("required") or any(pool.values(tool.name))),
    brief=_brief,
    instructions="In this case one tool is needed several times, with different arguments each time.",
    is_plain=True,
)
