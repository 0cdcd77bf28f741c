"""The Berkeley Function Calling Leaderboard's files: for each category, questions and their accepted answers."""

from toolglot.canonical import Json, JsonObject
from toolglot.conversation import Call
from toolglot.exports.format import (
    ExportedRow,
    ExportFormat,
    Inexpressible,
    functions,
    one_step,
    parts,
    sole_type,
)
from toolglot.lenient_json import mapping
from toolglot.rows import Row

_TYPES = {"object": "dict", "number": "float"}
_MAY_BE_LEFT_OUT = ""
_EMPTY = "an argument is empty, which BFCL takes for one that may be left out"


def convert(row: Row, number: int) -> ExportedRow:
    opening, left_out = one_step(row)
    offered = [_function(function) for function in functions(row)]
    category = _category(len(row.calls), len(offered))
    # BFCL reads the category and the order from an id, so the row's own goes beside it.
    identity, file = f"{category}_{number}", f"BFCL_v4_{category}.json"
    lines = {
        f"{row.split}/{file}": {"id": identity, "row": row.id, "question": [opening], "function": offered}
    }
    if row.calls:
        answers = [_accepted(call, offered) for call in row.calls]
        lines[f"{row.split}/possible_answer/{file}"] = {"id": identity, "ground_truth": answers}
    return ExportedRow(lines, left_out + parts(the_thought=row.thought))


def _category(calls: int, tools: int) -> str:
    if calls == 0:
        return "irrelevance"
    if calls == 1:
        return "simple_python" if tools == 1 else "multiple"
    return "parallel" if tools == 1 else "parallel_multiple"


def _function(function: JsonObject) -> JsonObject:
    parameters = function["parameters"]
    return function | {"parameters": _schema(parameters) | {"required": parameters.get("required", [])}}


def _schema(schema: Json) -> JsonObject:
    """The checker fails on JSON Schema's own type names, and on an array that does not state its items' type."""
    kind = sole_type(schema)
    converted: JsonObject = mapping(schema) | {"type": _TYPES.get(kind, kind)}
    if kind == "array":
        converted["items"] = _schema(schema.get("items"))
    if "properties" in converted:
        converted["properties"] = {name: _schema(own) for name, own in converted["properties"].items()}
    return converted


def _accepted(call: Call, offered: list[JsonObject]) -> JsonObject:
    named = [function["parameters"] for function in offered if function["name"] == call.name]
    if len(named) != 1:
        raise Inexpressible("a call's name is not that of exactly one offered tool")
    properties, required = named[0]["properties"], named[0]["required"]
    if not set(required) <= call.arguments.keys() <= properties.keys():
        raise Inexpressible(
            "a call lacks a required argument or has an unknown one, which the checker refuses"
        )
    accepted = {
        name: [_choice(schema, value) for value in values]
        for name, schema in properties.items()
        if (values := _right_values(call, name, None if name in required else schema.get("default")))
    }
    return {call.name: accepted}


def _right_values(call: Call, name: str, default: Json) -> list[Json]:
    """The call's own value first. None stands for leaving the argument out, which is to give its default."""
    values = [call.arguments.get(name), *call.accepted.get(name, ())]
    if default not in (None, _MAY_BE_LEFT_OUT) and (None in values) != (default in values):
        values.append(default if None in values else None)
    if name in call.arguments and values[0] in (None, _MAY_BE_LEFT_OUT):
        raise Inexpressible(_EMPTY)
    return [] if values == [None] else values


def _choice(schema: JsonObject, value: Json) -> Json:
    """The checker wants a list of choices again for each key of a dict, also of one in a list."""
    if schema["type"] == "dict" and isinstance(value, dict):
        if _MAY_BE_LEFT_OUT in value.values():
            raise Inexpressible(_EMPTY)
        return {key: [_plain(item)] for key, item in value.items()}
    if schema["type"] == "array" and isinstance(value, list) and schema["items"]["type"] == "dict":
        return [_choice(schema["items"], item) for item in value]
    return _MAY_BE_LEFT_OUT if value is None else _plain(value)


def _plain(value: Json) -> Json:
    """The checker takes any other dict as it is, while BFCL's data writes its keys' choices as lists."""
    if isinstance(value, dict) and any(isinstance(item, list) for item in value.values()):
        raise Inexpressible("an argument has a list inside an inner dict, which BFCL reads in two ways")
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _plain(item)
    return value


FORMAT = ExportFormat(convert, holds_one_step=True)
