"""One prediction against one row: which call stands for which, and the errors by kind."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import zip_longest

from toolglot.arguments import comparable
from toolglot.conversation import Call
from toolglot.metrics.gold import Gold
from toolglot.metrics.pairing import Pair, closest, is_in_order, possible_pairs
from toolglot.metrics.predictions import Predicted, Prediction
from toolglot.tools import SEARCH

# A numerator and a denominator. A metric is the ratio of their sums over the rows.
Ratio = tuple[float, float]


@dataclass(frozen=True)
class Comparison:
    gold: Gold
    prediction: Prediction
    wanted: list[Call]  # this and `made` are without tool searches
    made: list[Predicted]
    searches: list[Predicted]
    pairs: list[Pair]
    errors: list[str]


Metric = Callable[[Comparison], Ratio]


def compare(gold: Gold, given: Prediction | None) -> Comparison:
    prediction = given or Prediction(error="missing")
    every = [gold.index.settled(call, gold) for call in prediction.calls]
    made = [call for call in every if call.name != SEARCH or SEARCH not in gold.offered]
    wanted = [call for call in gold.calls if not call.is_search]
    possible = possible_pairs(gold, wanted, made)
    pairs = closest(possible)
    errors = list(_errors(gold, wanted, made, pairs))
    if not errors and not (is_in_order(pairs, wanted) or is_in_order(possible, wanted)):
        errors = ["wrong_order"]
    if prediction.error:
        errors = [*(errors if made else ()), "unreadable_prediction" if given else "missing_prediction"]
        # Where no call is due, no prediction would otherwise pass for the right one.
        made = made or ([] if wanted else [Predicted("", {})])
    return Comparison(
        gold, prediction, wanted, made, [call for call in every if call.name == SEARCH], pairs, errors
    )


def _errors(gold: Gold, wanted: list[Call], made: list[Predicted], pairs: list[Pair]) -> Iterator[str]:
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
        elif stray.name in gold.functions or (SEARCH in gold.offered and stray.name in gold.index.by_name):
            yield "needless_call" if absent is None else "wrong_tool"
        else:
            yield "invented_tool"
