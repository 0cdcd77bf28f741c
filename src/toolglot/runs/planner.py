"""How a recipe's rows are shared among languages and shapes."""

from collections.abc import Iterable
from functools import cache

from toolglot.extensions import DIALOGUE_SHAPES
from toolglot.models.embeddings import Embeddings
from toolglot.planning.draws import Cell, Plan, apportion
from toolglot.planning.tool_search import ToolSearch
from toolglot.planning.toolbox import Toolbox, UsableTool
from toolglot.recipes.recipe import Recipe
from toolglot.roles.compact_prompts import prompts_for
from toolglot.shapes.shape import Pool
from toolglot.shapes.table import SHAPES
from toolglot.tools import Tool


def language_shares(recipe: Recipe) -> dict[str, int]:
    fixed = {tag: own.rows for tag, own in recipe.language.items() if own.rows}
    others = {tag: 1 for tag in recipe.languages if tag not in fixed}
    shares = fixed | (apportion(recipe.rows - sum(fixed.values()), others) if others else {})
    return {tag: shares[tag] for tag in recipe.languages}


class Planner:
    """A recipe's plans over a toolbox."""

    def __init__(
        self, recipe: Recipe, usable: Iterable[UsableTool], embeddings: Embeddings, policy: str | None = None
    ) -> None:
        self._policy = policy
        self._recipe, self.toolbox = recipe, Toolbox(usable, recipe.split, recipe.seed)
        self.search = ToolSearch(self.toolbox.tools, embeddings)
        self.pool, self.leaders, self.plan = cache(self._pool), cache(self._leaders), cache(self._plan)

    def _pool(self, language: str) -> Pool:
        writer = self._recipe.roles[self._recipe.writer_name(language)]
        return Pool(
            self.toolbox,
            language,
            self._recipe.agent,
            self._policy,
            needs_example_query=prompts_for(writer).needs_example_query,
        )

    def _leaders(self, cell: Cell) -> list[Tool]:
        pool, shape = self.pool(cell.language), SHAPES[cell.shape]
        tools = (tool for tool in pool.tools if cell.shape in DIALOGUE_SHAPES or not pool.needs_a_yes(tool))
        return [tool for tool in tools if shape.can_lead(pool, tool)]

    def _usual_weight(self, cell: Cell) -> float:
        shape = SHAPES[cell.shape]
        suits = not (shape.hides_tools and self._recipe.agent.tools == "all")
        return shape.weight if suits and self.leaders(cell) else 0

    def _plan(self, cell: Cell) -> Plan:
        return Plan(self.toolbox, cell, self.leaders(cell))

    def quotas(self) -> dict[Cell, int]:
        """A shape that the recipe names keeps its quota even where no tool can lead it, to be reported."""
        quotas: dict[Cell, int] = {}
        for language, share in language_shares(self._recipe).items():
            named = self._recipe.shapes
            weights = {
                name: named.get(name, 0) if named else self._usual_weight(Cell(language, name))
                for name in SHAPES
            }
            quotas |= {Cell(language, name): rows for name, rows in apportion(share, weights).items() if rows}
        return quotas
