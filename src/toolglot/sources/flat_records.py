"""Operations given as a URL and a flat list of parameters, as ToolBench, ITC and a model's drafts are."""

import re
from dataclasses import replace
from urllib.parse import parse_qsl

from toolglot.canonical import JsonObject
from toolglot.lenient_json import LONGEST_APP_DESCRIPTION, LONGEST_DESCRIPTION, mappings, prose, text
from toolglot.operations import KeyPlace, Operation
from toolglot.recipes.apis import Source
from toolglot.sources.credentials import is_credential
from toolglot.sources.documents import broken
from toolglot.sources.keywords import types_of
from toolglot.sources.labels import category_named, country_named
from toolglot.sources.locations import absolute, split_origin
from toolglot.sources.names import tool_name
from toolglot.sources.openapi import METHODS
from toolglot.sources.references import References
from toolglot.sources.signatures import SLOT, Input, bare_signature, signature
from toolglot.tools import Tool


def flat_tool(record: JsonObject, source: Source) -> Tool:
    """The record has ToolBench's keys. Without a URL, the tool is a definition that cannot be called."""
    name, url = text(record.get("api_name")), text(record.get("url"))
    if not name:
        raise broken("it has no name")
    method = text(record.get("method")).upper() or "GET"
    inputs = [
        _input(parameter, required, "query" if method in ("GET", "HEAD", "DELETE") else "field")
        for key, required in (("required_parameters", True), ("optional_parameters", False))
        for parameter in mappings(record.get(key))
    ]
    if url:
        fields = signature(*_request(method, url, inputs), References(None), source)
    else:
        own = {one.name: one for one in inputs if not is_credential(one.name, one.location, one.description)}
        fields = bare_signature(list(own.values()), References(None))[0]
    labels = labels_of(record)
    return Tool(
        name=tool_name(name, method, fields["operation"].path if url else ""),
        description=prose(record.get("api_description"), LONGEST_DESCRIPTION) or f"{labels['app']}: {name}",
        app_description=prose(record.get("tool_description"), LONGEST_APP_DESCRIPTION),
        **fields,
        **labels,
    )


def labels_of(record: JsonObject) -> JsonObject:
    host = re.search(r"//([^/:]+)", absolute(text(record.get("url"))) or "")
    return {
        "app": prose(record.get("tool_name"), 100) or (host[1] if host else text(record.get("api_name"))),
        "country": country_named(text(record.get("country"))),
        "category": category_named(text(record.get("category_name") or record.get("category"))),
    }


def _input(parameter: JsonObject, required: bool, location: str) -> Input:
    if not (name := text(parameter.get("name"))):
        raise broken("a parameter has no name")
    schema = {"type": types_of(parameter) or "string", "enum": parameter.get("enum")}
    if text(parameter.get("type")).upper().startswith("DATE (YYYY-MM-DD)"):
        schema["format"] = "date"
    # What these formats call a default is the value in the documentation's sample call.
    example = parameter.get("default", parameter.get("example_value"))
    examples = [] if example in (None, "") else [example]
    return Input(name, location, schema, required, text(parameter.get("description")), examples)


def _request(method: str, written: str, inputs: list[Input]) -> tuple[Operation, list[Input]]:
    if method.lower() not in METHODS:
        raise broken(f"'{method}' is no HTTP method")
    url = absolute(written)
    if not (url or written.startswith("/")):
        raise broken(f"'{written}' is no web address")
    origin, path = split_origin(url) if url else (None, written)
    path = re.sub(r"(?<=/):(\w+)", r"{\1}", path)
    slots = SLOT.findall(path)
    sample = {name: [value] for name, value in parse_qsl(path.partition("?")[2]) if "{" not in value}
    placed = []
    for given in inputs:
        if given.name in slots:
            given = replace(given, location="path")
        elif given.name in sample:
            given = replace(given, location="query", examples=given.examples or sample[given.name])
        elif given.name.lower().startswith("x-") or given.name.lower() == "authorization":
            given = replace(given, location="header")
        placed.append(given)
    request = Operation(method=method, base_url=origin, path=path)
    if origin and origin.endswith(".rapidapi.com"):
        key_place = KeyPlace(location="header", name="X-RapidAPI-Key")
        request = request.updated(key_place=key_place, secured=True)
    return request, placed
