"""The endless plan of a cell, one language and one shape: how much of it to draw, and who speaks in a draw."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from toolglot.canonical import digest, pick
from toolglot.languages.tags import region_name, regions
from toolglot.planning.toolbox import Toolbox
from toolglot.tools import GLOBAL, Tool

# A language is given up once this many candidates have made no row.
_HOPELESS_AFTER = 50
_SPEAKERS = (
    "a student",
    "a parent",
    "a retired person",
    "an office worker",
    "a shop owner",
    "a traveller",
    "an engineer",
    "a journalist",
    "a teacher",
    "someone on a phone, in a hurry",
    "an assistant planning for a manager",
    "a hobbyist",
)
_REGISTERS = ("casual", "neutral", "polite", "formal", "terse, as typed into a search box", "spoken aloud")
_LENGTHS = (
    "one short sentence",
    "one sentence",
    "one or two sentences",
    "three sentences, with some context",
)


class Cell(NamedTuple):
    language: str
    shape: str


@dataclass(frozen=True)
class Draw:
    """A place in the plan. Its id comes from what it is, never from its position."""

    id: str
    language: str
    shape: str
    tool: Tool
    number: int


class Plan:
    """Goes in laps. In each, every tool leads a fixed number of draws, spread over the lap by hash."""

    def __init__(self, toolbox: Toolbox, cell: Cell, leaders: list[Tool]) -> None:
        self._seed, self._cell = toolbox.seed, cell
        self._shares = [(tool, _draws_per_lap(tool, cell.language)) for tool in leaders]
        self._lap_length = sum(share for _, share in self._shares)
        self._lap = lru_cache(maxsize=2)(self._make_lap)

    def draws(self, start: int, stop: int) -> list[Draw]:
        return [self._lap(at // self._lap_length)[at % self._lap_length] for at in range(start, stop)]

    def _make_lap(self, lap: int) -> list[Draw]:
        placed = []
        for tool, share in self._shares:
            for index in range(share):
                number = lap * share + index
                name = digest(self._seed, *self._cell, tool.name, number)[:16]
                placed.append(
                    ((index + int(name, 16) / 2**64) / share, Draw(name, *self._cell, tool, number))
                )
        return [draw for _, draw in sorted(placed, key=lambda pair: pair[0])]


def _draws_per_lap(tool: Tool, language: str) -> int:
    """A region's own APIs lead twice as often as global ones, and those twice as often as foreign ones."""
    if tool.country in regions(language):
        return 4
    return 2 if tool.country in (None, GLOBAL) else 1


def apportion(total: int, weights: Mapping[str, float]) -> dict[str, int]:
    """Whole shares in proportion to the weights. The largest remainders, then the first, get what is left."""
    exact = {name: total * weight / sum(weights.values()) for name, weight in weights.items()}
    shares = {name: math.floor(share) for name, share in exact.items()}
    for name in sorted(exact, key=lambda name: shares[name] - exact[name])[: total - sum(shares.values())]:
        shares[name] += 1
    return shares


def next_round(quota: int, drawn: int, accepted: int, max_attempts: int, *, is_serial: bool = False) -> int:
    """How many more to draw: the quota at first, then the shortfall over the yield so far, with a margin.

    Models that take one request at a time lose nothing to another round, so for them no more is drawn than lacks.
    """
    shortfall = quota - accepted
    if shortfall <= 0 or (drawn >= _HOPELESS_AFTER and not accepted):
        return 0
    if not drawn:
        return quota
    observed = max(accepted, 1) / drawn
    margin = math.sqrt(shortfall * (1 - observed))  # one standard deviation of the rows to come
    # A cell of a row or two gets more tries than its quota alone would give, or chance would often empty it.
    cap = max_attempts * max(quota, 3 if max_attempts > 1 else 1)
    return max(0, min(shortfall if is_serial else math.ceil((shortfall + margin) / observed), cap - drawn))


def voice(draw: Draw) -> dict[str, str]:
    spoken_in = regions(draw.language)
    home = [draw.tool.country] if draw.tool.country in spoken_in else spoken_in
    choices = {"speaker": _SPEAKERS, "register": _REGISTERS, "length": _LENGTHS}
    hints = {name: pick(options, draw.id, name) for name, options in choices.items()}
    return hints | ({"region": region_name(str(pick(home, draw.id, "region")))} if home else {})
