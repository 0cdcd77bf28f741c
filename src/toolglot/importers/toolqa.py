"""ToolQA: a question, its sequence of `Tool[input]` actions, and the answer."""

import re
from functools import partial

from pydantic import BaseModel, Field

from toolglot.canonical import JsonObject
from toolglot.conversation import text_message
from toolglot.importers.catalogue import Catalogue
from toolglot.importers.drafts import Draft, DraftCall, DraftTurn
from toolglot.importers.files import Place, each_record, unreadable
from toolglot.importers.reading import ImportFormat, Outcomes, Reading
from toolglot.lenient_json import text

_ACTION = re.compile(r"([^\[\]]+)\[(.*)\]", re.DOTALL)


class _Record(BaseModel):
    input: str
    apis: list[str] = Field(min_length=1)


def read(reading: Reading) -> Outcomes:
    catalogue = reading.given_functions()
    return reading.rows(lambda: each_record(reading.files, partial(_draft, catalogue)), catalogue)


def _draft(catalogue: Catalogue, place: Place, raw: JsonObject) -> Draft:
    record = _Record.model_validate(raw)
    turns: list[DraftTurn] = [text_message("user", record.input)]
    for written in record.apis:
        if not (action := _ACTION.fullmatch(written.strip())):
            raise unreadable(f"{written[:80]!r} is not of the form Tool[input]")
        key = catalogue.key_of(name := action[1].strip(), name)
        turns.append([DraftCall(key, {"input": action[2]}, is_next=True)])
    if answer := text(raw.get("output")):
        turns.append(text_message("assistant", answer))
    # Each action works on the state that the one before left, so each has a turn, with null as its result.
    return Draft(place, turns, has_results=True)


FORMAT = ImportFormat(read, "ToolQA's format, which holds no results")
