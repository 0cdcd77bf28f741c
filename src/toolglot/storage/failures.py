"""Failures of the machine, put in the words that a user needs."""

from sqlalchemy.exc import DBAPIError

from toolglot.errors import ToolglotError


def cause_of(error: BaseException) -> str | None:
    """One line for a failure that a user can mend, and None for a bug."""
    match error:
        case ToolglotError():
            return str(error)
        case DBAPIError():
            cause = f"the database failed: {' '.join(str(error.orig).split())}"
            return ". ".join([cause, *getattr(error, "__notes__", ())])
        case OSError():
            return " ".join(
                filter(None, (error.strerror or str(error), error.filename and f"({error.filename})"))
            )
    return None
