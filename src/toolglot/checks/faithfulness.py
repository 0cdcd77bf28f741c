"""Whether a reply's figures and names come from its results."""

import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import regex
from babel import Locale

from toolglot.canonical import Json, leaves, to_json
from toolglot.languages.detection import is_language
from toolglot.languages.figures import NUMBER, figures, folded, locale_of, numbers, parts, readings
from toolglot.languages.tags import base_language

_LIST_NUMBER = regex.compile(r"^\s*\d+[.)] ", regex.MULTILINE)
# A capitalised word inside a sentence.
_NAME = regex.compile(r"(?<=[\p{Ll}\p{Lo}\p{N},] ?)(?<![\p{Ll}\p{N}])\p{Lu}\p{Ll}{2,}")
_CAPITALISES_NOUNS = {"de", "lb"}
_LARGE_SCALES = (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-9, 1e-12)
# Scale words that Babel lacks, or that turn up in any language.
_SCALE_WORDS = (
    r"[mb]il(?!es?\b)|mio|мил|lakh|crore|百[万萬]|백만|十[億亿]|(?:[mb]n|[mgt][bw]|[mg]hz|[мгт]б)\b"
)
_LARGEST_SHARE = 2
_LONGEST_PHRASE = 80
_WORD_BETWEEN_NUMBERS = regex.compile(r"\d (?:\p{L}+ )+\d")
_UNIT_NAMES = "celsius fahrenheit kelvin"


def unsupported(reply: str, language: str, results: list[Json], asked: str) -> str | None:
    """A figure or name in the reply that is neither in the results nor in what was asked."""
    evidence = f"{to_json(results)} {asked}"
    texts = [leaf for leaf in leaves(results) if isinstance(leaf, str)]
    return (
        _unsupported_figure(reply, language, results, evidence)
        or _garbled_phrase(reply, texts, asked)
        or _unsupported_name(reply, language, " ".join(texts), evidence)
    )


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


def _unsupported_figure(reply: str, language: str, results: list[Json], evidence: str) -> str | None:
    stated = figures(_LIST_NUMBER.sub("", reply))
    if not stated:
        return None
    known = numbers(evidence) | _counts(results)
    known |= {hour - 12 for hour in known if hour in range(13, 25)} | {0} | ({12} if 0 in known else set())

    def is_known(figure: str, value: float, decimals: int) -> bool:
        """Also when rounded: to its decimals, or to its trailing zeros if two digits are left."""
        digits = f"{value:.0f}"
        zeros = 0 if decimals else min(len(digits) - len(digits.rstrip("0")), max(0, len(digits) - 2))
        tolerance = 0.5000001 * 10.0 ** (zeros - decimals)

        def is_near(among: Iterable[float], *scales: float) -> bool:
            return any(abs(exact * scale - value) <= tolerance for exact in among for scale in scales)

        if value in known or is_near(known, 1):
            return True
        # A single digit is too easily a rounding of something. More may be metres as kilometres, or a share.
        if decimals or value >= 10:
            shares = (exact for exact in known if exact < _LARGEST_SHARE)
            if is_near(known, 1e-3) or is_near(shares, 100):
                return True
            if not _scale_words(language).are_complete:
                return is_near(known, 100, *_LARGE_SCALES)
        if is_near(known, 100) and _is_beside(figure, "%|٪", reply):
            return True
        return is_near(known, *_LARGE_SCALES) and _is_beside(figure, _scale_words(language).pattern, reply)

    for figure in stated:
        if not (
            any(is_known(figure, *reading) for reading in readings(figure))
            or {*map(float, parts(figure))} <= known
        ):
            return figure
    return None


class _ScaleWords(NamedTuple):
    pattern: str
    are_complete: bool


@cache
def _scale_words(language: str) -> _ScaleWords:
    """The words for thousands, millions and so on, cut short since they are inflected."""
    formats = (locale_of(language) or Locale("root")).compact_decimal_formats
    amounts = (
        amount.pattern for width in formats.values() for form in width.values() for amount in form.values()
    )
    words = set(regex.findall(r"[\p{L}\p{M}]+", folded(" ".join(amounts))))
    stems = sorted({word[:4] if len(word) >= 4 else f"{word}(?![a-z])" for word in words})
    # Babel has no words for some languages, and for those that count in lakhs it lacks the borrowed "million".
    million = formats["long"]["other"]["1000000"].pattern
    return _ScaleWords("|".join([_SCALE_WORDS, *stems]), not regex.search(r"^0M$|00\s", million))


def _is_beside(figure: str, words: str, reply: str) -> bool:
    return figure in _figures_beside(words).findall(folded(reply))


@cache
def _figures_beside(words: str) -> regex.Pattern[str]:
    """A figure after one of the words, or before one, alone or as the start of a range."""
    number = f"(?>{NUMBER.pattern})"
    after, before = rf"(?<=\b(?:{words})\w* |[%٪])", rf"(?=(?:\D{{1,6}}{number})?\W{{0,3}}(?:{words}))"
    return regex.compile(f"{after}{number}|{number}{before}")


def _counts(value: Json) -> set[float]:
    items = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []
    return ({float(len(value))} if isinstance(value, list) else set()).union(*map(_counts, items))


def _unsupported_name(reply: str, language: str, prose: str, evidence: str) -> str | None:
    if base_language(language) in _CAPITALISES_NOUNS:
        return None
    known, common = _plain(evidence), _common_names(language)
    # The first letters are enough: names are inflected.
    strangers = [
        name
        for name in _NAME.findall(reply)
        if _plain(name)[:4] not in known and _plain(name)[:5] not in common
    ]
    if not strangers:
        return None
    # Names may rightly be translated, and can then not be traced. Bare names count as English.
    is_untranslated = prose.isascii() if base_language(language) == "en" else is_language(prose, language)
    return str(strangers[0]) if is_untranslated else None


def _plain(text: str) -> str:
    return regex.sub(r"\p{M}", "", unicodedata.normalize("NFKD", folded(text)))


@cache
def _common_names(language: str) -> set[str]:
    """The names that spell out a result's dates and codes: months, days, countries, currencies, languages."""
    if not (locale := locale_of(language)):
        return set()
    tables = [
        *locale.months["format"].values(),
        *locale.days["format"].values(),
        locale.territories,
        locale.currencies,
    ]
    names = " ".join(name for table in (*tables, locale.languages) for name in table.values())
    return {word[:5] for word in regex.findall(r"\w+", _plain(f"{names} {_UNIT_NAMES}"))}
