"""Errors, typed by what the user must do next. Each message is one line that names the cause."""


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
