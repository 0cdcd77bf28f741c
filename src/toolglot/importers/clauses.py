"""Splitting a sentence of several intents into one clause for each."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from toolglot.importers.files import unreadable

_JOINING = (
    ", ; . ? ! ، ， 、 。 ； and then also und dann et puis y luego e poi en og och ir ve dan "
    "и және و ثم そして それから 然后 并且 和"
)
_JOINTS = frozenset(_JOINING.split())
_MOST_INTENTS = 6
# Labels nearly always come in the order of their clauses, so another order needs evidence.
_OUT_OF_ORDER = 3.0


@dataclass(frozen=True)
class Unit:
    """A slot's whole span, or one word outside any slot."""

    text: str
    slot: str | None = None

    @property
    def feature(self) -> str:
        return f"slot {self.slot}" if self.slot else self.text.casefold()


class Splitter:
    """Cuts only at joining words outside slots. Of those cuts it takes the ones that suit the intents best,
    going by how often each word and slot comes with each intent in the dataset itself."""

    def __init__(self) -> None:
        self._seen, self._with_intent = Counter[str](), Counter[tuple[str, str]]()

    def learn(self, units: Sequence[Unit], intents: Sequence[str]) -> None:
        features = {unit.feature for unit in units}
        self._seen.update(features)
        self._with_intent.update((feature, intent) for feature in features for intent in set(intents))

    def _fit(self, unit: Unit, intent: str) -> float:
        share = (self._with_intent[unit.feature, intent] + 1) / (self._seen[unit.feature] + 1)
        return math.log(share) * (3 if unit.slot else 1)

    def split(self, units: Sequence[Unit], intents: Sequence[str]) -> list[tuple[str, Sequence[Unit]]]:
        if len(intents) > _MOST_INTENTS:
            raise unreadable(f"it has more than {_MOST_INTENTS} intents")
        # By the intents used so far and the current one: the best score, and each clause's intent and start.
        best: dict[tuple[frozenset[int], int], tuple[float, list[tuple[int, int]]]] = {
            (frozenset(), -1): (0, [])
        }
        for at, unit in enumerate(units):
            after_joint = at > 0 and units[at - 1].feature in _JOINTS and unit.feature not in _JOINTS
            options = [(state, *reached) for state, reached in best.items() if at]
            for (used, _), (score, starts) in best.items() if after_joint or not at else ():
                unused = [number for number in range(len(intents)) if number not in used]
                options += [
                    (
                        (used | {number}, number),
                        score - _OUT_OF_ORDER * (number != unused[0]),
                        [*starts, (number, at)],
                    )
                    for number in unused
                ]
            best = {
                state: (score + self._fit(unit, intents[state[1]]), starts)
                for state, score, starts in sorted(options, key=lambda option: option[1])
            }
        whole = [reached for (used, _), reached in best.items() if len(used) == len(intents)]
        if not whole:
            raise unreadable(f"it has {len(intents)} intents, but too few joining words to split it at")
        starts = max(whole)[1]
        ends = [*(start for _, start in starts[1:]), len(units)]
        return [
            (intents[number], units[start:end]) for (number, start), end in zip(starts, ends, strict=True)
        ]
