"""Only tool search is offered: search, then call."""

from toolglot.shapes.shape import Shape

SHAPE = Shape(
    weight=0.75,
    instructions="The assistant must first search for its tools, and the thought says what to look for.",
    searches=1,
    hides_tools=True,
)
