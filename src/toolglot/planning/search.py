"""The tool search that `retrieve` and `plan` rows are offered."""

from collections.abc import Sequence
from functools import cached_property

from toolglot.canonical import JsonObject
from toolglot.conversation import SEARCH
from toolglot.models.embeddings import Embeddings, Vectors
from toolglot.planning.closeness import Mask, Scores, WordIndex, documentation
from toolglot.planning.toolbox import Toolbox
from toolglot.planning.words import words
from toolglot.tools import Tool

SEARCH_TOOL = Tool(
    name=SEARCH,
    description="Find tools for one task, in any language. The tools that it returns can then be called.",
    parameters={
        "type": "object",
        "properties": {"keywords": {"type": "string", "description": "What the tool should do."}},
        "required": ["keywords"],
    },
    app="tool search",
)
MOST_FOUND = 3


class Keywords:
    """The words of some tools."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._documentation = WordIndex(map(documentation, tools))
        self._names = WordIndex(tool.name for tool in tools)

    def match(self, keywords: str) -> tuple[Scores, Scores]:
        """The share of the keywords that each tool's documentation holds, and that with its name breaking ties."""
        given = words(keywords)
        covered = self._documentation.shared(given) / max(1, len(given))
        return covered, covered + 0.1 * self._names.jaccard(given)


class ToolSearch:
    """Tools whose documentation holds all the keywords come first. Failing any, meaning decides.

    A tool's rank depends on it and the keywords alone, so a new tool changes few results.
    """

    def __init__(self, toolbox: Toolbox, embeddings: Embeddings) -> None:
        self._toolbox, self._embeddings = toolbox, embeddings
        self._meanings: Vectors | None = None

    async def find(self, keywords: str, among: Mask) -> list[Tool]:
        covered, scores = self._keywords.match(keywords)
        if (exact := among & (covered == 1)).any() or not self._embeddings.model:
            return self._toolbox.best(scores, exact if exact.any() else among & (covered > 0), MOST_FOUND)
        if self._meanings is None:
            self._meanings = await self._embeddings.of([tool.description for tool in self._toolbox.tools])
        [meant] = await self._embeddings.of([keywords])
        return self._toolbox.best(0.25 * scores + self._meanings @ meant, among, MOST_FOUND)

    @cached_property
    def _keywords(self) -> Keywords:
        return Keywords(self._toolbox.tools)


def search_result(found: list[Tool]) -> JsonObject:
    return {"tools": [tool.definition["function"] for tool in found]}
