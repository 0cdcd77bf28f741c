"""Errors, typed by what the user must do next. Each message is one line that names the cause."""

from collections.abc import Iterable

from toolglot.canonical import well_formed

_MOST_NAMED = 10


class ToolglotError(Exception):
    """The work failed. Mend the cause and resume: what was paid for is kept."""

    exit_status = 1


class UsageError(ToolglotError):
    """The command, the recipe or the environment must change before anything can run."""

    exit_status = 2


class BudgetReached(ToolglotError):
    """The run spent what the recipe allows. Resume it to spend as much again."""


class Damaged(ToolglotError):
    """A stored file is missing or unreadable. Restore it, or build anew."""


class Dropped(ToolglotError):
    """The dataset would shrink. Find out why, or accept the drop."""


class Stopped(Exception):
    """The run is ending for another reason, so this request was not sent."""


def join_names(names: Iterable[object]) -> str:
    listed = list(names)
    more = f" and {len(listed) - _MOST_NAMED} more" if len(listed) > _MOST_NAMED else ""
    return well_formed(", ".join(map(str, listed[:_MOST_NAMED]))) + more
