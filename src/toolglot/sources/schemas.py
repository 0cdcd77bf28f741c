"""Any dialect of schema into JSON Schema 2020-12 that is inlined, finite and of a bounded size."""

from contextlib import suppress
from dataclasses import dataclass

from toolglot.canonical import Json, JsonObject, to_json
from toolglot.lenient_json import listed, mapping, prose, text, texts, type_of
from toolglot.records import Rejected
from toolglot.sources.credentials import is_credential
from toolglot.sources.keywords import constraints, distinct, types_of, values
from toolglot.sources.references import References

MAX_PARAMETERS_SIZE = 8_000  # characters of JSON
MAX_RESPONSE_SIZE = 2_000
_LONGEST_TRAIL = 40


@dataclass(frozen=True)
class Detail:
    """How much of a schema is kept."""

    depth: int  # levels of objects whose fields are shown
    description: int  # characters
    choices: int  # values of an enum
    options: int  # optional fields of an object


# Each is tried in turn, until the result is small enough.
PARAMETER_DETAILS = [
    Detail(6, 500, 1000, 300),
    Detail(4, 200, 300, 200),
    Detail(2, 150, 300, 100),
    Detail(1, 120, 100, 100),
    Detail(1, 80, 50, 60),
    Detail(0, 80, 50, 60),
    Detail(0, 60, 25, 30),
    Detail(0, 0, 25, 15),
    Detail(0, 0, 10, 0),
]
_RESPONSE_DETAILS = [Detail(3, 0, 0, 40), Detail(2, 0, 0, 40), Detail(1, 0, 0, 40), Detail(0, 0, 0, 0)]


class TooLarge(Exception):
    pass


class Inliner:
    """One attempt at some detail. It gives up early, since references can multiply a schema without bound."""

    def __init__(self, references: References, detail: Detail, size: int, *, response: bool = False) -> None:
        self.detail = detail
        self._references = references
        self._steps_left = size // 5
        self._response = response

    def inline(self, node: Json, depth: int) -> JsonObject:
        made, key = self._references.inlined, (repr(node), depth, self.detail, self._response)
        if key not in made:
            made[key] = self._inline(node, depth, ())
        return dict(made[key])

    def _inline(self, node: Json, depth: int, trail: tuple[int, ...]) -> JsonObject:
        """`trail` holds the schemas that this one is inside of."""
        return self._inline_merged(*self._merged(node, trail), depth, trail)

    def _inline_merged(
        self, node: JsonObject, identity: int, depth: int, trail: tuple[int, ...]
    ) -> JsonObject:
        if len(trail) >= _LONGEST_TRAIL or trail.count(identity) > 1:
            return {"type": kinds[0]} if (kinds := types_of(node)) else {}
        if identity in trail:  # A schema inside itself is shown once more, without what is nested in it.
            depth = min(depth, 1)
        trail = (*trail, identity)
        kinds = types_of(node)
        schema: JsonObject = {"type": kinds[0] if len(kinds) == 1 else kinds} if kinds else {}
        if self.detail.description and (written := self._references.optional(node.get("description"))):
            schema["description"] = prose(written, self.detail.description)
        if "object" in kinds and depth > 0:
            schema |= self._fields(node, depth - 1, trail)
        if "array" in kinds:
            node = _with_enum_in_items(node)
            items = node.get("prefixItems") or node.get("items")
            schema["items"] = self._inline(
                {"anyOf": items} if isinstance(items, list) else items, depth, trail
            )
        if not self._response:
            schema |= constraints(node)
            schema |= values(node, schema, self.detail.choices)
        # Alternatives cost no depth until it has run out; then two more levels of them are shown.
        if depth > -2 and (branches := listed(node.get("oneOf") or node.get("anyOf"))):
            below = depth if depth > 0 else depth - 1
            return _with_alternatives(schema, [self._inline(branch, below, trail) for branch in branches])
        return schema

    def _fields(self, node: JsonObject, depth: int, trail: tuple[int, ...]) -> JsonObject:
        required = dict.fromkeys(texts(node["required"]) if isinstance(node.get("required"), list) else [])
        properties: JsonObject = {}
        options = self.detail.options
        for name, field in mapping(node.get("properties")).items():
            if mapping(field).get("required") is True:
                required[name] = None
            if name not in required and (options := options - 1) < 0:
                continue
            merged, identity = self._merged(field, trail)
            if self._is_hidden(name, merged, required=name in required):
                required.pop(name, None)
            else:
                properties[name] = self._inline_merged(merged, identity, depth, trail)
        others = node.get("additionalProperties")
        # Without `properties`, an object is one of any fields.
        found: JsonObject = {"properties": properties} if node.get("properties") or others is False else {}
        if required and not self._response:
            found["required"] = list(required)
            found["properties"] = properties | {name: {} for name in required if name not in properties}
        if others is True or isinstance(others, dict):
            found["additionalProperties"] = self._inline(others, depth, trail) or True
        return found

    def _is_hidden(self, name: str, field: JsonObject, *, required: bool) -> bool:
        if self._response:
            return field.get("writeOnly") is True
        # No call could do without a required one, so only its name can show it to be a credential.
        description = "" if required else text(field.get("description"))
        return field.get("readOnly") is True or is_credential(name, "field", description)

    def _merged(self, node: Json, trail: tuple[int, ...]) -> tuple[JsonObject, int]:
        """The node with its `$ref` and `allOf` laid into it, and a number that tells it from other nodes."""
        self._steps_left -= 1
        if self._steps_left < 0:
            raise TooLarge
        if not isinstance(node, dict):
            return {"type": node} if isinstance(node, str) else {}, 0
        if "$ref" not in node and "allOf" not in node:
            return node, id(node)
        if len(trail) >= 2 * _LONGEST_TRAIL or -id(node) in trail:
            return {}, 0
        parts = listed(node.get("allOf"))
        if isinstance(reference := node.get("$ref"), str):
            parts = [self._target(reference), *parts]
        merged: JsonObject = {}
        identity = id(node)
        for part in parts:
            whole, inner = self._merged(part, (*trail, -id(node)))
            merged = _combined(merged, whole, lazily=True) if merged else whole
            identity = inner if len(parts) == 1 else identity
        own = {key: value for key, value in node.items() if key not in ("$ref", "allOf")}
        return _combined(merged, own, lazily=True) if own else merged, identity

    def _target(self, reference: str) -> Json:
        try:
            return self._references.target(reference)
        except Rejected:
            if self._response:
                return {}
            raise


