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
        rules = schema.get("properties", {}).get(name, {})
        if name not in given:
            is_right = None in listed and name not in schema.get("required", ())
        elif given[name] is None:
            is_right = call.accepted.get(name, []).count(None) > 1  # it lists null as well as "left out"
        elif given[name] == "" and rules.get("type") == "string" and None in call.accepted.get(name, ()):
            is_right = True  # as its lists spell "left out"
        else:
            is_right = any(_is_same(given[name], value, rules) for value in listed if value is not None)
        wrong |= set() if is_right else {name}
    return wrong


def _is_same(given: Json, listed: Json, rules: JsonObject) -> bool:
    if rules.get("type") == "number" and {type(given), type(listed)} == {int, float}:
        return bool(given == listed)
    if type(given) is not type(listed) or _loose(given) != _loose(listed):
        return False
    stated = float if rules.get("items", {}).get("type") == "number" else None
    return not isinstance(given, list) or all(
        type(item) in (stated, type(own)) for item, own in zip(given, listed, strict=True)
    )


def _loose(value: Json, within: tuple[type, ...] = (list, dict)) -> Json:
    """Case and punctuation count only in text that is nested deeper than a list of objects."""
    if isinstance(value, str):
        return _IGNORED.sub("", value).lower().replace("'", '"')
    if isinstance(value, list) and list in within:
        return [_loose(item, (dict,)) for item in value]
    if isinstance(value, dict) and dict in within:
        return {name: _loose(item, ()) for name, item in value.items() if item != ""}
    return value
