"""How much credit calls earn at a step of a row."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from toolglot.arguments import comparable
from toolglot.canonical import JsonObject, canonical_json
from toolglot.conversation import Call
from toolglot.errors import ToolglotError
from toolglot.evaluation.golds import golds_of, tool_index
from toolglot.lenient_json import text
from toolglot.metrics.comparison import Pair, closest, possible_pairs
from toolglot.metrics.gold import Gold, Predicted
from toolglot.metrics.steps import Step, steps_of
from toolglot.planning.tool_search import WordSearch
from toolglot.snapshots.recorded import Recorded
from toolglot.snapshots.snapshot import Snapshot

# A call too many leaves less than any honest attempt earns, so that hedging never pays.
_ATTEMPT, _WITH_SURPLUS = 0.1, 0.05
_RIGHT_TOOL, _RIGHT_VALUES = 0.3, 0.4


class Grader:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.index, self.recorded = snapshot, tool_index(snapshot), Recorded(snapshot)
        self.golds = {gold.id: gold for gold in golds_of(snapshot, self.index)}
        self._steps: dict[str, Step] = {}

    def __reduce__(self) -> tuple[type, tuple[Snapshot]]:
        return Grader, (self.snapshot,)

    def step(self, id: str) -> Step:
        if id not in self._steps:
            gold = self.golds.get(id) or self.golds.get(str(id).rpartition("-")[0])
            # `--per-turn` numbers a row's first step too.
            steps = steps_of(gold) if gold else []
            found = [step for step in steps if id in (step.id, f"{step.gold.id}-{step.number}")]
            if not found:
                raise ToolglotError(
                    f"{self.snapshot} has no prompt with the id {id!r}; export it as grpo again"
                )
            self._steps[id] = found[0]
        return self._steps[id]

    def grade(
        self, step: Step, made: list[Predicted], *, whole_turn: bool = False, searches: bool = True
    ) -> float:
        """For calls where calls are due: those of one message, or all until the user speaks."""
        gold, wanted = step.gold, step.due if whole_turn else step.calls
        spared = set() if searches else {call.id for call in wanted if call.is_search}
        wanted = [call for call in wanted if call.id not in spared]
        made = [gold.index.settled(call, gold) for call in made]
        known = gold.functions if whole_turn else step.functions
        if not made or not wanted or any(call.name not in known for call in made):
            return 0.0
        pairs = self.pairs(gold, step.due, made)
        done, credit = {call.id for call in step.earlier} | spared, 0.0
        counted = []
        for pair in sorted(pairs, key=lambda pair: pair.position):
            # A later call of the turn is as good now, once it has what it needs.
            if pair.gold.needs <= done and (pair.gold in wanted or not pair.wrong):
                counted.append(pair)
                done |= set() if pair.wrong else {pair.gold.id}
                credit += _credit(gold, pair)
        share = credit / max(len(wanted), len(made))
        is_repeated = _repeats(gold, made) > _repeats(gold, step.due)
        if is_repeated or len(made) > max(len(wanted), len(counted)):
            return _WITH_SURPLUS * share
        return 1.0 if share == 1 else _ATTEMPT + (1 - _ATTEMPT) * share

    def pairs(self, gold: Gold, wanted: list[Call], made: list[Predicted]) -> list[Pair]:
        """A call that has the gold call's effect has no wrong argument."""
        possible = possible_pairs(gold, wanted, made)
        return closest(
            [replace(pair, wrong=set()) if self._is_as_good(gold, pair) else pair for pair in possible]
        )

    def search(self, gold: Gold, arguments: JsonObject) -> list[JsonObject]:
        if (recorded := gold.recorded_search(arguments)) is not None:
            return recorded
        found = self._search.by_words(
            text(arguments.get("keywords")), np.ones(len(self.index.tools), dtype=bool)
        )
        return [tool.definition["function"] for tool in found]

    def _is_as_good(self, gold: Gold, pair: Pair) -> bool:
        if not pair.gold.is_search:
            return self.recorded.reproduces(gold, pair)
        needed = gold.needed_from(pair.gold)
        return bool(needed) and needed <= {one["name"] for one in self.search(gold, pair.predicted.arguments)}

    @cached_property
    def _search(self) -> WordSearch:
        return WordSearch(self.index.tools)


def _credit(gold: Gold, pair: Pair) -> float:
    if not pair.wrong:
        return 1.0
    names = comparable(gold.schema(pair.gold.name), pair.gold.arguments).keys() | pair.wrong
    return _RIGHT_TOOL + _RIGHT_VALUES * (1 - len(pair.wrong) / len(names))


def _repeats(gold: Gold, calls: list[Call] | list[Predicted]) -> int:
    if len(calls) < 2:
        return 0
    distinct = {
        (call.name, canonical_json(comparable(gold.schema(call.name), call.arguments))) for call in calls
    }
    return len(calls) - len(distinct)
