"""Users' files as lines and records, each with its place, and what their names say."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from toolglot.canonical import Json, JsonObject, from_json, well_formed
from toolglot.errors import ToolglotError
from toolglot.languages.tags import normal_tag
from toolglot.records import Reason, Reject, Rejected
from toolglot.sources.parsing import MAX_NESTING, parse
from toolglot.tools import Tool

T = TypeVar("T")

SPLITS = ("train", "dev", "valid", "validation", "eval", "test")
_OPENS_ONE_VALUE = re.compile(r"\s*(\[\s*(\{|\]?\s*$)|\{\s*$)")
_SEPARATORS = re.compile(r"[\s,]*")


@dataclass(frozen=True)
class Place:
    file: Path
    line: int
    number: int  # of the record in its file, from 0

    def __str__(self) -> str:
        return well_formed(f"{self.file.parent.name}/{self.file.name}:{self.line}")

    @property
    def id(self) -> str:
        """For a row that has none of its own."""
        return well_formed(f"{self.file.stem}-{self.number}")


def unreadable(detail: str) -> Rejected:
    return Rejected(Reason.UNREADABLE_SOURCE, detail)


def attempt(place: Place, step: Callable[..., T], *given: object) -> T | Reject:
    """What the step makes of one record, or a reject that names the record's place."""
    try:
        return step(*given)
    except ValidationError as error:
        fault = error.errors()[0]
        rejected = unreadable(f"{'.'.join(map(str, fault['loc'])) or 'the record'}: {fault['msg']}")
    except Rejected as error:
        rejected = error
    return Reject(id=str(place), reason=rejected.reason, detail=well_formed(f"{place}: {rejected.detail}"))


def lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        with file.open(encoding="utf-8-sig") as opened:
            yield from enumerate(opened, 1)
    except UnicodeDecodeError:
        raise ToolglotError(f"{file} is not UTF-8 text; save it as UTF-8") from None


def record_texts(file: Path) -> Iterator[tuple[Place, str]]:
    """The records of a JSON list or of JSON Lines. Only a list is held in memory, as text."""
    numbered = lines(file)
    line, first = next(((line, text) for line, text in numbered if text.strip()), (1, ""))
    if _OPENS_ONE_VALUE.match(first):
        found = _values(file, line, "".join([first, *(text for _, text in numbered)]).strip())
    else:
        found = ((at, text) for at, text in chain([(line, first)], numbered) if text.strip())
    for number, (line, text) in enumerate(found):
        yield Place(file, line, number), text


def _values(file: Path, first_line: int, text: str) -> Iterator[tuple[int, str]]:
    decoder, is_list = json.JSONDecoder(strict=False), text.startswith("[")
    line, start, end = first_line, 0, int(is_list)
    while True:
        following = after_separators(text, end)
        line, start = line + text.count("\n", start, following), following
        if start == len(text) - is_list and (not is_list or text[start] == "]"):
            return
        try:
            end = decoder.raw_decode(text, start)[1]
        except json.JSONDecodeError as error:
            raise ToolglotError(
                f"{file}:{first_line + error.lineno - 1}: invalid JSON: {error.msg}"
            ) from None
        except (RecursionError, ValueError):
            raise ToolglotError(
                f"{file}:{line}: the JSON is nested too deeply, or a number too long"
            ) from None
        yield line, text[start:end]


def after_separators(text: str, at: int) -> int:
    gap = _SEPARATORS.match(text, at)
    assert gap
    return gap.end()


def decode(text: str) -> Json:
    try:
        value = from_json(text)
        # Only text with this many brackets can pass the limit of nesting, which `parse` checks.
        return parse(text) if text.count("[") + text.count("{") > MAX_NESTING else value
    except ValueError as error:
        raise unreadable(f"invalid JSON: {getattr(error, 'msg', error)}") from None


def record_in(text: str) -> JsonObject:
    if not isinstance(record := decode(text), dict):
        raise unreadable("it is not a JSON object")
    return record


def each_record(files: list[Path], step: Callable[[Place, JsonObject], T]) -> Iterator[T | Reject]:
    def read(place: Place, text: str) -> T:
        return step(place, record_in(text))

    for file in files:
        for place, text in record_texts(file):
            yield attempt(place, read, place, text)


def definitions_in(file: Path, read: Callable[[Json], Iterable[Tool]]) -> list[Tool]:
    """What `read` makes of a file of tool definitions. No row can do without it, so a fault stops the import."""
    try:
        value = parse("".join(text for _, text in lines(file)))
    except ValueError as error:
        raise ToolglotError(f"{file}: {error}") from None
    if isinstance(found := attempt(Place(file, 1, 0), lambda: list(read(value))), Reject):
        raise ToolglotError(
            f"{file} does not define tools as this format does: {found.detail.partition(': ')[2]}"
        )
    return found


def split_of(file: Path, given: Path) -> str | None:
    """The split that the file's name holds, or else its folder's, or another's up to the `given` path."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", file.stem)
    folders = [
        folder.name for folder in file.parents if folder == file.parent or folder.is_relative_to(given)
    ]
    return next((name for name in map(str.lower, [*reversed(words), *folders]) if name in SPLITS), None)


def language_of(file: Path) -> str | None:
    """The language in a name such as `de.valid.conll`."""
    first, *rest = file.name.split(".")
    try:
        return normal_tag(first) if len(rest) > 1 or len(first) == 2 else None
    except ValueError:
        return None
