"""How alike two tools are. It depends on the pair alone, so that a new tool changes no other pair."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from toolglot.languages.words import words
from toolglot.tools import Tool

Similarities = NDArray[np.float64]
ToolSet = NDArray[np.bool_]

_SAME_APP, _SAME_CATEGORY = 0.1, 0.05
_TWIN_OVERLAP = 0.6


class WordIndex:
    """Compares one set of words with many at once."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.words = [words(text) for text in texts]
        holders: defaultdict[str, list[int]] = defaultdict(list)
        for position, own in enumerate(self.words):
            for word in own:
                holders[word].append(position)
        self._holders = {word: np.array(positions) for word, positions in holders.items()}
        self._sizes = np.array([len(own) for own in self.words])

    def shared(self, given: frozenset[str]) -> Similarities:
        counts = np.zeros(len(self.words))
        for word in given & self._holders.keys():
            counts[self._holders[word]] += 1
        return counts

    def jaccard(self, given: frozenset[str]) -> Similarities:
        shared = self.shared(given)
        overlap: Similarities = shared / np.maximum(1, self._sizes + len(given) - shared)
        return overlap


def documentation(tool: Tool) -> str:
    return " ".join([tool.name, tool.description, *tool.parameters.get("properties", ())])


def best(tools: Sequence[Tool], scores: Similarities, among: ToolSet, count: int) -> list[Tool]:
    allowed = np.flatnonzero(among)
    return [tools[position] for position in allowed[np.argsort(-scores[allowed], kind="stable")[:count]]]


class Closeness:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self._documentation = WordIndex(map(documentation, tools))
        self._purposes = WordIndex(tool.description for tool in tools)
        self._apps = np.unique([tool.app for tool in tools], return_inverse=True)[1]
        self._categories = np.unique([tool.category or "" for tool in tools], return_inverse=True)[1]

    def same_app(self, position: int) -> ToolSet:
        same: ToolSet = self._apps == self._apps[position]
        return same

    def to(self, position: int) -> Similarities:
        overlap = self._documentation.jaccard(self._documentation.words[position])
        same_category: ToolSet = self._categories == self._categories[position]
        return np.asarray(overlap + _SAME_APP * self.same_app(position) + _SAME_CATEGORY * same_category)

    def twins(self, position: int) -> ToolSet:
        """The tools of other apps that do the same job."""
        alike = self._purposes.jaccard(self._purposes.words[position]) >= _TWIN_OVERLAP
        return alike & ~self.same_app(position)
