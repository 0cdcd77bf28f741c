"""A required value is missing: ask, get it, then call."""

from toolglot.canonical import pick
from toolglot.planning.draws import Draw
from toolglot.shapes.shape import Brief, Goal, Pool, Shape
from toolglot.tools import Tool


def _indispensable(tool: Tool) -> list[str]:
    """The arguments that only the user can supply."""
    properties = tool.parameters.get("properties", {})
    return [
        name
        for name in tool.parameters.get("required", ())
        if isinstance(schema := properties.get(name), dict)
        and not {"default", "const"} & schema.keys()
        and len(schema.get("enum", ())) != 1
    ]


def _brief(pool: Pool, draw: Draw) -> Brief:
    missing = pick(_indispensable(draw.tool), draw.id, "withheld")
    return Brief([Goal([], "ask", missing), Goal([pool.step(draw.tool, draw)])])


SHAPE = Shape(
    weight=1,
    needs="a tool with a required parameter",
    can_lead=lambda pool, tool: bool(_indispensable(tool)),
    brief=_brief,
    instructions='In this case the query leaves out the argument named in "withheld", so that it cannot be '
    'guessed and the assistant has to ask. "follow_up" is the speaker\'s short answer, which gives that value. '
    "The calls hold it too. The thought says what is missing.",
)
