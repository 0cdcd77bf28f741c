"""Doubts about whether a reply's figures and names come from its results."""

import unicodedata
from collections.abc import Iterator
from functools import cache

import regex

from toolglot.canonical import Json, leaves, to_json
from toolglot.languages.figures import figures, folded, locale_of, numbers, parts, readings
from toolglot.languages.tags import base_language

_LIST_NUMBER = regex.compile(r"^\s*\d+[.)] ", regex.MULTILINE)
# A capitalised word inside a sentence, or words in bold that are no heading.
_NAME = regex.compile(r"(?<=[\p{Ll}\p{Lo}\p{N},] ?)(?<![\p{Ll}\p{N}])\p{Lu}\p{Ll}{2,}")
_BOLD = regex.compile(r"(?<=[^\s*|-] ?)\*\*(\p{L}[\p{L}\p{M} '’-]*)\*\*(?![:：])")
_CAPITALISES_NOUNS = {"de", "lb"}
_STEM = 4  # letters; the rest of a name may be inflected
_LONGEST_PHRASE = 80
_WORD_BETWEEN_NUMBERS = regex.compile(r"\d (?:\p{L}+ )+\d")


def reply_doubts(reply: str, language: str, results: list[Json], asked: str) -> list[str]:
    """A doubt for each figure or name that is neither in the results nor in what was asked."""
    evidence = f"{to_json(results)} {asked}"
    strangers = [
        *_unknown_figures(reply, numbers(evidence) | _counts(results)),
        *filter(
            None, [_garbled_phrase(reply, [leaf for leaf in leaves(results) if isinstance(leaf, str)], asked)]
        ),
        *_unknown_names(reply, language, evidence),
    ]
    return [f"the reply's {stranger} is not in the results" for stranger in dict.fromkeys(strangers)]


def _unknown_figures(reply: str, known: set[float]) -> Iterator[str]:
    def is_known(value: float, decimals: int) -> bool:
        """Also when rounded: to its decimals, or to its trailing zeros if two digits are left."""
        digits = f"{value:.0f}"
        zeros = 0 if decimals else min(len(digits) - len(digits.rstrip("0")), max(0, len(digits) - 2))
        return any(abs(exact - value) <= 0.5000001 * 10.0 ** (zeros - decimals) for exact in known)

    for figure in figures(_LIST_NUMBER.sub("", reply)):
        if not (
            {*map(float, parts(figure))} <= known or any(is_known(*reading) for reading in readings(figure))
        ):
            yield figure


def _counts(value: Json) -> set[float]:
    items = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    return ({float(len(value))} if isinstance(value, list) else set()).union(*map(_counts, items))


def _garbled_phrase(reply: str, texts: list[str], asked: str) -> str | None:
    """A result's phrase, repeated with its own numbers in the wrong places. Each alone would pass."""
    phrases = [text for text in texts if len(text) <= _LONGEST_PHRASE and _WORD_BETWEEN_NUMBERS.search(text)]
    if not phrases:
        return None
    stated, known = folded(reply), folded(" ".join([*texts, asked]))
    for phrase in phrases:
        pieces = regex.split(r"(\d+)", folded(phrase))
        any_own = rf"(?<!\d)(?:{'|'.join(pieces[1::2])})(?!\d)"
        for said in regex.findall(any_own.join(map(regex.escape, pieces[::2])), stated):
            if said not in known:
                return str(said)
    return None


def _unknown_names(reply: str, language: str, evidence: str) -> Iterator[str]:
    capitalised = [] if base_language(language) in _CAPITALISES_NOUNS else _NAME.findall(reply)
    names = [*capitalised, *(name for name in _BOLD.findall(reply) if not name.islower())]
    known = _plain(evidence) if names else ""
    for name in names:
        word = _plain(name).split()[-1]
        # Common names are known with a short ending of their own.
        if word[:_STEM] not in known and _common_names(language).isdisjoint((word, word[:-1], word[:-2])):
            yield name


def _plain(text: str) -> str:
    return regex.sub(r"\p{M}", "", unicodedata.normalize("NFKD", folded(text)))


@cache
def _common_names(language: str) -> set[str]:
    """The names that spell out a result's dates and codes: months, days, countries, currencies, languages."""
    if not (locale := locale_of(language)):
        return set()
    dates = [*locale.months["format"].values(), *locale.days["format"].values()]
    tables = [*dates, locale.territories, locale.currencies, locale.languages]
    names = " ".join(name for table in tables for name in table.values())
    return {word for word in regex.findall(r"\w+", _plain(f"{names} Celsius Fahrenheit")) if len(word) > 2}
