"""The tool search that `retrieve` and `plan` rows are offered."""

from collections.abc import Sequence
from functools import cached_property

from toolglot.languages.words import words
from toolglot.models.embeddings import Embeddings, Vectors
from toolglot.planning.closeness import ToolSet, WordIndex, best, documentation
from toolglot.tools import Tool

_MOST_FOUND = 3


class ToolSearch:
    """Tools whose documentation holds all the keywords come first. Failing any, meaning decides.

    A tool's rank depends on it and the keywords alone, so a new tool changes few results.
    """

    def __init__(self, tools: Sequence[Tool], embeddings: Embeddings) -> None:
        self._tools, self._embeddings = tools, embeddings
        self._meanings: Vectors | None = None

    async def find(self, keywords: str, among: ToolSet) -> list[Tool]:
        given = words(keywords)
        covered = self._documentation.shared(given) / max(1, len(given))
        scores = covered + 0.1 * self._names.jaccard(given)  # a tool's name breaks ties
        if (exact := among & (covered == 1)).any() or not self._embeddings.model:
            return best(self._tools, scores, exact if exact.any() else among & (covered > 0), _MOST_FOUND)
        if self._meanings is None:
            self._meanings = await self._embeddings.of([tool.description for tool in self._tools])
        [meant] = await self._embeddings.of([keywords])
        return best(self._tools, 0.25 * scores + self._meanings @ meant, among, _MOST_FOUND)

    @cached_property
    def _documentation(self) -> WordIndex:
        return WordIndex(map(documentation, self._tools))

    @cached_property
    def _names(self) -> WordIndex:
        return WordIndex(tool.name for tool in self._tools)
