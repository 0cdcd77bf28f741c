"""AppBench: one instruction, several apps, and calls that use earlier results."""

import re
from collections.abc import Iterator
from functools import partial

from pydantic import BaseModel, TypeAdapter

from toolglot.canonical import Json, JsonObject
from toolglot.conversation import Message, text_message
from toolglot.importers.catalogue import Catalogue
from toolglot.importers.definitions import standard_object
from toolglot.importers.drafts import Draft, DraftCall, DraftTurn, in_turns
from toolglot.importers.files import Place, each_record, unreadable
from toolglot.importers.reading import ImportFormat, Outcomes, Reading
from toolglot.prompts import Prompts
from toolglot.tools import Tool

_REFERENCE = re.compile(r"[(,]\s*#(\w+)=(\w+)(?=\s*[,)])")


class _Api(BaseModel):
    desc: str
    additional_required_arguments: dict[str, str] = {}
    optional_arguments: dict[str, str] = {}


class _App(BaseModel):
    desc: str
    base_required_arguments: dict[str, str] = {}
    APIs: dict[str, _Api]


class _Output(BaseModel):
    used_app: list[str]
    used_api: list[dict[str, JsonObject]]
    result_arguments: list[list[str]]
    api_results: list[str]


class _Record(BaseModel):
    input: str
    output: _Output


def read(reading: Reading) -> Outcomes:
    catalogue = Catalogue(reading.defined_tools("apps.json", _tools))
    draft = partial(_draft, catalogue, Prompts().render("imports/appbench"))
    return reading.rows(lambda: each_record(reading.files, draft), catalogue)


def _tools(apps: Json) -> Iterator[Tool]:
    for app, about in TypeAdapter(dict[str, _App]).validate_python(apps).items():
        for name, api in about.APIs.items():
            required = _properties(about.base_required_arguments | api.additional_required_arguments)
            yield Tool(
                name=name,
                description=f"{app}: {api.desc}",
                parameters=standard_object(required | _properties(api.optional_arguments), required),
                app=app,
                app_description=about.desc,
            )


def _properties(described: dict[str, str]) -> JsonObject:
    """The keys are written `name (type)`."""
    parts = [(*written.partition("(")[::2], about) for written, about in described.items()]
    return {name.strip(): {"type": kind, "description": about} for name, kind, about in parts}


def _draft(catalogue: Catalogue, opening: list[Message], place: Place, raw: JsonObject) -> Draft:
    record = _Record.model_validate(raw)
    output = record.output
    if len({len(column) for _, column in output}) > 1 or any(len(call) != 1 for call in output.used_api):
        raise unreadable("its lists of apps, calls and results differ in length")
    steps: list[DraftCall] = []
    producers: dict[str, int] = {}
    for app, call, fields, line in zip(*(column for _, column in output), strict=True):
        [(name, written)] = call.items()
        arguments, taken = catalogue.typed((app, name), written), {}
        for argument, field in _REFERENCE.findall(line):
            if argument in arguments and field in producers:
                # Results are not published, but a call that uses a field shows what it held.
                result, value = steps[producers[field]].result, arguments[argument]
                if result.setdefault(field, value) == value:
                    taken[argument] = producers[field], f"/{field}"
        producers |= dict.fromkeys(fields, len(steps))
        steps.append(DraftCall((app, name), arguments, result={}, taken=taken))
    turns: list[DraftTurn] = [*opening, text_message("user", record.input), *in_turns(steps)]
    return Draft(place, turns, has_results=any(step.taken for step in steps))


FORMAT = ImportFormat(
    read,
    "the format of AppBench (arXiv 2410.19743); a result holds only the fields that later calls use",
    has_values_as_text=True,
)
