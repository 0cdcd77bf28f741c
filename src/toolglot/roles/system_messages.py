"""The lines of a row's system message. Each also stands in rows that do not need it, or it would give them away."""

import re
from datetime import date

from toolglot.canonical import pick
from toolglot.planning.toolbox import fraction

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DATES = ("Today is {weekday}, {day}.", "Current date: {day} ({weekday})", "The date is {day}, a {weekday}.")
_TOOLS_ONLY = (
    "Answer only from your tools. If none fits, say so.",
    "Never answer from memory: all facts must come from a tool.",
    "You may state only what a tool has returned. Decline whatever your tools do not cover.",
    "Do not rely on your own knowledge, even for simple facts.",
)
CONFIRM_RULE = "Before any call that changes something, say what you will do and wait for a yes."
_DATED_SHARE, _TOOLS_ONLY_SHARE = 0.35, 0.1


def today_message(today: date, row: str | None = None) -> str:
    wording = pick(_DATES, row, "date") if row else _DATES[0]
    return wording.format(weekday=_WEEKDAYS[today.weekday()], day=today)


def is_dated_anyway(row: str) -> bool:
    return fraction(row, "dated") < _DATED_SHARE


def tools_only_rule(row: str, *, declines: bool, is_common_knowledge: bool | None) -> str | None:
    """An assistant that was told nothing should answer common knowledge, so a row that declines it needs the rule."""
    share = 0.5 if is_common_knowledge else _TOOLS_ONLY_SHARE
    is_needed = declines and is_common_knowledge is not False
    return pick(_TOOLS_ONLY, row, "rule") if is_needed or fraction(row, "tools only") < share else None


def is_dispensable(system: str, *, needs_date: bool) -> bool:
    """Whether a row's calls would be the same without its system message."""
    dates = [wording.format(weekday=r"\w+", day=r"[\d-]+") for wording in map(_escaped, _DATES)]
    is_date = re.compile("|".join(dates)).fullmatch
    return all(line in _TOOLS_ONLY or (is_date(line) and not needs_date) for line in system.splitlines())


def _escaped(wording: str) -> str:
    return re.sub(r"[().]", r"\\\g<0>", wording)
