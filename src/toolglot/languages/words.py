"""Words, in identifiers and in scripts that use no spaces."""

import unicodedata

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
_RUNS = regex.compile(rf"(?V1)([{UNSPACED}]+)|([[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+)")
_TOKEN = regex.compile(
    rf"(?V1)[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+"
)
_HUMP = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")


def words(text: str) -> frozenset[str]:
    """Lower-case words. Text without spaces gives its pairs of characters."""
    found: set[str] = set()
    for unspaced, word in _RUNS.findall(_HUMP.sub(" ", unicodedata.normalize("NFKC", text)).casefold()):
        found.update([word] if word else (unspaced[at : at + 2] for at in range(max(1, len(unspaced) - 1))))
    return frozenset(found)


def tokens(text: str) -> list[str]:
    """Lower-case words in their order. In text without spaces, each character is one."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())
