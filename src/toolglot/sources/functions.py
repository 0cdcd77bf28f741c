"""OpenAI tool lists and the output of MCP's `tools/list`. They define functions, but no way to call them."""

from pathlib import PurePosixPath

from toolglot.canonical import Json, JsonObject
from toolglot.lenient_json import LONGEST_DESCRIPTION, decoded, entries, mapping, prose, text
from toolglot.records import Reason, Reject
from toolglot.sources.alternatives import without_alternatives
from toolglot.sources.documents import Document, Found, SourceContext, broken
from toolglot.sources.names import tool_name
from toolglot.sources.references import References
from toolglot.sources.signatures import Input, bare_signature
from toolglot.tools import Tool

_SCHEMA_KEYS = ("parameters", "inputSchema", "input_schema")


def recognise(document: Document) -> bool:
    return any(
        function.get("type") == "function" or any(isinstance(function.get(key), dict) for key in _SCHEMA_KEYS)
        for function in functions_in(document.value)
        if "name" in function
    )


async def read(document: Document, context: SourceContext) -> Found:
    app = PurePosixPath(document.origin).stem
    found: Found = [
        document.tool_at(text(function.get("name")) or str(index), function_tool, function, app)
        for index, function in enumerate(functions_in(document.value))
    ]
    if mapping(mapping(document.value).get("result", document.value)).get("nextCursor"):
        detail = (
            "it has a nextCursor, so later tools are missing; save the other pages too, or name the server"
        )
        found.append(Reject(id=document.origin, reason=Reason.UNREADABLE_SOURCE, detail=detail))
    return found


def function_tool(function: JsonObject, app: str) -> Tool:
    return function_signature(function, app)[0]


def function_signature(function: JsonObject, app: str) -> tuple[Tool, dict[str, str]]:
    """Also the name that each of its arguments has in the definition."""
    if not (name := text(function.get("name"))):
        raise broken("it has no name")
    schema = schema_in(function)
    if not isinstance(schema, dict):
        raise broken("its parameters are not a JSON Schema object")
    references = References(schema)
    fields = without_alternatives(schema, references)
    whole = Input("body", "body", fields | {"type": "object", "additionalProperties": False})
    signature, names = bare_signature([whole], references)
    description = prose(function.get("description") or function.get("title"), LONGEST_DESCRIPTION) or name
    return Tool(name=tool_name(name), description=description, app=app, **signature), names


def functions_in(value: Json) -> list[JsonObject]:
    return [one | mapping(one.get("function")) for one in entries(value, "result", "tools", "functions")]


def schema_in(function: JsonObject) -> Json:
    return decoded(next((function[key] for key in _SCHEMA_KEYS if function.get(key)), {}))
