"""Independent calls, within and across apps."""

from toolglot.canonical import pick
from toolglot.planning.draws import Draw
from toolglot.shapes.shape import Brief, Goal, Pool, Shape
from toolglot.tools import Tool


def has_partner(pool: Pool, tool: Tool) -> bool:
    return bool(pool.partners(tool).any())


def with_partners(pool: Pool, draw: Draw, from_own_app: tuple[bool, ...]) -> Brief:
    """The leading tool and a partner for each wish, which yields where the tools do not allow it."""
    toolbox, tools = pool.toolbox, [draw.tool]
    for own_app in from_own_app:
        free = pool.partners(draw.tool) & ~toolbox.same_job(tool.name for tool in tools)
        wished = free & (toolbox.same_app(draw.tool.name) == own_app)
        tools += toolbox.nearest(draw.tool.name, wished if wished.any() else free, 1, f"partner {draw.id}")
    return Brief([Goal([pool.step(tool, draw) for tool in tools])])


def _brief(pool: Pool, draw: Draw) -> Brief:
    return with_partners(pool, draw, pick([(True,), (False,), (False,), (True, False)], draw.id, "apps"))


SHAPE = Shape(
    weight=1.5,
    needs="two tools on one side of the split",
    can_lead=has_partner,
    brief=_brief,
    instructions="In this case several tools are needed. "
    "Find one situation in which a person would want all of it.",
    is_plain=True,
)
