"""The metrics of what a model says, in any script."""

from rapidfuzz.distance import LCSseq

from toolglot.canonical import leaves
from toolglot.languages.detection import is_language, without_values
from toolglot.languages.words import tokens
from toolglot.metrics.comparison import Comparison, Metric, Ratio


def rouge_l(reference: str, candidate: str) -> float:
    """The F1 of their common subsequence. In scripts without spaces, each character is a word."""
    one, other = tokens(reference), tokens(candidate)
    if not (one and other):
        return float(reference == candidate)
    return 2 * LCSseq.similarity(one, other) / (len(one) + len(other))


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
