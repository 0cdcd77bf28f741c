"""Printing. Results go to stdout, and progress and logs to stderr. Outside text is never read as markup."""

import logging
import re
import sys
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table

from toolglot.canonical import JsonObject, to_json

out = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def plain(value: object) -> str:
    """One line, without the control characters through which a response could steer the terminal."""
    return _CONTROL.sub(" ", "" if value is None else str(value))


def say(text: object, style: str | None = None) -> None:
    out.print(plain(text), style=style, soft_wrap=True)


def remark(text: object, style: str | None = None) -> None:
    err.print(plain(text), style=style, soft_wrap=True)


def print_json(value: JsonObject) -> None:
    sys.stdout.buffer.write(f"{to_json(value)}\n".encode())
    sys.stdout.flush()


def print_table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for position, header in enumerate(headers):
        is_number = any(isinstance(row[position], int | float) for row in rows)
        table.add_column(header, justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    out.print(table)


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        remark(record.getMessage(), "yellow" if record.levelno > logging.INFO else None)
        if record.exc_info:
            err.print(logging.Formatter().formatException(record.exc_info), soft_wrap=True)


def listen_to_logs() -> None:
    log = logging.getLogger("toolglot")
    log.setLevel(logging.INFO)
    log.addHandler(_ToStderr())
    log.propagate = False
