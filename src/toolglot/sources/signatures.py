"""From the inputs of a request, in any format, to a tool's parameters, bindings and examples."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator

from toolglot.arguments import NULL_CLEARS
from toolglot.canonical import Json, JsonObject, to_json
from toolglot.lenient_json import coerced, listed, mapping, prose, text
from toolglot.operations import Binding, KeyPlace, Operation, slot_name
from toolglot.recipes.apis import Source
from toolglot.sources.credentials import is_credential
from toolglot.sources.documents import broken
from toolglot.sources.keywords import distinct, shown
from toolglot.sources.names import argument_name
from toolglot.sources.references import References
from toolglot.sources.schemas import MAX_PARAMETERS_SIZE, PARAMETER_DETAILS, Inliner, TooLarge
from toolglot.tools import Example

SLOT = re.compile(r"\{([^{}]+)\}")
MAX_EXAMPLES = 5
_SET_BY_THE_CLIENT = {
    *("accept", "accept-encoding", "connection", "content-length", "content-type"),
    *("cookie", "host", "transfer-encoding", "user-agent"),
}
# Most bindings recur in many tools, and would otherwise take a third of their memory.
_shared_binding = lru_cache(maxsize=10_000)(Binding)


@dataclass(frozen=True)
class Input:
    """A parameter or a body as its source describes it.

    The nth examples of all inputs make one call, and None leaves the input out of that call.
    """

    name: str
    location: Any  # one of Binding's locations
    schema: Json = None
    required: bool = False
    description: str = ""
    examples: Sequence[Json] = ()
    style: Any = None  # one of Binding's styles
    explode: bool | None = None
    encoding: JsonObject = field(default_factory=dict)  # of a form's fields
    allows_reserved: bool = False
    is_key: bool = False  # whatever its name
    is_update: bool = False  # a JSON body that changes a record


def signature(request: Operation, inputs: list[Input], references: References, source: Source) -> JsonObject:
    """A tool's parameters, operation and examples, for a request that has no bindings yet. Raises Rejected."""
    path, inputs = _matched_to_path(request.path, inputs, references)
    keys = [given for given in inputs if _is_key(given, request, path)]
    in_path = _key_in_path([key for key in keys if not _is_supplied(key, source)], request, source)
    is_update = request.method in ("PATCH", "PUT") and "json" in (request.body_type or "json")
    inputs = [
        replace(given, is_update=True) if is_update and given.location == "body" else given
        for given in inputs
        if given not in keys and not _is_supplied(given, source)
    ]
    parameters, arguments = _sized_parameters(inputs, references)
    places = [
        KeyPlace(location=key.location, name=key.name)
        for key in sorted(keys, key=lambda key: ("key" not in key.name.lower(), not key.required))
        if key.location in ("query", "header", "cookie")
    ]
    bindings = [_binding(name, given) for name, given in arguments.items()]
    has_body = any(binding.location in ("field", "body") for binding in bindings)
    operation = request.updated(
        base_url=source.base_url or request.base_url,
        path=path,
        bindings=bindings,
        body_type=(request.body_type or "application/json") if has_body else None,
        key_place=request.key_place or in_path or (places[0] if places and not request.secured else None),
        secured=request.secured or any(key.required for key in keys),
    )
    return {"parameters": parameters, "operation": operation, "examples": _examples(parameters, arguments)}


def bare_signature(inputs: list[Input], references: References) -> tuple[JsonObject, dict[str, str]]:
    """The parameters and examples of a tool that is no request, and its arguments' own names. Raises Rejected."""
    parameters, arguments = _sized_parameters(inputs, references)
    names = {argument: given.name for argument, given in arguments.items()}
    return {"parameters": parameters, "examples": _examples(parameters, arguments)}, names


def _sized_parameters(inputs: list[Input], references: References) -> tuple[JsonObject, dict[str, Input]]:
    """The parameter schema, and the input behind each of its arguments. Raises Rejected."""
    for detail in PARAMETER_DETAILS:
        with suppress(TooLarge):
            parameters, arguments = _parameters(inputs, Inliner(references, detail, MAX_PARAMETERS_SIZE))
            if len(to_json(parameters)) <= MAX_PARAMETERS_SIZE:
                return parameters, arguments
    raise broken(f"its required parameters alone take more than {MAX_PARAMETERS_SIZE:,} characters")


