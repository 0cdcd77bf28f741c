"""Tool definitions in the loose dialects of other datasets, and values that fit them."""

import ast
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress

from toolglot.canonical import Json, JsonObject, to_json
from toolglot.importers.files import decode, unreadable
from toolglot.lenient_json import coerced, listed, mapping, text, texts, type_of
from toolglot.records import Rejected
from toolglot.sources.functions import functions_in, schema_in
from toolglot.sources.keywords import types_of
from toolglot.tools import Tool


def standard_schema(node: Json) -> JsonObject:
    """Valid JSON Schema. Types such as `dict` and `STRING` are spelled right, and unknown ones allow anything."""
    node = mapping(node)
    schema: JsonObject = {}
    if kinds := types_of(node):
        schema["type"] = kinds[0] if len(kinds) == 1 else kinds
    schema |= {key: text(node[key]) for key in ("description", "format") if text(node.get(key))}
    if node.get("default") is not None:
        schema["default"] = node["default"]
    if "array" in kinds:
        schema["items"] = standard_schema(node.get("items"))
    if choices := listed(node.get("enum")):
        # A list's choices are often written beside its items, not in them.
        is_of_items = "array" in kinds and not isinstance(choices[0], list)
        (schema["items"] if is_of_items else schema)["enum"] = choices
    if properties := mapping(node.get("properties")):
        schema |= standard_object(properties, texts(node.get("required")))
    return schema


def standard_object(properties: JsonObject, required: Iterable[str]) -> JsonObject:
    return object_of({name: standard_schema(one) for name, one in properties.items()}, required)


def object_of(properties: JsonObject, required: Iterable[str] = ()) -> JsonObject:
    return {
        "type": "object",
        "properties": properties,
        "required": [name for name in required if name in properties],
    }


def function_tools(value: Json) -> Iterator[Tool]:
    """A list of functions, as OpenAI and BFCL write them. The part of a name before a dot is its app."""
    for function in functions_in(value):
        if not (name := text(function.get("name"))):
            raise unreadable("a function has no name")
        schema = standard_schema(schema_in(function))
        yield Tool(
            name=name,
            description=text(function.get("description")),
            parameters=object_of(schema.get("properties", {}), schema.get("required", ())),
            app=name.partition(".")[0],
        )


def literal(written: str) -> Json:
    """The value that JSON or a Python literal spells. Nothing is run. Raises ValueError."""
    with suppress(Rejected):
        return decode(written)
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes such as \d, which stay as written
            tree = _JsonWords().visit(ast.parse(written.strip(), mode="eval"))
        return decode(to_json(ast.literal_eval(tree)))
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError, Rejected):
        raise ValueError(f"{written[:80]!r} is not a plain value") from None


class _JsonWords(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        words = {"true": True, "false": False, "null": None}
        return ast.Constant(words[node.id]) if node.id in words else node


def typed(parameters: JsonObject, arguments: JsonObject) -> JsonObject:
    """Sources write 3 as '3' and lists as text. Each value gets its parameter's type, if it can have it."""
    properties = parameters.get("properties", {})
    return {name: _typed(value, properties.get(name, {})) for name, value in arguments.items()}


def _typed(value: Json, schema: JsonObject) -> Json:
    kinds = listed(schema.get("type"))
    if type_of(value) in kinds or (type_of(value) == "integer" and "number" in kinds):
        return value
    if isinstance(value, str) and {"array", "object"} & set(kinds) and value.lstrip().startswith(("[", "{")):
        try:
            return literal(value)
        except ValueError:
            return value
    return value if (fit := coerced(value, schema)) is None else fit
