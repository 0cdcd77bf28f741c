"""The metrics of calls."""

from collections import Counter
from collections.abc import Callable

from rapidfuzz.distance import LCSseq

from toolglot.arguments import comparable
from toolglot.conversation import Call, user_texts
from toolglot.metrics.comparison import Comparison, Metric, Ratio, is_in_turn
from toolglot.metrics.gold import Predicted


def _f1(of: Callable[[Call | Predicted], str], common: Callable[[list[str], list[str]], int]) -> Metric:
    return lambda row: (
        2 * common([*map(of, row.wanted)], [*map(of, row.made)]),
        len(row.wanted) + len(row.made),
    )


def _in_common(one: list[str], other: list[str]) -> int:
    return len(one) if one == other else (Counter(one) & Counter(other)).total()


def _parameter_f1(row: Comparison) -> Ratio:
    def given(call: Call | Predicted) -> set[str]:
        return set(comparable(row.gold.schema(call.name), call.arguments))

    right = wrong = 0
    for pair in row.pairs:
        right += len((own := given(pair.gold)) - pair.wrong)
        if pair.wrong:
            wrong += len(own & pair.wrong) + len(given(pair.predicted) & pair.wrong)
    ids, positions = {pair.gold.id for pair in row.pairs}, {pair.position for pair in row.pairs}
    wrong += sum(len(given(call)) for call in row.wanted if call.id not in ids)
    wrong += sum(len(given(call)) for position, call in enumerate(row.made) if position not in positions)
    return 2 * right, 2 * right + wrong


def _call_accuracy(row: Comparison) -> Ratio:
    """A search is right if it finds the tools that the gold one found and the row goes on to call."""
    gold, right = row.gold, _invocation(row)[0]
    finds = [
        (call, call.found | {tool["name"] for tool in gold.recorded_search(call.arguments) or ()})
        for call in row.searches
    ]
    for search in (call for call in gold.calls if call.is_search):
        needed = gold.needed_from(search)
        right += any(needed <= found and is_in_turn(gold, search, call) for call, found in finds)
    return right, len(gold.calls)


def _turn_success(row: Comparison) -> Ratio:
    """The share of a dialogue's turns whose calls are all right. A stray call that names no turn spoils the last."""
    if not row.gold.is_dialogue:
        return 0, 0
    turns, right = len(user_texts(row.gold.messages)), [pair for pair in row.pairs if pair.is_right]
    spoiled = {row.gold.turns[call.id] for call in row.wanted if all(pair.gold is not call for pair in right)}
    paired = {pair.position for pair in row.pairs}
    spoiled |= {
        turns - 1 if call.turn is None else call.turn for at, call in enumerate(row.made) if at not in paired
    }
    return 0 if row.prediction.error else max(0, turns - len(spoiled)), turns


def _selection(row: Comparison) -> tuple[int, int, int]:
    predicted, wanted = {call.name for call in row.made}, {call.name for call in row.wanted}
    return len(predicted & wanted), len(predicted), len(wanted)


def _invocation(row: Comparison) -> tuple[int, int, int]:
    return sum(not pair.wrong for pair in row.pairs), len(row.made), len(row.wanted)


def _precision_recall_f1(
    name: str, counts: Callable[[Comparison], tuple[int, int, int]]
) -> dict[str, Metric]:
    """`counts` gives how many are right, predicted and wanted."""
    return {
        f"{name}_precision": lambda row: counts(row)[:2],
        f"{name}_recall": lambda row: counts(row)[::2],
        f"{name}_f1": lambda row: (2 * (found := counts(row))[0], found[1] + found[2]),
    }


METRICS: dict[str, Metric] = {
    "success": lambda row: (not row.errors, 1),
    "turn_success": _turn_success,
    "api_f1": _f1(lambda call: call.name, _in_common),
    "parameter_f1": _parameter_f1,
    "lcs_f1": _f1(lambda call: call.name, LCSseq.similarity),
    "app_f1": _f1(lambda call: call.app or "", _in_common),
    "call_accuracy": _call_accuracy,
    **_precision_recall_f1("selection", _selection),
    **_precision_recall_f1("invocation", _invocation),
    "format_match": lambda row: (not row.prediction.error, 1),
}
