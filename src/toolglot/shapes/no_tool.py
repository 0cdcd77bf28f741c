"""The query is written for a tool that is then not offered."""

from toolglot.shapes.shape import Brief, Goal, Shape

SHAPE = Shape(
    weight=1,
    hides_tools=True,
    needs="another tool to offer in its place",
    can_lead=lambda pool, tool: bool(pool.toolbox.distractors([tool.name], 1, "")),
    brief=lambda pool, draw: Brief([Goal([pool.step(draw.tool, draw)], "decline")]),
    instructions='In this case the assistant will not have the tool, but only some of those in "offered". '
    "None of these may be able to serve the query, even in part or in several calls: decline if that cannot be. "
    "The thought says that none of its tools can do this. Still write the calls.",
)
