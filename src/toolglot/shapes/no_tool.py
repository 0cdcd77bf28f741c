"""The query is written for a tool that is then not offered."""

from toolglot.shapes.shape import Brief, Goal, Shape

SHAPE = Shape(
    weight=1,
    needs="another tool to offer in its place",
    can_lead=lambda pool, tool: bool(pool.toolbox.distractors([tool.name], 1, "")),
    brief=lambda pool, draw: Brief([Goal([pool.step(draw.tool, draw)], "decline")]),
    instructions="In this case the assistant will not have the tool. "
    "The thought says that none of its tools can do this. Still write the calls.",
)
