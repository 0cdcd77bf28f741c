"""Every shape, by name."""

from toolglot.extensions import SHAPE_NAMES, load_extensions
from toolglot.shapes.shape import Shape

SHAPES: dict[str, Shape] = load_extensions("shapes", SHAPE_NAMES, "SHAPE")
