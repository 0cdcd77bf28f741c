"""API-Bank: dialogues that call, that search and call, and that plan, search and call."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, TypeAdapter

from toolglot.canonical import Json, JsonObject, pointer_to
from toolglot.conversation import Message, text_message
from toolglot.importers.catalogue import Catalogue
from toolglot.importers.definitions import standard_object
from toolglot.importers.drafts import Draft, DraftCall, DraftTurn
from toolglot.importers.files import (
    Place,
    attempt,
    definitions_in,
    each_record,
    record_in,
    record_texts,
    unreadable,
)
from toolglot.importers.reading import ImportFormat, Outcomes, Reading
from toolglot.lenient_json import mapping, mappings, text
from toolglot.records import Reason, Reject, Rejected
from toolglot.tools import Tool

SEARCHER = "ToolSearcher"
_SHORTEST_TAKEN = 4  # a shorter value could equal part of a result by chance


class _Api(BaseModel):
    name: str
    description: str
    input_parameters: dict[str, JsonObject]
    database_name: str | None = None


class _Result(BaseModel):
    output: Json
    exception: Json = None


class _Called(BaseModel):
    api_name: str
    arguments: JsonObject = Field(validation_alias="param_dict")
    result: _Result


class _Planned(_Called):
    arguments: JsonObject = Field(validation_alias="input")
    result: _Result = Field(validation_alias="output")


class _Spoken(BaseModel):
    role: Literal["User", "AI"]
    text: str


class _Plan(BaseModel):
    requirement: str
    response: str
    apis: list[_Planned]


def read(reading: Reading) -> Outcomes:
    """Level 3 has APIs of its own, some under names that the other levels use for others."""
    folders = dict.fromkeys(folder for file in reading.files for folder in file.parents[:3])
    nearby = [file for folder in folders for file in sorted(folder.glob("apis_*.json"))]
    definitions = [definitions_in(file, _tools) for file in dict.fromkeys([*reading.tool_files, *nearby])]
    dialogues = [file for file in reading.files if file.suffix.lower() == ".jsonl"]
    plans = [file for file in reading.files if file.suffix.lower() != ".jsonl"]
    for drafts in (partial(_dialogues, dialogues), partial(_plans, plans)):
        steps = (step for draft in drafts(Catalogue()) if isinstance(draft, Draft) for step in draft.steps)
        called = {step.key[1] for step in steps}
        ranked = sorted(definitions, key=lambda tools: -sum(tool.name in called for tool in tools))
        catalogue = Catalogue({tool.name: tool for tools in reversed(ranked) for tool in tools}.values())
        yield from reading.rows(partial(drafts, catalogue), catalogue)


def _tools(value: Json) -> Iterator[Tool]:
    for api in TypeAdapter(list[_Api]).validate_python(value):
        if api.name != SEARCHER:
            yield Tool(
                name=api.name,
                description=api.description,
                parameters=standard_object(api.input_parameters, required=api.input_parameters),
                app=api.database_name or api.name,
            )


def _dialogues(files: list[Path], catalogue: Catalogue) -> Iterator[Draft | Reject]:
    for file in files:
        place = Place(file, 1, 0)
        yield attempt(place, _dialogue, catalogue, place)


def _dialogue(catalogue: Catalogue, place: Place) -> Draft:
    turns: list[Message | _Called] = []
    for at, written in record_texts(place.file):
        if isinstance(turn := attempt(at, _turn, written), Reject):
            raise unreadable(f"line {at.line}: {turn.detail.removeprefix(f'{at}: ')}")
        turns.append(turn)
    draft = _draft(catalogue, place, turns)
    searches = any(step.found is not None for step in draft.steps)
    level = 2 if searches or place.file.parent.name.startswith("level-2") else 1
    return replace(
        draft, id=f"level-{level}-{place.id.removesuffix('-0')}", shape=("dialogue", "retrieve")[level - 1]
    )


def _turn(written: str) -> Message | _Called:
    if (record := record_in(written)).get("role") == "API":
        return _Called.model_validate(record)
    spoken = _Spoken.model_validate(record)
    return text_message("user" if spoken.role == "User" else "assistant", spoken.text)


def _plans(files: list[Path], catalogue: Catalogue) -> Iterator[Draft | Reject]:
    return each_record(files, partial(_plan, catalogue))


def _plan(catalogue: Catalogue, place: Place, record: JsonObject) -> Draft:
    plan = _Plan.model_validate(record)
    request, reply = text_message("user", plan.requirement.strip()), text_message("assistant", plan.response)
    return replace(_draft(catalogue, place, [request, *plan.apis, reply]), shape="plan")


def _draft(catalogue: Catalogue, place: Place, given: list[Message | _Called]) -> Draft:
    called = [turn.api_name for turn in given if isinstance(turn, _Called)]
    if not called:
        raise Rejected(Reason.FILTERED, "the dialogue has no call")
    turns: list[DraftTurn] = []
    heard, number, offered, found = "", 0, [], set()
    returned: dict[str, tuple[int, str]] = {}
    for turn in given:
        if isinstance(turn, dict):
            turns.append(turn)
            heard += f" {turn['content']}" if turn["role"] == "user" else ""
            continue
        key = catalogue.key_of(turn.api_name, turn.api_name)
        result = {"error": turn.result.exception} if turn.result.exception else turn.result.output
        if turn.api_name == SEARCHER:
            keys = [catalogue.key_of(name := text(api.get("name")), name) for api in mappings(result)]
            known = [key for key in keys if key in catalogue.written or key[1] in called]
            turns.append([DraftCall(key, turn.arguments, found=known)])
            found.update(known)
        else:
            arguments = catalogue.typed(key, turn.arguments)
            taken = {
                name: returned[value]
                for name, value in arguments.items()
                if isinstance(value, str) and value in returned and value not in heard
            }
            turns.append([DraftCall(key, arguments, result, taken)])
            returned |= {value: (number, pointer) for pointer, value in _strings(result, "")}
            offered += [] if key in found else [key]
        number += 1
    return Draft(place, turns, has_results=True, offered=sorted(offered))


def _strings(value: Json, pointer: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str) and len(value) >= _SHORTEST_TAKEN:
        yield pointer, value
    for key, item in enumerate(value) if isinstance(value, list) else mapping(value).items():
        yield from _strings(item, pointer_to(pointer, key))


FORMAT = ImportFormat(
    read, "the format of API-Bank (arXiv 2304.08244)", has_values_as_text=True, needs_gold_history=True
)
