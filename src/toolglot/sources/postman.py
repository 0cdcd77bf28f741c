"""Postman collections 2.0 and 2.1. Requests to one address become one tool, with each as an example."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from toolglot.canonical import JsonObject, to_json
from toolglot.lenient_json import (
    LONGEST_APP_DESCRIPTION,
    LONGEST_DESCRIPTION,
    flag,
    mapping,
    mappings,
    prose,
    text,
)
from toolglot.operations import KeyPlace
from toolglot.recipes.apis import Source
from toolglot.records import Rejected
from toolglot.sources.credentials import is_secret
from toolglot.sources.documents import Document, Found, SourceContext
from toolglot.sources.keywords import distinct
from toolglot.sources.names import tool_name
from toolglot.sources.postman_requests import VARIABLE, Saved, description_of, saved_request
from toolglot.sources.references import References
from toolglot.sources.signatures import MAX_EXAMPLES, Input, signature
from toolglot.tools import Tool


@dataclass(frozen=True)
class _Item:
    """A request, with what it inherits from its folders."""

    name: str
    request: JsonObject
    folders: list[str]
    auth: JsonObject
    variables: dict[str, str]


def recognise(document: Document) -> bool:
    collection = _collection(document)
    return isinstance(collection.get("info"), dict) and isinstance(collection.get("item"), list)


async def read(document: Document, context: SourceContext) -> Found:
    collection = _collection(document)
    found: Found = []
    variants = defaultdict(list)
    items = list(_items(collection, _Item("", {}, [], {}, {})))
    keys = {name for item in items for name in _key_variables(item.auth)}
    for item in items:
        try:
            variables = {name: value for name, value in item.variables.items() if name not in keys}
            saved = saved_request(item.request, variables)
        except Rejected as problem:
            found.append(document.reject("/".join([*item.folders, item.name]), problem))
        else:
            variants[str(saved.request), saved.request.base_url].append((item, saved))
    for (place, _), same in variants.items():
        found.append(document.tool_at(place, _tool, same, collection["info"], context.source))
    return found


def _collection(document: Document) -> JsonObject:
    return mapping(mapping(document.value).get("collection") or document.value)


def _items(node: JsonObject, parent: _Item) -> Iterator[_Item]:
    own = {
        text(variable.get("key") or variable.get("id")): text(variable.get("value"))
        for variable in mappings(node.get("variable"))
        if text(variable.get("value"))
        and variable.get("type") != "secret"
        and not is_secret(text(variable.get("key") or variable.get("id")), text(variable.get("value")))
        and not flag(variable.get("disabled"))
    }
    request = node.get("request")
    request = {"url": request} if isinstance(request, str) else mapping(request)
    auth = mapping(request.get("auth") or node.get("auth"))
    folders = [*parent.folders, parent.name] if parent.name else parent.folders
    item = _Item(
        text(node.get("name")),
        {"description": node.get("description")} | request,
        folders,
        parent.auth if auth.get("type") in (None, "inherit") else auth,
        parent.variables | own if own else parent.variables,
    )
    if "request" in node:
        yield item
    for child in mappings(node.get("item")):
        yield from _items(child, item)


def _tool(variants: list[tuple[_Item, Saved]], info: JsonObject, source: Source) -> Tool:
    item, first = variants[0]
    has_header = any(given.name.lower() == "authorization" for given in first.inputs)
    request = first.request.updated(
        body_type=next((saved.request.body_type for _, saved in variants if saved.request.body_type), None),
        key_place=_key_place(item.auth),
        secured=has_header or item.auth.get("type") not in (None, "noauth"),
    )
    return Tool(
        name=tool_name(item.name, request.method, request.path),
        description=prose(description_of(item.request) or item.name, LONGEST_DESCRIPTION) or str(request),
        app=prose(info.get("name"), 100) or source.name,
        app_description=prose(description_of(info), LONGEST_APP_DESCRIPTION),
        tags=item.folders,
        **signature(request, _united([saved for _, saved in variants]), References(None), source),
    )


def _united(variants: list[Saved]) -> list[Input]:
    """Every input that any of the requests has, with one example per request."""
    columns: dict[tuple[str, str], dict[int, Input]] = defaultdict(dict)
    for index, saved in enumerate(variants):
        for given in saved.inputs:
            columns[given.location, given.name].setdefault(index, given)
    turns = range(min(len(variants), MAX_EXAMPLES))
    return [
        replace(
            next(iter(column.values())),
            schema={"allOf": distinct([given.schema for given in column.values()])},
            examples=[column[turn].examples[0] if turn in column else None for turn in turns],
        )
        for column in columns.values()
    ]


def _settings(auth: JsonObject) -> JsonObject:
    settings = auth.get(text(auth.get("type")))
    if isinstance(settings, dict):
        return settings
    return {text(row.get("key")): row.get("value") for row in mappings(settings)}


def _key_variables(auth: JsonObject) -> list[str]:
    """The variables that it takes its secrets from, whatever their names."""
    secrets = [
        value for name, value in _settings(auth).items() if name in ("value", "token") or is_secret(name, "")
    ]
    return VARIABLE.findall(to_json(secrets))


def _key_place(auth: JsonObject) -> KeyPlace | None:
    if auth.get("type") != "apikey":
        return None
    settings = _settings(auth)
    if not (name := text(settings.get("key"))):
        return None
    return KeyPlace(location="query" if settings.get("in") == "query" else "header", name=name)
