"""The tool search that a model under test is given."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from toolglot.canonical import JsonObject
from toolglot.lenient_json import text
from toolglot.metrics.gold import Gold, Predicted, Prediction, ToolIndex
from toolglot.models.embeddings import Embeddings
from toolglot.planning.closeness import Closeness, ToolSet
from toolglot.planning.tool_search import ToolSearch
from toolglot.tools import SEARCH


class Searcher:
    def __init__(self, index: ToolIndex, embeddings: Embeddings) -> None:
        self._tools = index.tools
        self._positions = {tool.name: position for position, tool in enumerate(index.tools)}
        self._search = ToolSearch(index.tools, embeddings)

    async def find(self, arguments: JsonObject, gold: Gold) -> list[JsonObject]:
        if (recorded := gold.recorded_search(arguments)) is not None:
            return recorded
        if not (keywords := text(arguments.get("keywords"))):
            return []
        found = await self._search.find(keywords, self._findable(gold))
        return [gold.functions.get(tool.name) or tool.definition["function"] for tool in found]

    async def with_finds(self, prediction: Prediction, gold: Gold) -> Prediction:
        async def searched(call: Predicted) -> Predicted:
            found = (
                await self.find(call.arguments, gold) if gold.index.settled(call, gold).name == SEARCH else []
            )
            return replace(call, found=frozenset(tool["name"] for tool in found))

        return replace(prediction, calls=[await searched(call) for call in prediction.calls])

    def _findable(self, gold: Gold) -> ToolSet:
        """As in a build, the twins of the row's tools are hidden: each would be a second right answer."""
        findable = np.ones(len(self._tools), dtype=bool)
        called = [self._positions[call.name] for call in gold.calls if call.name in self._positions]
        for position in called:
            findable &= ~self._closeness.twins(position)
        findable[called] = True
        return findable

    @cached_property
    def _closeness(self) -> Closeness:
        return Closeness(self._tools)
