"""The endless plan of a cell, one language and one shape: how much of it to draw, and who speaks in a draw."""

import heapq
import math
import random
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from toolglot.canonical import digest, pick
from toolglot.languages.tags import region_name, regions
from toolglot.planning.toolbox import Toolbox
from toolglot.tools import GLOBAL, Tool

# A language is given up once this many candidates have made no row.
_HOPELESS_AFTER = 50
_FREE_DECLINES = (
    3  # for each row; further ones count as attempts, or a cell of nothing but declines would never end
)
# How often a tool leads: one of the language's own regions, a global one, and one that is local to another.
_OWN, _GLOBAL, _FOREIGN = 2, 1, 1 / 8
# They fit any API. The writer works out who such a person is for the one at hand.
_SPEAKERS = (
    "a regular user",
    "a regular user",
    "an occasional user",
    "someone who answers for other people",
    "someone on a phone, in a hurry",
    "someone who is checking what they were told",
    "someone who is preparing a decision",
    "someone asking on another's behalf",
)
_STYLES = (
    ("terse, with the least that is clear", "as few words as it takes"),
    ("casual", "one short sentence"),
    ("casual", "one or two sentences"),
    ("neutral", "one sentence"),
    ("neutral", "two or three sentences, with the reason for asking"),
    ("polite", "one or two sentences"),
    ("formal", "two sentences"),
    ("spoken aloud", "one or two sentences"),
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
    """Each tool leads draws at its own steady rate, so a new tool only inserts its own."""

    def __init__(self, toolbox: Toolbox, cell: Cell, leaders: list[Tool]) -> None:
        self._seed, self._cell, self._lock = toolbox.seed, cell, threading.Lock()
        self._toolbox, self._drawn = toolbox, list[Draw]()
        self._next = sorted(self._timed(tool, 0) for tool in leaders)

    def draws(self, start: int, stop: int) -> list[Draw]:
        with self._lock:
            while len(self._drawn) < stop:
                draw = self._next[0][-1]
                self._drawn.append(draw)
                heapq.heapreplace(self._next, self._timed(draw.tool, draw.number + 1))
            return self._drawn[start:stop]

    def _timed(self, tool: Tool, number: int) -> tuple[float, str, Draw]:
        name = digest(self._seed, *self._cell, tool.name, number)[:16]
        language = self._cell.language
        rate = (
            _OWN if tool.country in regions(language) else _FOREIGN if is_foreign(tool, language) else _GLOBAL
        )
        rate *= 1 + self._toolbox.usable(tool.name).demand.bit_length()  # each doubling of questions adds one
        return (number + int(name, 16) / 2**64) / rate, name, Draw(name, *self._cell, tool, number)


def is_foreign(tool: Tool, language: str) -> bool:
    return tool.country not in (None, GLOBAL, *regions(language))


def apportion(total: int, weights: Mapping[str, float]) -> dict[str, int]:
    """Whole shares in proportion to the weights. The largest remainders, then the first, get what is left."""
    exact = {name: total * weight / sum(weights.values()) for name, weight in weights.items()}
    shares = {name: math.floor(share) for name, share in exact.items()}
    for name in sorted(exact, key=lambda name: shares[name] - exact[name])[: total - sum(shares.values())]:
        shares[name] += 1
    return shares


def next_round(
    quota: int, drawn: int, accepted: int, max_attempts: int, *, declined: int = 0, is_serial: bool = False
) -> int:
    """How many more to draw: the quota at first, then the shortfall over the yield so far, with a margin.

    Models that take one request at a time lose nothing to another round, so for them no more is drawn than lacks.
    """
    drawn -= min(declined, _FREE_DECLINES * max(quota, 3))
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
    register, length = pick(_STYLES, draw.id, "style")
    hints = {"speaker": pick(_SPEAKERS, draw.id, "speaker"), "register": register, "length": length}
    if not (speakers := regions(draw.language)):
        return hints
    [region] = random.Random(draw.id).choices(list(speakers), list(speakers.values()))
    return hints | {"region": region_name(draw.tool.country if draw.tool.country in speakers else region)}