def _matched_to_path(written: str, inputs: list[Input], references: References) -> tuple[str, list[Input]]:
    """Give each slot exactly one input. A slot in the query string is an ordinary query parameter."""
    path, _, query = written.partition("#")[0].partition("?")
    path = path if path.startswith("/") or not path else f"/{path}"
    declared = {(given.location, given.name): given for given in inputs}
    in_path = {name: declared.pop((place, name)) for place, name in list(declared) if place == "path"}
    path = re.sub(r"(?<=/):(\w+)", lambda slot: f"{{{slot[1]}}}" if slot[1] in in_path else slot[0], path)
    fixed = []
    for pair in filter(None, query.split("&")):
        name, _, value = pair.partition("=")
        if slot := SLOT.fullmatch(value):
            given = in_path.get(slot[1], Input(name, "query", "string", required=True))
            declared.setdefault(("query", name), replace(given, name=name, location="query", style=None))
        elif is_credential(name, "query", ""):
            declared.setdefault(("query", name), Input(name, "query", required=True))
        elif ("query", name) not in declared:
            fixed.append(pair)
    slots = {}
    for slot_text in SLOT.findall(path):
        name = slot_text if slot_text in in_path else slot_name(slot_text)
        given = in_path.get(name, Input(name, "path", "string"))
        spans = given.allows_reserved or slot_name(slot_text) != slot_text or _has_slashes(given, references)
        slots[name] = replace(given, required=True, allows_reserved=spans)
    return f"{path}?{'&'.join(fixed)}" if fixed else path, [*slots.values(), *declared.values()]


def _has_slashes(given: Input, references: References) -> bool:
    """Whether its pattern demands one, as `^sites/[^/]+$` does. A value that only may hold one is a single id."""
    pattern = text(mapping(references.optional(given.schema)).get("pattern"))[:500]
    pattern = re.sub(r"\[[^\]]*\]|^/|/[gimu]*$", "", pattern)  # JavaScript writes two around any pattern
    while group := re.search(r"\(([^()]*)\)([?*]?)", pattern):
        is_demanded = not (group[2] or group[1].startswith(("?!", "?<!")))
        pattern = pattern.replace(group[0], group[1].lstrip("?") if is_demanded else "", 1)
    return "/" in pattern


def _key_in_path(keys: list[Input], request: Operation, source: Source) -> KeyPlace | None:
    """The slot for the source's API key. Raises Rejected for a slot that no credential would fill."""
    slots = [key.name for key in keys if key.location == "path"]
    spare_keys = 0 if request.key_place else sum(auth.place is None for auth in source.credentials)
    if len(slots) > spare_keys:
        raise broken(f"it takes its key in the path; give its source an api_key with path = '{slots[-1]}'")
    return KeyPlace(location="path", name=slots[0]) if slots else None


def _is_key(given: Input, request: Operation, path: str) -> bool:
    if given.is_key:
        return True
    if given.location == "path" and re.search(r"(key|token|secret|auth)", path.partition("{")[0], re.I):
        return False  # the key is what this operation is about, as in /api-keys/{api_key}
    place = request.key_place
    if place and (place.location, place.name.lower()) == (given.location, given.name.lower()):
        return True
    is_needed = given.location == "path" or (given.location == "field" and given.required)
    description = "" if is_needed else given.description
    return is_credential(given.name, given.location, description)


def _is_supplied(given: Input, source: Source) -> bool:
    own = [
        place.name
        for auth in source.credentials
        if (place := auth.place) and place.location == given.location
    ]
    if given.location == "header":
        return given.name.lower() in _SET_BY_THE_CLIENT.union(map(str.lower, [*source.headers, *own]))
    return given.name in own


def _parameters(inputs: list[Input], inliner: Inliner) -> tuple[JsonObject, dict[str, Input]]:
    arguments: dict[str, Input] = {}
    options = inliner.detail.options
    for given in inputs:
        if given.location != "body" and not given.required and (options := options - 1) < 0:
            continue
        for part in _inlined(given, inliner):
            if not part.name.isascii():  # Its legal name may say nothing.
                part = replace(part, schema={"title": part.name} | part.schema)
            arguments[argument_name(part.name, part.location, arguments)] = part
    parameters = {"type": "object", "properties": {name: given.schema for name, given in arguments.items()}}
    required = [name for name, given in arguments.items() if given.required]
    return parameters | {"required": required} if required else parameters, arguments


