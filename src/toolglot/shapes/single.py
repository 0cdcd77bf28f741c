"""One call, among close distractors."""

from toolglot.shapes.shape import Shape

SHAPE = Shape(weight=3, is_plain=True)
