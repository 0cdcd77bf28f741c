"""The tool search that `retrieve` and `plan` rows are offered."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from toolglot.field_names import name_words
from toolglot.languages.words import words
from toolglot.models.embeddings import Embeddings, Vectors
from toolglot.planning.closeness import ToolSet, WordIndex, best, documentation
from toolglot.tools import Tool

# A clear winner comes alone, and a close field comes whole.
_MOST_FOUND, _MARGIN = 6, 0.2
_WORD_WEIGHT = 0.25


class ToolSearch:
    """Ranks by meaning and by shared words. Keywords that are a tool's name or description need no meaning.

    A tool's score depends on it and the keywords alone, so a new tool changes few results.
    """

    def __init__(self, tools: Sequence[Tool], embeddings: Embeddings) -> None:
        self._tools, self._embeddings = tools, embeddings
        self._meanings: Vectors | None = None

    async def find(self, keywords: str, among: ToolSet) -> list[Tool]:
        given = words(keywords)
        covered = self._documentation.shared(given) / max(1, len(given))
        likeness = np.maximum(self._names.jaccard(given), self._descriptions.jaccard(given))
        if (among & (likeness == 1)).any() or not self._embeddings.model:
            scores, among = covered + 0.1 * likeness, among & (covered > 0)
        else:
            if self._meanings is None:
                texts = [f"{' '.join(name_words(tool.name))}: {tool.description}" for tool in self._tools]
                self._meanings = await self._embeddings.of(texts)
            [meant] = await self._embeddings.of([keywords])
            scores = self._meanings @ meant + _WORD_WEIGHT * covered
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
