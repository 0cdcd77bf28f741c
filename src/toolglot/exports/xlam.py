"""The format of Salesforce's xLAM function-calling data: one query, its tools and its calls."""

from datetime import date

from toolglot.canonical import Json, JsonObject, to_json
from toolglot.checks.grounding import needs_today, year_in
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
from toolglot.roles.system_messages import is_dispensable
from toolglot.rows import Row
from toolglot.tools import Tool

_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "object": "Dict"}


def convert(row: Row, number: int) -> ExportedRow:
    opening, left_out = one_step(row)
    if opening[0]["role"] == "system":
        if not is_dispensable(opening[0]["content"], needs_date=_needs_date(row, opening[0]["content"])):
            raise Inexpressible("its answer depends on a system prompt")
        opening, left_out = opening[1:], [*left_out, "a system message that changes no call"]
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


def _needs_date(row: Row, system: str) -> bool:
    today = date(year_in(system) or 1, 1, 1)
    tools = {
        function["name"]: Tool(**function, app="") for function in functions(row) if "description" in function
    }
    return any(
        call.name not in tools or needs_today(tools[call.name], call.arguments, row.query, today)
        for call in row.calls
    )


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


FORMAT = ExportFormat(convert, holds_one_step=True)
