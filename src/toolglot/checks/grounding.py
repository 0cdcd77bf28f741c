"""Doubts about whether the user gives what a call needs."""

from collections.abc import Iterator
from datetime import date

import regex

from toolglot.arguments import described_leaves
from toolglot.canonical import Json, JsonObject, leaves, to_json
from toolglot.languages.figures import folded, locale_of, numbers
from toolglot.tools import Tool

_DATE = regex.compile(r"(?|(\d{4})-(\d\d)(?:-(\d\d)(?:[T ].*)?)?|((?:19|20)\d\d)(0\d|1[0-2])([0-3]\d))")
_TODAY = regex.compile(r"\b(\d{4})-\d\d-\d\d\b")
_NOT_WORD = regex.compile(r"[^\p{L}\p{N}]")
_OFTEN_SPELLED_OUT = range(13)


def argument_doubts(
    tool: Tool, arguments: JsonObject, text: str, language: str, year: int | None, *, literal: bool = False
) -> list[str]:
    """A doubt for each value that the text does not spell out. `year` is today's, where that is known.

    Words may be inflected or translated, and dates relative, so these are left to the blind solver, unless `literal`.
    """
    stated, squeezed = numbers(text), _squeezed(text)

    def is_given(value: str | float) -> bool:
        if isinstance(value, str) and _squeezed(value) in squeezed:
            return True
        if (own_year := _year_of(value, year)) and own_year not in stated:
            return not literal and year is not None and abs(own_year - year) <= 1
        if dated := _DATE.fullmatch(str(value)):
            month, day = int(dated[2]), int(dated[3] or 1)
            is_relative = not literal and own_year == year and _TODAY.search(text)
            return bool(is_relative) or (
                (day == 1 or day in stated) and (month in stated or _names_month(text, month, language))
            )
        if isinstance(value, str):
            return (
                not literal
                and numbers(value) - {0} <= stated
                and not regex.search(r"\d\p{L}|\p{L}\d|@", value)
            )
        return abs(value) in stated or (not literal and value in _OFTEN_SPELLED_OUT)

    return [
        f"the user does not spell out {to_json(value)}"
        for value in _chosen_values(tool, arguments)
        if not is_given(value)
    ]


def needs_today(tool: Tool, arguments: JsonObject, text: str, today: date) -> bool:
    """Whether a date follows from the text only once today's is known."""
    unstated = (value for value in _chosen_values(tool, arguments) if str(value) not in text)
    years = {_year_of(value, today.year) for value in unstated} - {None}
    return bool(years and years - numbers(text))


def year_in(system: str) -> int | None:
    """Today's year, if a system message gives the date."""
    return int(found[1]) if (found := _TODAY.search(system)) else None


def _chosen_values(tool: Tool, arguments: JsonObject) -> Iterator[str | float]:
    """The values that the user had to come up with: not defaults, switches or picks from a list."""
    for schema, value in described_leaves(tool.parameters, arguments):
        if not (
            isinstance(value, bool) or value == schema.get("default") or {"enum", "const"} & schema.keys()
        ):
            yield value


def _squeezed(text: str) -> str:
    return _NOT_WORD.sub("", folded(text))


def _year_of(value: str | float, year: int | None) -> int | None:
    """The year, where this is a date or a year that a word such as "tomorrow" or "next" could stand for."""
    if dated := _DATE.fullmatch(str(value)):
        return int(dated[1])
    return int(value) if year and str(value) in {str(year + step) for step in (-1, 0, 1)} else None


def _names_month(text: str, month: int, language: str) -> bool:
    """By its first letters, since names are inflected and abbreviated."""
    locale = locale_of(language)
    return not locale or any(
        folded(names[month])[:3] in folded(text)
        for names in locale.months["format"].values()
        if len(names[month]) > 1
    )


def mentions(text: str, value: Json) -> bool:
    """Whether the text gives this value in so many words."""
    stated, words = numbers(text), f" {' '.join(_NOT_WORD.split(folded(text)))} "

    def is_there(leaf: str | float) -> bool:
        if not isinstance(leaf, str):
            return abs(leaf) in stated
        spaced = " ".join(_NOT_WORD.split(folded(leaf)))
        return len(leaf) > 1 and (f" {spaced} " if leaf.isascii() else spaced) in words

    return (given := [leaf for leaf in leaves(value) if not isinstance(leaf, bool)]) != [] and all(
        map(is_there, given)
    )
