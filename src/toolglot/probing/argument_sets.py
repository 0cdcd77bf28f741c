"""Arguments to try: those that are documented, and failing that, a guess."""

import math
import re

from pydantic import BaseModel

from toolglot.canonical import Json, JsonObject
from toolglot.models.model import Model
from toolglot.records import Rejected
from toolglot.tools import Tool

MOST_SAMPLES = 4
_PLACEHOLDERS = {
    "date": "2024-01-15",
    "date-time": "2024-01-15T12:00:00Z",
    "time": "12:00:00",
    "email": "someone@example.org",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


class _Guesses(BaseModel):
    guesses: list[JsonObject]


def properties_of(schema: Json) -> dict[str, JsonObject]:
    found = schema.get("properties", {}) if isinstance(schema, dict) else {}
    return {name: part if isinstance(part, dict) else {} for name, part in found.items()}


def required_by(tool: Tool) -> list[str]:
    return list(tool.parameters.get("required", []))


def documented_sets(tool: Tool) -> list[JsonObject]:
    """The best first. A set may still lack required arguments."""
    variants = [documented_fields(tool.parameters, index) for index in range(MOST_SAMPLES)]
    bare = {name: value for name, value in variants[0].items() if name in required_by(tool)}
    return [*(bare | example.arguments for example in tool.examples), *variants, bare]


def documented_fields(schema: Json, index: int) -> JsonObject:
    """A value for each required field that documents one, and for each option that has an example."""
    required = schema.get("required", [])
    wanted = {
        name: part for name, part in properties_of(schema).items() if name in required or "examples" in part
    }
    values = {name: documented_value(part, index) for name, part in wanted.items()}
    return {name: value for name, value in values.items() if value is not None}


def documented_value(schema: Json, index: int = 0) -> Json:
    if not isinstance(schema, dict):
        return None
    listed = [
        *schema.get("examples", []),
        schema.get("default"),
        schema.get("const"),
        *schema.get("enum", []),
    ]
    values: list[Json] = []
    for value in listed:
        if value not in (None, "", *values) and len(values) < MOST_SAMPLES:
            values.append(value)
    if values:
        return values[index % len(values)]
    if _type_of(schema) == "boolean":
        return index % 2 == 1
    if "properties" in schema:
        return documented_fields(schema, index) or None
    if (item := documented_value(schema.get("items"), index)) is not None:
        return [item]
    return next((v for part in _choices(schema) if (v := documented_value(part, index)) is not None), None)


def placeholder(schema: Json) -> Json:
    """A value of the right type. The response to it shows whether anything is there, and what it wants."""
    schema = schema if isinstance(schema, dict) else {}
    if _type_of(schema) == "object":
        parts = properties_of(schema)
        return {name: placeholder(parts.get(name)) for name in schema.get("required", [])}
    if (value := documented_value(schema)) is not None:
        return value
    match _type_of(schema):
        case "integer" | "number":
            least = max(schema.get("minimum", 1), schema.get("exclusiveMinimum", 0) + 1, 1)
            return min(math.ceil(least), schema.get("maximum", math.inf))
        case "array":
            return [placeholder(schema.get("items"))]
        case None if _choices(schema):
            return placeholder(_choices(schema)[0])
    return (
        _PLACEHOLDERS.get(schema.get("format", ""))
        or _example_in(str(schema.get("description", "")))
        or "test"
    )


def _example_in(description: str) -> str | None:
    """Many definitions give their example only in prose."""
    if shown := re.search(r"YYYY-MM-DD|HH:MM(:SS)?", description):
        return _PLACEHOLDERS["date" if shown[0][0] == "Y" else "time"][: len(shown[0])]
    quoted = re.search(
        r"(?<!\w)(['\"`])([^\s'\"`]{1,60})\1|(?:e\.g\.,?|such as) ([\w/@.:-]*[\d/_@][\w/@.:-]*\w)",
        description,
    )
    return quoted and (quoted[2] or quoted[3])


def _choices(schema: JsonObject) -> list[Json]:
    return [*schema.get("anyOf", []), *schema.get("oneOf", []), *schema.get("allOf", [])]


def _type_of(schema: JsonObject) -> str | None:
    kind = schema.get("type")
    return next((one for one in (kind if isinstance(kind, list) else [kind]) if one != "null"), None)


async def guessed_sets(
    tool: Tool, failures: list[JsonObject], results: list[JsonObject], writer: Model
) -> list[JsonObject]:
    """`failures` holds the `arguments` that were tried, each with its `error`."""
    facts = {
        "app": tool.app,
        "app_description": tool.app_description,
        "country": tool.country,
        "tool": tool.definition["function"],
        "results": results,
        "failures": failures,
    }
    try:
        reply = await writer.ask_json("probe/guess_arguments", {"facts": facts}, _Guesses, source=tool.source)
    except Rejected:
        return []
    return reply.guesses[:MOST_SAMPLES]
