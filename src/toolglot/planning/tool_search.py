"""The tool search that `retrieve` and `plan` rows are offered."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from toolglot.field_names import name_words
from toolglot.languages.words import words
from toolglot.models.embeddings import Embeddings, Vectors
from toolglot.planning.closeness import ToolSet, WordIndex, best, documentation
from toolglot.tools import Tool

# A clear winner comes alone, and a close field comes whole.
_MOST_FOUND, _MARGIN = 6, 0.2
_WORD_WEIGHT = 0.25
_Scores = NDArray[np.float64]


class WordSearch:
    """Ranks by shared words, and so needs no model."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = tools

    def by_words(self, keywords: str, among: ToolSet) -> list[Tool]:
        covered, likeness = self._overlaps(keywords)
        return self._best(covered + 0.1 * likeness, among & (covered > 0))

    def _overlaps(self, keywords: str) -> tuple[_Scores, _Scores]:
        """The keywords' share in each tool's documentation, and their likeness to its name or description."""
        given = words(keywords)
        likeness = np.maximum(self._names.jaccard(given), self._descriptions.jaccard(given))
        return self._documentation.shared(given) / max(1, len(given)), likeness

    def _best(self, scores: _Scores, among: ToolSet) -> list[Tool]:
        is_close = scores >= scores.max(where=among, initial=-1) - _MARGIN
        return best(self._tools, scores, among & is_close, _MOST_FOUND)

    @cached_property
    def _documentation(self) -> WordIndex:
        return WordIndex(map(documentation, self._tools))

    @cached_property
    def _names(self) -> WordIndex:
        return WordIndex(tool.name for tool in self._tools)

    @cached_property
    def _descriptions(self) -> WordIndex:
        return WordIndex(tool.description for tool in self._tools)


class ToolSearch(WordSearch):
    """Ranks by meaning too. Keywords that are a tool's name or description need no meaning.

    A tool's score depends on it and the keywords alone, so a new tool changes few results.
    """

    def __init__(self, tools: Sequence[Tool], embeddings: Embeddings) -> None:
        super().__init__(tools)
        self._embeddings = embeddings
        self._meanings: Vectors | None = None

    async def find(self, keywords: str, among: ToolSet) -> list[Tool]:
        covered, likeness = self._overlaps(keywords)
        if (among & (likeness == 1)).any() or not self._embeddings.model:
            return self.by_words(keywords, among)
        if self._meanings is None:
            texts = [f"{' '.join(name_words(tool.name))}: {tool.description}" for tool in self._tools]
            self._meanings = await self._embeddings.of(texts)
        [meant] = await self._embeddings.of([keywords])
        return self._best(self._meanings @ meant + _WORD_WEIGHT * covered, among)
