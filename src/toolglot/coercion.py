"""Giving a value the type that its schema asks for."""

from toolglot.canonical import Json, JsonObject, to_json
from toolglot.lenient_json import decoded, listed, number, text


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
