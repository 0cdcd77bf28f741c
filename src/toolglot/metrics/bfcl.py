"""BFCL's own rules for arguments, under which its questions were labelled."""

import re

from toolglot.canonical import Json, JsonObject
from toolglot.conversation import Call

_IGNORED = re.compile(r"[ ,./\-_*^]")


def wrong_arguments(schema: JsonObject, call: Call, given: JsonObject) -> set[str]:
    """Only the listed values are right, whatever the schema's defaults. None stands for "left out"."""
    wrong = set()
    for name in call.arguments.keys() | call.accepted.keys() | given.keys():
        listed = [call.arguments.get(name), *call.accepted.get(name, ())]
        kind = schema.get("properties", {}).get(name, {}).get("type")
        if name not in given:
            is_right = None in listed and name not in schema.get("required", ())
        elif given[name] == "" and kind == "string" and listed != [None]:
            is_right = None in listed or "" in listed
        else:
            is_right = any(_is_same(given[name], value, kind) for value in listed if value is not None)
        wrong |= set() if is_right else {name}
    return wrong


def _is_same(given: Json, listed: Json, kind: Json) -> bool:
    fits = type(given) is type(listed) or (kind == "number" and {type(given), type(listed)} == {int, float})
    return fits and _loose(given) == _loose(listed)


def _loose(value: Json, within: tuple[type, ...] = (list, dict)) -> Json:
    """Case and punctuation count only in text that is nested deeper than a list of objects."""
    if isinstance(value, str):
        return _IGNORED.sub("", value).lower().replace("'", '"')
    if isinstance(value, list) and list in within:
        return [_loose(item, (dict,)) for item in value]
    if isinstance(value, dict) and dict in within:
        return {name: _loose(item, ()) for name, item in value.items()}
    return value
