"""The metrics of what a model says, in any script."""

from collections import defaultdict
from collections.abc import Sequence

from toolglot.languages.detection import is_language, without_values
from toolglot.languages.words import tokens
from toolglot.metrics.comparison import Comparison, Metric, Ratio
from toolglot.pointers import leaves


def lcs_length(one: Sequence[str], other: Sequence[str]) -> int:
    """Computed on the bits of one integer, each of which stands for an item of `one`."""
    places: defaultdict[str, int] = defaultdict(int)
    for at, item in enumerate(one):
        places[item] |= 1 << at
    every = unmatched = (1 << len(one)) - 1
    for item in other:
        matched = unmatched & places.get(item, 0)
        unmatched = ((unmatched + matched) | (unmatched - matched)) & every
    return len(one) - unmatched.bit_count()


def rouge_l(reference: str, candidate: str) -> float:
    """The F1 of their common subsequence. In scripts without spaces, each character is a word."""
    one, other = tokens(reference), tokens(candidate)
    if not (one and other):
        return float(reference == candidate)
    return 2 * lcs_length(one, other) / (len(one) + len(other))


def _rouge(row: Comparison) -> Ratio:
    """Replies are matched from the last backwards, so that a lone one is the final reply."""
    pairs = zip(reversed(row.gold.replies.values()), reversed(row.prediction.replies), strict=False)
    return sum(rouge_l(*pair) for pair in pairs), len(row.gold.replies)


def _language_match(row: Comparison) -> Ratio:
    """Names and values are taken out first, since they may be foreign in a right answer."""
    if not (words := " ".join([row.prediction.thought, *row.prediction.replies]).strip()):
        return 0, 0
    values = leaves([row.gold.results, [[call.name, call.arguments] for call in row.gold.calls]])
    verdict = is_language(
        without_values(words, {leaf for leaf in values if isinstance(leaf, str)}), row.gold.language
    )
    return verdict is True, verdict is not None


METRICS: dict[str, Metric] = {"language_match": _language_match, "rouge_l": _rouge}
