"""Whether arguments fit a tool, and whether two calls are the same call."""

import json
import unicodedata
from collections.abc import Collection, Iterator
from functools import lru_cache

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry

from toolglot.canonical import Json, JsonObject, to_json
from toolglot.tools import Tool

# Ends the description of a field whose null is a value. It stands there since a model must know that, and
# since a row keeps only the tool's definition.
NULL_CLEARS = "Null clears it."


@lru_cache(maxsize=4096)
def _validator(schema: str) -> Draft202012Validator:
    # Without a registry of its own, jsonschema would fetch remote references.
    return Draft202012Validator(json.loads(schema), registry=Registry())


def fault_in(tool: Tool, arguments: JsonObject, pending: Collection[str] = ()) -> str | None:
    """What is wrong with these arguments, if anything. The `pending` ones get their values later."""
    schema = tool.parameters
    if pending:
        schema = schema | {"required": [name for name in schema.get("required", ()) if name not in pending]}
    return arguments_fault(schema, arguments, tool.name)


def arguments_fault(parameters: JsonObject, arguments: JsonObject, tool: str) -> str | None:
    is_open = any(
        map(parameters.get, ("additionalProperties", "patternProperties", "$ref", "allOf", "anyOf", "oneOf"))
    )
    if not is_open and (unknown := sorted(arguments.keys() - parameters.get("properties", {}).keys())):
        return f"{tool} has no parameter '{unknown[0]}'"
    return schema_fault(parameters, arguments)


def schema_fault(schema: JsonObject, value: Json) -> str | None:
    error = best_match(_validator(to_json(schema)).iter_errors(value))
    if error is None:
        return None
    place = "/".join(map(str, error.absolute_path))
    return f"{place}: {error.message[:200]}" if place else error.message[:200]


def without_unset(tool: Tool, arguments: JsonObject) -> JsonObject:
    """Drop the options that are null or empty: models write them to mean "not given"."""
    kept: JsonObject = _without_unset(tool.parameters, arguments)
    return kept


def _without_unset(schema: Json, value: Json) -> Json:
    if not isinstance(schema, dict):
        return value
    if isinstance(value, list):
        return [_without_unset(schema.get("items"), item) for item in value]
    if not isinstance(value, dict):
        return value
    required, properties = schema.get("required", ()), schema.get("properties", {})
    cleaned = {name: _without_unset(properties.get(name), item) for name, item in value.items()}
    return {
        name: item
        for name, item in cleaned.items()
        if name in required
        or item not in (None, "", [], {})
        or (item is None and _is_cleared_by_null(properties.get(name)))
    }


def _is_cleared_by_null(schema: Json) -> bool:
    return isinstance(schema, dict) and str(schema.get("description")).endswith(NULL_CLEARS)


def comparable(schema: JsonObject, arguments: JsonObject) -> JsonObject:
    """The arguments in a form in which equal calls are equal: no unset options, no defaults, one spelling."""
    normal: JsonObject = _normal(schema, _without_unset(schema, arguments))
    return normal


def _normal(schema: Json, value: Json) -> Json:
    schema = schema if isinstance(schema, dict) else {}
    match value:
        case str():
            return " ".join(unicodedata.normalize("NFKC", value).split())
        case bool():
            return ["boolean", value]  # Python takes True for 1
        case None if _is_cleared_by_null(schema):
            return ["null"]  # which differs from an argument that is left out
        case float() if value.is_integer():
            return int(value)
        case list():
            return [_normal(schema.get("items"), item) for item in value]
        case dict():
            properties = schema.get("properties", {})
            normal = {name: _normal(properties.get(name), item) for name, item in value.items()}
            return {
                name: item for name, item in normal.items() if not _is_default(properties.get(name), item)
            }
    return value


def _is_default(schema: Json, normal: Json) -> bool:
    return isinstance(schema, dict) and "default" in schema and _normal(schema, schema["default"]) == normal


def differing_arguments(schema: JsonObject, one: JsonObject, other: JsonObject) -> set[str]:
    """The arguments in which two calls of a tool really differ."""
    first, second = comparable(schema, one), comparable(schema, other)
    return {name for name in first.keys() | second.keys() if first.get(name) != second.get(name)}


def described_leaves(schema: Json, value: Json) -> Iterator[tuple[JsonObject, Json]]:
    """Each string, number and boolean in the arguments, with the part of the schema that describes it."""
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(value, dict):
        for name, item in value.items():
            yield from described_leaves(schema.get("properties", {}).get(name), item)
    elif isinstance(value, list):
        for item in value:
            yield from described_leaves(schema.get("items"), item)
    elif value is not None:
        yield schema, value
