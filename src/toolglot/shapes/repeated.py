"""One tool, several times."""

from toolglot.planning.plan import Draw
from toolglot.planning.voices import pick
from toolglot.shapes.shape import Brief, Pool, Shape


def _brief(pool: Pool, draw: Draw) -> Brief:
    known = len(pool.values(draw.tool.name))
    times = pick((2, 2, 3), draw.id, "times") if known > 3 else 2
    return Brief([pool.step(draw.tool, draw, offset) for offset in range(times)])


REPEATED = Shape(
    weight=1,
    needs="a tool with parameters",
    can_lead=lambda pool, tool: bool(tool.parameters.get("properties")),
    brief=_brief,
)
