"""One prediction against one row: which call stands for which, and the errors by kind."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile, zip_longest

from toolglot.arguments import comparable, differing_arguments
from toolglot.canonical import JsonObject
from toolglot.conversation import Call
from toolglot.markup import call_markup
from toolglot.metrics import bfcl
from toolglot.metrics.gold import Gold, Predicted, Prediction
from toolglot.tools import SEARCH

# A numerator and a denominator. A metric is the ratio of their sums over the rows.
Ratio = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Pair:
    """A gold call and a predicted one of the same tool."""

    gold: Call
    predicted: Predicted
    position: int  # of the predicted call
    wrong: set[str]  # the arguments that differ, and not in a way that the row accepts
    varied: int  # how many differ in a way that it accepts

    @property
    def is_right(self) -> bool:
        return not self.wrong and self.predicted.app == self.gold.app


def possible_pairs(gold: Gold, wanted: list[Call], made: list[Predicted]) -> list[Pair]:
    pairs = []
    for position, predicted in enumerate(made):
        for call in wanted:
            if call.name == predicted.name and is_in_turn(gold, call, predicted):
                schema = gold.schema(call.name)
                # Most calls are right to the letter. Unlike ==, repr tells True from 1.
                is_copy = repr(call.arguments) == repr(predicted.arguments)
                differences = (
                    set() if is_copy else differing_arguments(schema, call.arguments, predicted.arguments)
                )
                wrong = {name for name in differences if not _is_accepted(schema, call, name, predicted)}
                if not is_copy and (gold.source, gold.verification) == ("bfcl", "imported"):
                    wrong = bfcl.wrong_arguments(schema, call, predicted.arguments)
                pairs.append(Pair(call, predicted, position, wrong, len(differences - wrong)))
    return pairs


def is_in_turn(gold: Gold, call: Call, predicted: Predicted) -> bool:
    return predicted.turn is None or predicted.turn == gold.turns.get(call.id)


def _is_accepted(schema: JsonObject, call: Call, name: str, predicted: Predicted) -> bool:
    given = {name: predicted.arguments.get(name)}
    return any(not differing_arguments(schema, {name: other}, given) for other in call.accepted.get(name, ()))


def closest(pairs: list[Pair]) -> list[Pair]:
    """Each call in one pair at most: as many right pairs as there can be, and then the closest others."""
    ranked = sorted(pairs, key=lambda pair: (len(pair.wrong), not pair.is_right, pair.varied))
    right: defaultdict[str, list[Pair]] = defaultdict(list)
    for pair in takewhile(lambda pair: pair.is_right, ranked):
        right[pair.gold.id].append(pair)
    chosen: dict[int, Pair] = {}  # by the predicted call's position

    def place(call: str, tried: set[int]) -> bool:
        """Give the gold call a right prediction, if need be one whose holder accepts another."""
        for pair in sorted(right[call], key=lambda pair: pair.position in chosen):
            if pair.position not in tried:
                tried.add(pair.position)
                if pair.position not in chosen or place(chosen[pair.position].gold.id, tried):
                    chosen[pair.position] = pair
                    return True
        return False

    placed = {call for call in right if place(call, set())}
    for pair in ranked:
        if pair.gold.id not in placed and pair.position not in chosen:
            chosen[pair.position] = pair
            placed.add(pair.gold.id)
    return list(chosen.values())


def is_in_order(pairs: list[Pair], wanted: list[Call]) -> bool:
    """Whether right calls can stand for all the wanted ones, with each after those that it needs."""
    made: set[str] = set()
    last = -1
    for pair in sorted(pairs, key=lambda pair: (pair.position, pair.varied)):
        if pair.is_right and pair.gold.needs <= made and pair.position > last and pair.gold.id not in made:
            made.add(pair.gold.id)
            last = pair.position
    return len(made) == len(wanted)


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
    if not (prediction.calls or prediction.error) and any(
        call_markup(reply, gold.offered) for reply in prediction.replies
    ):
        prediction = replace(prediction, error="it wrote a call as text")
    every = [gold.index.settled(call, gold) for call in prediction.calls]
    made = [call for call in every if call.name != SEARCH or SEARCH not in gold.offered]
    wanted = [call for call in gold.calls if not call.is_search]
    possible = possible_pairs(gold, wanted, made)
    pairs = closest(possible)
    paired = {pair.position for pair in pairs}
    if len(
        needed := [call for at, call in enumerate(made) if at in paired or not gold.is_free_look(call)]
    ) < len(made):
        made, possible = needed, possible_pairs(gold, wanted, needed)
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
        for name in sorted(pair.wrong):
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
