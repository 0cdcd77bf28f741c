"""The keywords of one schema that hold no other schema, mended into valid JSON Schema 2020-12."""

import math
import re
import warnings
from functools import lru_cache

from toolglot.canonical import Json, JsonObject, canonical_json, to_json
from toolglot.lenient_json import coerced, flag, listed, number, text, texts

_SPELLINGS = {
    "string": "string str text enum date datetime time file binary uuid url email password char",
    "integer": "integer int long",
    "number": "number float double decimal numeric",
    "boolean": "boolean bool",
    "array": "array list tuple",
    "object": "object dict map json",
    "null": "null",
}
_TYPES = {spelling: kind for kind, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_WORD = re.compile(r"[a-z]*")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_LIMITS = {*_COUNTS, "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_VALUES = {"const", "enum", "default", "example", "examples", "x-example", "x-examples"}
_REPEATED_GROUP = re.compile(r"(?<!\\)\)[*+{]")
_RANGE = re.compile(r"\{(\d*),(\d+)\}")
_CHOICE = re.compile(r"\|[^|()]*\)")
_WAYS_OF_A_REPEAT, _MOST_WAYS = 32, 2**24
_LONGEST_EXAMPLE = 200


def types_of(node: JsonObject) -> list[str]:
    written = node.get("type")
    if isinstance(written, str) and written in _TYPES:
        kinds = [_TYPES[written]]
    else:
        words = (_WORD.findall(name.lower())[0] for name in texts(written))
        kinds = list(dict.fromkeys(_TYPES[word] for word in words if word in _TYPES))
    if not kinds:
        kinds = ["object"] if "properties" in node else ["array"] if "items" in node else []
    if kinds and "null" not in kinds and (flag(node.get("nullable")) or flag(node.get("x-nullable"))):
        kinds.append("null")
    return kinds


def constraints(node: JsonObject) -> JsonObject:
    found: JsonObject = {}
    if form := "binary" if node.get("type") == "file" else text(node.get("format"))[:40]:
        found["format"] = form
    for keyword in sorted(_LIMITS.intersection(node)):
        if (limit := number(node[keyword])) is None:
            continue
        if keyword in _COUNTS:
            found[keyword] = max(int(limit), 0)
        # Validators get a fractional `multipleOf` wrong: to them 19.99 is no multiple of 0.01.
        elif keyword != "multipleOf" or (isinstance(limit, int) and 0 < limit < 2**53):
            found[keyword] = limit
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if node.get(exclusive) is True and bound in found:
            found[exclusive] = found.pop(bound)
    if node.get("uniqueItems") is True:
        found["uniqueItems"] = True
    if isinstance(pattern := node.get("pattern"), str) and _is_portable(pattern):
        found["pattern"] = str(pattern)
    return found


@lru_cache(maxsize=4096)
def _is_portable(pattern: str) -> bool:
    """Whether Python reads the pattern as its author meant it, and cannot take for ever to match it."""
    repeats = pattern.count("*") + pattern.count("+") + pattern.count(",}")
    if len(pattern) > 200 or repeats > 4 or pattern.count("?") > 12 or _REPEATED_GROUP.search(pattern):
        return False
    # A value that does not match is tried in every way in which it can be divided among the parts.
    ranges = (
        min(int(most) - int(least or 0) + 1, _WAYS_OF_A_REPEAT) for least, most in _RANGE.findall(pattern)
    )
    if math.prod(ranges) * _WAYS_OF_A_REPEAT**repeats * 2 ** len(_CHOICE.findall(pattern)) > _MOST_WAYS:
        return False
    if re.fullmatch(r"/.+/[gimu]*", pattern):  # a JavaScript literal, whose slashes no value has
        return False
    with warnings.catch_warnings(action="error"):
        try:
            re.compile(pattern)
        except (re.error, Warning, OverflowError):
            return False
    return True


def values(node: JsonObject, schema: JsonObject, most_choices: int) -> JsonObject:
    """The node's `enum`, `default` and `examples`, as far as they fit the schema that was made of it."""
    found: JsonObject = {}
    if _VALUES.isdisjoint(node):
        return found
    default = coerced(node.get("default"), schema)
    if written := [node["const"]] if "const" in node else listed(node.get("enum")):
        choices = distinct([coerced(choice, schema) for choice in written[:most_choices]])
        if default is not None and default not in choices and node["default"] in written:
            choices.append(default)
        if choices:
            found["enum"] = [*choices, None] if "null" in listed(schema.get("type")) else choices
    if shown([default], found):
        found["default"] = default
    if examples := shown([coerced(example, schema) for example in documented(node)[:3]], found):
        found["examples"] = examples
    return found


def shown(examples: list[Json], schema: JsonObject) -> list[Json]:
    """The few that are short enough for a prompt, and among the schema's choices."""
    short = (example for example in distinct(examples) if len(to_json(example)) <= _LONGEST_EXAMPLE)
    return [example for example in short if "enum" not in schema or example in schema["enum"]][:3]


def documented(node: JsonObject) -> list[Json]:
    """The examples of a schema, parameter or media type, in any of their spellings."""
    found = [node[key] for key in ("example", "x-example") if key in node]
    for key in ("examples", "x-examples"):
        if isinstance(named := node.get(key), dict):
            found += [
                one.get("dataValue", one.get("value")) if isinstance(one, dict) else one
                for one in named.values()
            ]
        else:
            found += listed(named)
    return [example for example in found if example not in (None, "")]


def distinct(items: list[Json]) -> list[Json]:
    keyed = {
        item if type(item) is str else (canonical_json(item),): item for item in items if item is not None
    }
    return list(keyed.values())
