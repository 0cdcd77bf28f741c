"""The format of Salesforce's xLAM function-calling data: one query, its tools and its calls."""

from toolglot.canonical import Json, JsonObject, to_json
from toolglot.exports.format import (
    ExportedRow,
    ExportFormat,
    Inexpressible,
    alternatives,
    description_with_choices,
    flat_parameters,
    functions,
    one_step,
    parts,
    schema_details,
    sole_type,
)
from toolglot.rows import Row

_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "object": "Dict"}


def convert(row: Row, number: int) -> ExportedRow:
    opening, left_out = one_step(row)
    if any(message["role"] == "system" for message in opening):
        raise Inexpressible("its answer depends on a system prompt")
    if len(opening) != 1:
        raise Inexpressible("its request takes several turns")
    line = {
        "id": row.id,
        "query": opening[0]["content"],
        "tools": to_json([_tool(function) for function in functions(row)]),
        "answers": to_json([{"name": call.name, "arguments": call.arguments} for call in row.calls]),
    }
    left_out += schema_details(row) + alternatives(row) + parts(the_thought=row.thought)
    return ExportedRow({f"{row.split}.jsonl": line}, left_out)


def _tool(function: JsonObject) -> JsonObject:
    required = function["parameters"].get("required", ())
    parameters = {
        name: {
            "description": description_with_choices(schema),
            "type": _python_type(schema) + ("" if name in required else ", optional"),
        }
        | ({"default": schema["default"]} if "default" in schema else {})
        for name, schema in flat_parameters(function).items()
    }
    return function | {"parameters": parameters}


def _python_type(schema: Json) -> str:
    kind = sole_type(schema)
    return f"List[{_python_type(schema.get('items'))}]" if kind == "array" else _TYPES.get(kind, "Any")


FORMAT = ExportFormat(convert)
