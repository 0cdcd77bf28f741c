"""Longest common subsequences, of calls and of words in any script."""

from collections import defaultdict
from collections.abc import Sequence

from toolglot.planning.words import tokens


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
