"""The structure of a tool's responses, and whether it has really changed."""

from collections import defaultdict
from typing import TypeAlias

from toolglot.canonical import Json
from toolglot.field_names import FIELD_NAME

# A path, such as /items/[]/name -> the JSON types seen there, and "absent" if it is not always there.
Structure: TypeAlias = dict[str, list[str]]

_MOST_PATHS, _MOST_ITEMS, _MOST_FIELDS = 300, 50, 100
_KINDS = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def structure_of(result: Json) -> Structure:
    structure: Structure = {}
    level = {"": [result]}
    while level:
        below: defaultdict[str, list[Json]] = defaultdict(list)
        for path, values in level.items():
            if len(structure) >= _MOST_PATHS:
                break
            kinds = {"absent" if value is None else _KINDS[type(value)] for value in values}
            structure[path] = sorted(kinds)
            records = [value for value in values if isinstance(value, dict)]
            names = dict.fromkeys(name for record in records for name in record)
            if len(names) <= _MOST_FIELDS and all(map(FIELD_NAME.fullmatch, names)):
                below |= {f"{path}/{name}": [record.get(name) for record in records] for name in names}
            for value in values:
                if isinstance(value, list) and value:
                    below[f"{path}/[]"] += value[:_MOST_ITEMS]
        level = below
    return structure


def merged(known: Structure, seen: Structure) -> Structure:
    structure: Structure = {}
    for path in list(known | seen)[:_MOST_PATHS]:
        kinds = {*known.get(path, []), *seen.get(path, [])}
        if any(path not in side and "object" in side.get(_parent(path), []) for side in (known, seen)):
            kinds.add("absent")
        structure[path] = sorted(kinds)
    return structure


def drift(known: Structure, seen: Structure, documented: Json) -> str | None:
    """What has changed for good: a type, a field's name, or most of an object's fields."""
    for path, kinds in seen.items():
        old, new = set(known.get(path, [])) - {"absent"}, set(kinds) - {"absent"}
        if old and new and not old & new:
            return f"{path or 'the result'} was {min(old)} and is {min(new)}"
    if _MOST_PATHS in (len(known), len(seen)):
        return None  # a field may be missing only because the structure was cut short
    old_fields, new_fields = _fields(known), _fields(seen)
    optional = _optional_names(documented)
    for parent, new in new_fields.items():
        old = old_fields.get(parent, set())
        steady = {path for path in old if "absent" not in known[path] and _name(path) not in optional}
        gone, came = steady - new, new - old
        types = {kind for path in old | new for kind in known.get(path) or seen[path]} - {"absent"}
        is_map = len(types) == 1 and parent != "" and not parent.endswith("[]")
        if gone and not is_map and (came or len(gone) > len(old) / 2):
            return f"{min(gone)} is gone"
    return None


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _fields(structure: Structure) -> dict[str, set[str]]:
    fields = defaultdict(set)
    for path in structure:
        if path and not path.endswith("[]"):
            fields[_parent(path)].add(path)
    return fields


def _optional_names(schema: Json) -> set[str]:
    """The fields that a schema calls optional, by requiring others."""
    if isinstance(schema, list):
        return {name for part in schema for name in _optional_names(part)}
    if not isinstance(schema, dict):
        return set()
    properties, required = schema.get("properties"), schema.get("required")
    names = _optional_names(list(schema.values()))
    if isinstance(properties, dict) and isinstance(required, list):
        names |= {name for name in properties if name not in required}
    return names
