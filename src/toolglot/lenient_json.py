"""Taking values out of documents that keep to their own format only loosely."""

import html
import math
import re

from toolglot.canonical import Json, JsonObject, from_json, to_json

LONGEST_DESCRIPTION = 800
LONGEST_APP_DESCRIPTION = 400

_TAG = re.compile(
    r"</?(?:a|b|br|code|div|em|font|h\d|hr|i|img|li|ol|p|pre|span|strong|t[dhr]|table|ul)(?:\s[^<>]*|/)?>",
    re.I,
)
_UNPRINTABLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f]")
_NUMBER = re.compile(r"[-+]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,3})?", re.ASCII)


def mapping(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def listed(value: Json) -> list[Json]:
    """A list as it is, and a lone value as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def mappings(value: Json) -> list[JsonObject]:
    return [item for item in listed(value) if isinstance(item, dict)]


def text(value: Json) -> str:
    return str(value).strip() if isinstance(value, (str, int, float)) else ""


def texts(value: Json) -> list[str]:
    return list(dict.fromkeys(filter(None, map(text, listed(value)))))


def flag(value: Json) -> bool:
    return value is not None and text(value).lower() in ("true", "yes")


def prose(value: Json, limit: int) -> str:
    """One line without HTML, of at most `limit` characters."""
    if not (limit and value):
        return ""
    line = " ".join(_UNPRINTABLE.sub("", html.unescape(_TAG.sub(" ", text(value)[: limit * 8]))).split())
    if len(line) <= limit:
        return line
    sentences, stop, _ = line[:limit].rpartition(". ")
    return f"{sentences}." if stop and len(sentences) > limit / 3 else line[: limit - 1].rstrip() + "…"


def number(value: Json) -> int | float | None:
    if isinstance(value, str) and _NUMBER.fullmatch(value := value.strip()):
        value = int(value) if value.lstrip("+-").isdigit() else float(value)
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def decoded(value: Json) -> Json:
    """The JSON that a string spells, or else the value itself."""
    try:
        return from_json(value) if isinstance(value, str) else value
    except ValueError:
        return value


def entries(value: Json, *wrappers: str) -> list[JsonObject]:
    """The objects of a list that may lie inside any of the wrappers, or else the lone object."""
    for wrapper in wrappers:
        if isinstance(inner := mapping(value).get(wrapper), list | dict):
            value = inner
    return mappings(value)


def coerced(value: Json, schema: JsonObject) -> Json:
    """The value as the schema's type has it, such as 10 for "10". None if it cannot be of that type."""
    kinds = listed(schema.get("type"))
    if value is None or not kinds:
        return value
    if (own := type_of(value)) in kinds:
        kinds = [own]
    return next((fit for kind in kinds if (fit := _as_type(value, kind, schema)) is not None), None)


def type_of(value: Json) -> str:
    names = {bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
    return "null" if value is None else names.get(type(value), "string")


def _as_type(value: Json, kind: str, schema: JsonObject) -> Json:
    match kind:
        case "string" if not isinstance(value, list | dict):
            return value if isinstance(value, str) else to_json(value)
        case "number":
            return number(value)
        case "integer" if (amount := number(value)) is not None and amount == int(amount):
            return int(amount)
        case "boolean":
            return {"true": True, "false": False, "1": True, "0": False}.get(text(value).lower())
        case "array":
            if isinstance(value, str):
                parts = decoded(value)
                value = parts if isinstance(parts, list) else [part.strip() for part in value.split(",")]
            items = [coerced(item, schema.get("items", {})) for item in listed(value)]
            return None if None in items else items
        case "object" if isinstance(fields := decoded(value), dict):
            known = schema.get("properties", {})
            if "properties" in schema and "additionalProperties" not in schema:
                # An example may hold fields that are no arguments, such as those that the server assigns.
                fields = {name: field for name, field in fields.items() if name in known}
            fits = {name: coerced(field, known.get(name, {})) for name, field in fields.items()}
            return {name: fit for name, fit in fits.items() if fit is not None}
    return None


def with_types(parameters: JsonObject, arguments: JsonObject) -> JsonObject:
    """The arguments, with numbers and text each as the schema has them where they can be."""
    fits = {name: coerced(value, parameters["properties"].get(name, {})) for name, value in arguments.items()}
    return {
        name: value if fits[name] is None or isinstance(value, dict) else fits[name]
        for name, value in arguments.items()
    }