def _combined(first: JsonObject, second: JsonObject, *, lazily: bool = False) -> JsonObject:
    """A schema that asks what both do. `lazily` is for schemas that are yet to be inlined."""
    both = first | second
    for key in first.keys() & second.keys():
        one, other = first[key], second[key]
        if key == "properties":
            one, other = mapping(one), mapping(other)
            both[key] = one | other
            for name in one.keys() & other.keys():
                pair = one[name], other[name]
                both[key][name] = {"allOf": list(pair)} if lazily else _combined(*pair)
        elif key == "required" and isinstance(one, list) and isinstance(other, list):
            both[key] = texts(one + other)
        elif key == "enum":
            allowed = set(map(to_json, listed(one)))
            both[key] = [choice for choice in listed(other) if to_json(choice) in allowed] or other
        elif key.startswith(("min", "max")) and {type_of(one), type_of(other)} <= {"integer", "number"}:
            both[key] = max(one, other) if key.startswith("min") else min(one, other)
    return both


def _with_alternatives(schema: JsonObject, branches: list[JsonObject]) -> JsonObject:
    alternatives = distinct(branches)
    proper = [branch for branch in alternatives if branch != {"type": "null"}]
    if len(proper) == 1 < len(alternatives) and isinstance(proper[0].get("type"), str):
        # The long way to write an optional value.
        alternatives = [proper[0] | {"type": [proper[0]["type"], "null"]}]
        if "enum" in proper[0]:
            alternatives[0]["enum"] = [*proper[0]["enum"], None]
    if len(alternatives) == 1:
        return _combined(alternatives[0], schema)
    # Never `oneOf`: branches that were told apart by what is left out here would now both match.
    return schema | {"anyOf": alternatives} if all(alternatives) else schema


def _with_enum_in_items(node: JsonObject) -> JsonObject:
    """Many specs list the values of an array's items on the array itself."""
    choices = listed(node.get("enum"))
    if not choices or isinstance(choices[0], list):
        return node
    return node | {"enum": None, "items": {"enum": choices} | mapping(node.get("items"))}


def response_schema(node: Json, references: References) -> JsonObject | None:
    """The names and types in a response, which is all that later stages use."""
    if (key := repr(node)) not in references.inlined:
        references.inlined[key] = _sized_response(node, references)
    return mapping(references.inlined[key]) or None


def _sized_response(node: Json, references: References) -> JsonObject:
    for detail in _RESPONSE_DETAILS:
        with suppress(TooLarge):
            schema = Inliner(references, detail, MAX_RESPONSE_SIZE, response=True).inline(node, detail.depth)
            if len(to_json(schema)) <= MAX_RESPONSE_SIZE:
                return schema
    return {}
