"""Reading real users' questions from JSON, JSON Lines, CSV or plain lines."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from toolglot.apis.masks import apply_mask
from toolglot.canonical import Json, JsonObject, from_json, stable_number
from toolglot.errors import UsageError
from toolglot.field_names import last_word, plain
from toolglot.languages.tags import normal_tag
from toolglot.lenient_json import listed
from toolglot.recipes.apis import Source
from toolglot.recipes.loading import read_text
from toolglot.tools import Question

_MOST_BYTES, _MOST_QUESTIONS, _LONGEST = 50_000_000, 2000, 500
_TEXT = ("query", "question", "text", "message", "content", "prompt", "utterance")
_LANGUAGE = ("language", "lang", "locale")


def read_questions(path: str, sources: list[Source], mask_key: str) -> list[Question]:
    """Distinct ones, masked as responses are. Of very many, those with the least hashes."""
    records = {
        stable_number(words): record for record in _records(path) if (words := _text_in(record).split())
    }
    if not records:
        raise UsageError(f"{path} holds no question; a column or key must be called {' or '.join(_TEXT[:3])}")
    questions = {}
    for record in (records[place] for place in sorted(records)[:_MOST_QUESTIONS]):
        for source in sources:
            record = apply_mask(record, source.mask, mask_key)[0]
        text = " ".join(_text_in(record).split())[:_LONGEST]
        questions[text] = Question(text=text, language=_language_in(record))
    return list(questions.values())


def _records(path: str) -> list[JsonObject]:
    text, suffix = read_text(path, _MOST_BYTES).strip(), Path(path).suffix.lower()
    if suffix in (".csv", ".tsv"):
        return _table(text, path)
    if suffix not in (".json", ".jsonl", ".ndjson"):
        return [{"text": line} for line in text.split("\n")]
    try:
        values = listed(from_json(text))
    except ValueError:
        values = list(_lines(text, path))
    return [value if isinstance(value, dict) else {"text": value} for value in values]


def _lines(text: str, path: str) -> Iterator[Json]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            yield from [from_json(line)] if line.strip() else []
        except ValueError:
            raise UsageError(f"{path}, line {number}, is no JSON") from None


def _table(text: str, path: str) -> list[JsonObject]:
    """Under the separator that gives the widest header. What stands above that is a title."""
    tables = []
    for separator in ",;\t|":
        try:
            rows = list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise UsageError(f"{path} cannot be read as CSV: {error}") from None
        headers = [at for at, row in enumerate(rows[:10]) if any(_is_heading(cell) for cell in row)]
        tables += [rows[at:] for at in headers]
    # Of a title and a header that are equally wide, the later is the header.
    header, *rows = max(tables, key=lambda table: (len(table[0]), -len(table)), default=[list[str]()])
    if len(header) == 1:  # a comma in a question that stands alone on its line may be unquoted
        rows = [[", ".join(row)] for row in rows]
    return [dict(zip(header, row, strict=False)) for row in rows]


def _is_heading(cell: str) -> bool:
    return len(cell.split()) <= 2 and last_word(cell) in _TEXT and not set(cell) & set(",;\t|")


def _text_in(record: JsonObject) -> str:
    texts = {last_word(key): value for key, value in record.items() if isinstance(value, str)}
    return next((texts[key].strip() for key in _TEXT if key in texts), "")


def _language_in(record: JsonObject) -> str | None:
    for key, value in record.items():
        with suppress(ValueError):
            if plain(key) in _LANGUAGE and isinstance(value, str):
                return normal_tag(value)
    return None
