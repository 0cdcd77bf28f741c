"""The tool search that a model under test is given."""

from functools import cached_property

import numpy as np

from toolglot.canonical import JsonObject
from toolglot.checks.agreement import differing
from toolglot.conversation import SEARCH
from toolglot.evaluation.gold import Gold, Shelf
from toolglot.models.embeddings import Embeddings
from toolglot.planning.closeness import Closeness, Mask
from toolglot.planning.search import SEARCH_TOOL, ToolSearch
from toolglot.sources.loose import text


class Searcher:
    def __init__(self, shelf: Shelf, embeddings: Embeddings) -> None:
        self._tools = shelf.tools
        self._positions = {tool.name: position for position, tool in enumerate(shelf.tools)}
        self._search = ToolSearch(shelf.tools, embeddings)

    def recorded(self, arguments: JsonObject, gold: Gold) -> list[JsonObject] | None:
        """What the row's own search for these keywords found."""
        for call in gold.calls:
            if call.name == SEARCH and not differing(SEARCH_TOOL.parameters, call.arguments, arguments):
                return gold.found_by(call)
        return None

    async def find(self, arguments: JsonObject, gold: Gold) -> list[JsonObject]:
        if (recorded := self.recorded(arguments, gold)) is not None:
            return recorded
        if not (keywords := text(arguments.get("keywords"))):
            return []
        found = await self._search.find(keywords, self._findable(gold))
        return [gold.functions.get(tool.name) or tool.definition["function"] for tool in found]

    def _findable(self, gold: Gold) -> Mask:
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