def _inlined(given: Input, inliner: Inliner) -> list[Input]:
    """The input with its final schema. A body that is a plain object becomes one input per field."""
    detail = inliner.detail
    is_body = given.location == "body"
    schema = inliner.inline(given.schema, detail.depth + is_body)
    if given.is_update:
        schema = _with_nulls_that_clear(schema)
    if is_body and "properties" in schema and "anyOf" not in schema:
        return _fields(given, schema)
    if given.location not in ("body", "field") and schema.keys().isdisjoint(("type", "anyOf", "enum")):
        schema = {"type": "string"} | schema
    if description := prose(given.description, detail.description):
        schema["description"] = description
    examples = [coerced(example, schema) for example in given.examples]
    if short := shown(examples, schema):
        schema["examples"] = short
    return [replace(given, schema=schema, examples=examples)]


def _with_nulls_that_clear(schema: JsonObject) -> JsonObject:
    """In an update, an optional field that is null is emptied, and one that is left out stays as it is."""
    fields = {name: _with_nulls_that_clear(part) for name, part in schema.get("properties", {}).items()}
    for name, part in fields.items():
        kinds = [kind for one in (part, *part.get("anyOf", ())) for kind in listed(one.get("type"))]
        if "null" in kinds and name not in schema.get("required", ()):
            fields[name] = part | {"description": f"{part.get('description', '')} {NULL_CLEARS}".lstrip()}
    return schema | {"properties": fields} if fields else schema


def _fields(body: Input, schema: JsonObject) -> list[Input]:
    examples = [coerced(example, schema) for example in body.examples] or schema.get("examples", [])
    required = set(schema.get("required", []))
    fields = []
    for name, part in schema["properties"].items():
        encoding = mapping(body.encoding.get(name))
        values = [mapping(example).get(name) for example in examples]
        style, explode = encoding.get("style"), encoding.get("explode")
        fields.append(Input(name, "field", part, name in required, "", values, style, explode))
    return fields


def _binding(argument: str, given: Input) -> Binding:
    styles = {"path": ("simple", "label", "matrix"), "header": ("simple",)}.get(
        given.location, ("form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject")
    )
    style = given.style if given.style in (*styles, "json") else styles[0]
    explode = given.explode if isinstance(given.explode, bool) else style in ("form", "deepObject")
    return _shared_binding(
        argument=argument,
        name=given.name,
        location=given.location,
        style=style,
        explode=explode,
        allows_reserved=given.allows_reserved,
    )


def _examples(parameters: JsonObject, arguments: dict[str, Input]) -> list[Example]:
    """Complete and valid calls, made of documented values alone."""
    values = {name: given.examples or _from_schema(given.schema) for name, given in arguments.items()}
    required = parameters.get("required", [])
    calls = []
    for index in range(min(max(map(len, values.values()), default=0), MAX_EXAMPLES)):
        chosen = {name: known[min(index, len(known) - 1)] for name, known in values.items() if known}
        call = {name: value for name, value in chosen.items() if value is not None}
        if call.keys() >= set(required):
            unfit = {error.path[0] for error in Draft202012Validator(parameters).iter_errors(call)}
            if unfit.isdisjoint(required):
                calls.append({name: value for name, value in call.items() if name not in unfit})
    # Options that are each documented may still exclude one another.
    calls += [{name: call[name] for name in required} for call in calls[:1]]
    return [
        Example(arguments=call)
        for call in distinct(calls)
        if call and len(to_json(call)) <= MAX_PARAMETERS_SIZE
    ]


def _from_schema(schema: JsonObject) -> list[Json]:
    if "examples" in schema:
        return listed(schema["examples"])
    if "items" in schema:
        return [[item] for item in _from_schema(schema["items"])]
    fields = {name: _from_schema(part) for name, part in schema.get("properties", {}).items()}
    whole = {name: known[0] for name, known in fields.items() if known}
    return [whole] if whole else []
