"""What a task is told about its run."""

from functools import cached_property
from pathlib import Path

from toolglot.canonical import digest
from toolglot.prompts import Prompts
from toolglot.recipes.recipe import Recipe
from toolglot.records import Record
from toolglot.reviews.store import Reviews
from toolglot.shapes.table import SHAPES
from toolglot.storage.workspace import Workspace


class Job(Record):
    """Paths and settings only, so that it can be sent to another machine. It holds no secret."""

    run: str
    root: Path
    recipe: Recipe
    epochs: dict[str, int] = {}
    reviews: Reviews = Reviews()
    processes: int = 1  # how many share the limits of each server and host

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.root)

    def prompts(self) -> Prompts:
        return Prompts(Path(self.recipe.prompts) if self.recipe.prompts else None)

    @cached_property
    def prompt_hashes(self) -> dict[str, str]:
        instructions = {f"generate/{name}": digest(shape.instructions) for name, shape in SHAPES.items()}
        return self.prompts().hashes() | instructions
