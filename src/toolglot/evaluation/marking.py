"""One prediction against one row: what it adds to each metric, and its errors by kind."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from toolglot.canonical import JsonObject
from toolglot.checks.arguments import comparable
from toolglot.checks.language import is_language, without_values
from toolglot.conversation import SEARCH, leaves
from toolglot.evaluation.execution import Live, Recorded
from toolglot.evaluation.gold import Gold, Shelf
from toolglot.evaluation.overlap import lcs_length, rouge_l
from toolglot.evaluation.pairing import Pair, closest, is_in_order, is_in_turn, possible_pairs
from toolglot.evaluation.predictions import Predicted, Prediction
from toolglot.evaluation.searching import Searcher
from toolglot.rows import Call

# By metric, a numerator and a denominator. A metric is the ratio of their sums over the rows.
Marks = dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Marker:
    shelf: Shelf
    searcher: Searcher
    recorded: Recorded
    live: Live | None
    with_replies: bool  # whether any prediction has one

    def mark(self, gold: Gold, given: Prediction | None) -> tuple[Marks, list[str]]:
        prediction = given or Prediction(error="missing")
        every = [self.shelf.settled(call, gold) for call in prediction.calls]
        made = [call for call in every if call.name != SEARCH or SEARCH not in gold.offered]
        wanted = [call for call in gold.calls if call.name != SEARCH]
        possible = possible_pairs(gold, wanted, made)
        pairs = closest(possible)
        errors = list(self._errors(gold, wanted, made, pairs))
        if not errors and not (is_in_order(pairs, wanted) or is_in_order(possible, wanted)):
            errors = ["wrong_order"]
        if prediction.error:
            errors = [*(errors if made else ()), "unreadable_prediction" if given else "missing_prediction"]
            # Where no call is due, no prediction would otherwise pass for the right one.
            made = made or ([] if wanted else [Predicted("", {})])

        exact = sum(not pair.wrong for pair in pairs)
        marks = _call_marks(gold, wanted, made, pairs) | {
            "success": (not errors, 1),
            "format_match": (not prediction.error, 1),
            "call_accuracy": (exact + self._right_searches(gold, every), len(gold.calls)),
        }
        if gold.verification in ("executed", "simulated"):
            marks["execution"] = sum(self.recorded.reproduces(gold, pair) for pair in pairs), len(wanted)
        if self.live:
            marks["live_execution"] = self.live.reproduced(wanted, pairs)
        if self.with_replies:
            marks["rouge_l"] = _rouge(gold, prediction)
        if words := " ".join([prediction.thought, *prediction.replies]).strip():
            marks["language_match"] = _language(gold, words)
        return marks, errors

    def _errors(
        self, gold: Gold, wanted: list[Call], made: list[Predicted], pairs: list[Pair]
    ) -> Iterator[str]:
        for pair in pairs:
            if pair.predicted.app != pair.gold.app:
                yield "wrong_app"
            for name in pair.wrong:
                schema = gold.schema(pair.gold.name)
                if name not in comparable(schema, pair.predicted.arguments):
                    yield "missing_argument"
                else:
                    yield "wrong_argument" if name in pair.gold.arguments else "extra_argument"
        paired = {pair.position for pair in pairs}
        strays = [call for position, call in enumerate(made) if position not in paired]
        for stray, absent in zip_longest(strays, range(len(wanted) - len(pairs))):
            if stray is None:
                yield "absent_call"
            elif stray.name in gold.functions or (
                SEARCH in gold.offered and stray.name in self.shelf.by_name
            ):
                yield "needless_call" if absent is None else "wrong_tool"
            else:
                yield "invented_tool"

    def _right_searches(self, gold: Gold, made: list[Predicted]) -> int:
        """A search is right if it finds the tools that the gold one found and the row goes on to call."""
        searches = [call for call in gold.calls if call.name == SEARCH]
        if not searches:
            return 0
        finds = [
            (call, {found["name"] for found in self._found(call, gold)})
            for call in made
            if call.name == SEARCH
        ]
        right = 0
        for search in searches:
            needed = {found["name"] for found in gold.found_by(search)} & {call.name for call in gold.calls}
            right += any(needed <= found and is_in_turn(gold, search, call) for call, found in finds)
        return right

    def _found(self, search: Predicted, gold: Gold) -> list[JsonObject]:
        # Most searches are recorded, and need no event loop.
        recorded = self.searcher.recorded(search.arguments, gold)
        return asyncio.run(self.searcher.find(search.arguments, gold)) if recorded is None else recorded


def _call_marks(gold: Gold, wanted: list[Call], made: list[Predicted], pairs: list[Pair]) -> Marks:
    names, predicted_names = [call.name for call in wanted], [call.name for call in made]
    calls, tools, predicted_tools = len(wanted) + len(made), set(names), set(predicted_names)
    return {
        "api_f1": (2 * _in_common(names, predicted_names), calls),
        "app_f1": (2 * _in_common([call.app for call in wanted], [call.app or "" for call in made]), calls),
        "lcs_f1": (2 * lcs_length(names, predicted_names), calls),
        "parameter_f1": _parameter_f1(gold, wanted, made, pairs),
        **_three("selection", len(tools & predicted_tools), len(predicted_tools), len(tools)),
        **_three("invocation", sum(not pair.wrong for pair in pairs), len(made), len(wanted)),
    }


def _in_common(one: list[str], other: list[str]) -> int:
    return len(one) if one == other else (Counter(one) & Counter(other)).total()


def _three(metric: str, right: int, predicted: int, gold: int) -> Marks:
    return {
        f"{metric}_precision": (right, predicted),
        f"{metric}_recall": (right, gold),
        f"{metric}_f1": (2 * right, predicted + gold),
    }


def _parameter_f1(
    gold: Gold, wanted: list[Call], made: list[Predicted], pairs: list[Pair]
) -> tuple[int, int]:
    def given(call: Call | Predicted) -> set[str]:
        return set(comparable(gold.schema(call.name), call.arguments))

    right = wrong = 0
    for pair in pairs:
        right += len((own := given(pair.gold)) - pair.wrong)
        if pair.wrong:
            wrong += len(own & pair.wrong) + len(given(pair.predicted) & pair.wrong)
    ids, positions = {pair.gold.id for pair in pairs}, {pair.position for pair in pairs}
    wrong += sum(len(given(call)) for call in wanted if call.id not in ids)
    wrong += sum(len(given(call)) for position, call in enumerate(made) if position not in positions)
    return 2 * right, 2 * right + wrong


def _rouge(gold: Gold, prediction: Prediction) -> tuple[float, int]:
    """Replies are matched from the last backwards, so that a lone one is the final reply."""
    pairs = zip(reversed(gold.replies.values()), reversed(prediction.replies), strict=False)
    return sum(rouge_l(*pair) for pair in pairs), len(gold.replies)


def _language(gold: Gold, words: str) -> tuple[bool, bool]:
    """Names and values are taken out first, since they may be foreign in a right answer."""
    values = leaves([gold.results, [[call.name, call.arguments] for call in gold.calls]])
    verdict = is_language(
        without_values(words, {leaf for leaf in values if isinstance(leaf, str)}), gold.language
    )
    return verdict is True, verdict is not None
