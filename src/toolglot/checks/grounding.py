"""Whether a query gives what its calls need, and nothing that only a programmer would know."""

from collections.abc import Iterator
from datetime import date
from functools import cache

import regex

from toolglot.canonical import Json, JsonObject, leaves, to_json
from toolglot.languages.figures import folded, locale_of, numbers
from toolglot.tools import Tool

_DATE = regex.compile(r"(?|(\d{4})-(\d\d)(?:-(\d\d)(?:[T ].*)?)?|((?:19|20)\d\d)(0\d|1[0-2])([0-3]\d))")
_TIME = regex.compile(r"(\d\d?):(\d\d)(?::\d\d)?")
_AROUND_A_DAY = regex.compile(
    r"(?<!\d)(?=\d)(?<=(?P<before>\d\d?[月월]|\w+)?\.? ?)(?P<day>\d\d?)(?!\d)"
    r"(?=\p{L}{0,2}\.? ?(?:(?:of|de) )?(?P<after>\w+)?)"
)
_IDENTIFIER = regex.compile(r"[A-Za-z0-9]_[A-Za-z0-9]|[a-z][A-Z]")
_NOT_WORD = regex.compile(r"[^\p{L}\p{N}]")
_OFTEN_SPELLED_OUT, _LARGEST_SPELLED_OUT = 12, 100
_SCALES = (0.01, 1e3, 1e5, 1e6, 1e9)  # "15%", "5 mil", "2 lakh", "1.5 million"


def _chosen_values(schema: Json, value: Json) -> Iterator[str | float]:
    """The values that the user had to come up with: not defaults, switches or picks from a list."""
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(value, bool) or value in (None, schema.get("default")) or {"enum", "const"} & schema.keys():
        return
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _chosen_values(schema.get("properties", {}).get(name), item)
    elif isinstance(value, list):
        for item in value:
            yield from _chosen_values(schema.get("items"), item)
    else:
        yield value


def _squeezed(text: str) -> str:
    return _NOT_WORD.sub("", folded(text))


def _year_of(value: str | float, today: date) -> int | None:
    """The year, where this is a date or a year that a word such as "tomorrow" or "next" could stand for."""
    if dated := _DATE.fullmatch(str(value)):
        return int(dated[1])
    return int(value) if str(value) in {str(today.year + step) for step in (-1, 0, 1)} else None


@cache
def _month_names(language: str) -> dict[str, int]:
    locale = locale_of(language)
    tables = [locale.months["format"][width] for width in ("wide", "abbreviated")] if locale else []
    return {folded(name).rstrip("."): month for table in tables for month, name in table.items()}


def _is_in_another_month(month: int, day: int, text: str, language: str) -> bool:
    """Whether the text gives this day with a month's name, as in "15 de marzo", and never this month."""
    names, text = _month_names(language), folded(text)
    # Any trace of it counts, since a list may share its day: "the 15th of March and of May".
    if any(number == month and name[:3] in text for name, number in names.items()):
        return False
    return any(
        int(found["day"]) == day and (found["before"] in names or found["after"] in names)
        for found in _AROUND_A_DAY.finditer(text)
    )


def needs_today(tool: Tool, arguments: JsonObject, text: str, today: date) -> bool:
    """Whether a date follows from the text only once today's is known."""
    unstated = (value for value in _chosen_values(tool.parameters, arguments) if str(value) not in text)
    years = {_year_of(value, today) for value in unstated} - {None}
    return bool(years and years - numbers(text))


def ungrounded_value(
    tool: Tool, arguments: JsonObject, text: str, today: date, *, literal: bool, language: str = "en"
) -> Json | None:
    """A value that the text does not give.

    Words may be inflected or translated, so they are left to the blind solver, unless `literal`.
    """
    stated, squeezed = numbers(text), _squeezed(text)

    def is_given(value: str | float) -> bool:
        if year := _year_of(value, today):
            dated = _DATE.fullmatch(str(value))
            if str(value) in text:
                return True
            month, day = (int(dated[2]), int(dated[3] or 0)) if dated else (0, 0)
            if day and month not in stated and _is_in_another_month(month, day, text, language):
                return False
            if year not in stated:
                return not literal and abs(year - today.year) <= 1
            return day <= 1 or day in stated
        if not isinstance(value, str):
            if literal:
                return abs(value) in stated
            scaled = {round(abs(value) / scale, 6) for scale in _SCALES}
            return (
                bool(scaled & stated - {0})
                or abs(value) in stated
                or value in range(_OFTEN_SPELLED_OUT + 1)
                # A figure that no argument accounts for may be this one, miscopied.
                or (value in range(_LARGEST_SPELLED_OUT + 1) and stated <= numbers(to_json(arguments)))
            )
        if _squeezed(value) in squeezed:
            return True
        if timed := _TIME.fullmatch(value):
            return not literal or bool({int(timed[1]), int(timed[1]) % 12} & stated)
        return not literal and numbers(value) <= stated and not regex.search(r"\d\p{L}|\p{L}\d|@", value)

    return next((value for value in _chosen_values(tool.parameters, arguments) if not is_given(value)), None)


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


def leaked_name(tool: Tool, text: str) -> str | None:
    """The tool's name or a parameter's key, where the text holds it and it is no ordinary word."""
    for name in (tool.name, *tool.parameters.get("properties", ())):
        if name in text and _IDENTIFIER.search(name):
            return str(name)
    return None
