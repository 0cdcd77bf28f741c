"""JSON and YAML into plain values, within limits that keep a hostile file cheap to refuse."""

import json
import re
from dataclasses import dataclass

import yaml

from toolglot.canonical import Json, from_json
from toolglot.lenient_json import mappings, number

MAX_BYTES = 64_000_000
MAX_NESTING = 100
MAX_VALUES = 4_000_000
MAX_ALIASED = 5_000_000  # characters that YAML aliases may add

_TOO_DEEP = f"nested more than {MAX_NESTING} levels deep"
_LIKE_JSON = re.compile(r'\s*(//|/\*|\{\s*["/]|\[\s*[\[{])')
# Specs that were pasted together hold these, and YAML forbids them.
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in {"null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}


def parse(text: str) -> Json:
    """Read JSON, JSON Lines or YAML. Raises ValueError with a one-line cause."""
    text = text.removeprefix("\ufeff")
    # Counted before parsing: in memory, a tiny value takes twenty times its size.
    if any(text.count(mark) > MAX_VALUES for mark in ("[", "{", ",", "\n", "\r", "- ", "? ")):
        raise ValueError(f"holds more than {MAX_VALUES:,} values or lines")
    try:
        return _parse_json(text) if _LIKE_JSON.match(text) else _parse_yaml(_CONTROLS.sub("", text))
    except json.JSONDecodeError as error:
        raise ValueError(f"invalid JSON at line {error.lineno}, column {error.colno}: {error.msg}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"invalid YAML at line {line}: {error.problem}") from None


def _parse_json(text: str) -> Json:
    try:
        value = from_json(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        try:
            value = [from_json(line) for line in text.split("\n") if line.strip()]
        except json.JSONDecodeError:
            raise error from None
    level = [value]
    for _ in range(MAX_NESTING):
        inside = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for children in inside for child in children if isinstance(child, dict | list)]
    if level:
        raise ValueError(_TOO_DEEP)
    return value


@dataclass(slots=True)
class _Open:
    """A YAML collection that is being read. A mapping's keys and values alternate in `items`."""

    anchor: str | None
    items: list[Json]
    size: int = 1
    height: int = 1


def _parse_yaml(text: str) -> Json:
    # Built from events, since PyYAML's own loader recurses without limit and corrupts `NO` and `12:30`.
    stack = [_Open(None, [])]
    anchors: dict[str | None, tuple[Json, int, int]] = {}
    aliased = 0
    for event in yaml.parse(text, Loader=yaml.CSafeLoader):
        if isinstance(event, yaml.ScalarEvent):
            plain = event.implicit[0] or not (event.tag is None or event.tag.endswith(":str"))
            value = _scalar(event.value) if plain else event.value
            anchor, size, height = event.anchor, len(event.value) + 1, 0
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append(_Open(event.anchor, []))
            if len(stack) > MAX_NESTING + 1:
                raise ValueError(_TOO_DEEP)
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            done = stack.pop()
            value = _mapping(done.items) if isinstance(event, yaml.MappingEndEvent) else done.items
            anchor, size, height = done.anchor, done.size, done.height
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise ValueError(f"the YAML alias *{event.anchor} is undefined or refers to itself")
            anchor, (value, size, height) = None, anchors[event.anchor]
            if (aliased := aliased + size) > MAX_ALIASED:
                raise ValueError(f"its YAML aliases expand to more than {MAX_ALIASED:,} characters")
            if len(stack) + height > MAX_NESTING + 1:
                raise ValueError(_TOO_DEEP)
        else:
            continue
        if anchor:
            anchors[anchor] = value, size, height
        parent = stack[-1]
        parent.items.append(value)
        parent.size += size
        if height >= parent.height:
            parent.height = height + 1
    documents = [document for document in stack[0].items if document is not None]
    if len(documents) > 1:
        raise ValueError("holds several YAML documents; save each as a file of its own")
    return documents[0] if documents else None


def _scalar(written: str) -> Json:
    if written in _WORDS:
        return _WORDS[written]
    # `0150` and `1.10` stay text, which loses nothing: they become numbers where a schema asks for one.
    amount = number(written) if written[-1].isdigit() else None
    return amount if amount is not None and str(amount) == written else written


def _mapping(items: list[Json]) -> Json:
    keys = [key if isinstance(key, str) else json.dumps(key) for key in items[::2]]
    own = dict(zip(keys, items[1::2], strict=True))
    for merged in mappings(own.pop("<<", None)):
        own = merged | own
    return own
