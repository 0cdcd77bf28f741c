"""JSON values: their one spelling, their hashes and their parts. Stored keys and ids depend on these."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]

_plain = json.JSONEncoder(ensure_ascii=False, allow_nan=False)
_sorted = json.JSONEncoder(ensure_ascii=False, allow_nan=False, sort_keys=True, separators=(",", ":"))


def to_json(value: Json) -> str:
    """JSON as people and models read it: keys in their order, text unescaped."""
    return _plain.encode(value)


def from_json(text: str | bytes) -> Json:
    """Read outside JSON into values that can be stored: no lone surrogate, NaN or infinity.

    Raises ValueError, also for nesting that is too deep to read.
    """
    try:
        value = json.loads(text, parse_constant=lambda _: None, strict=False)
        written = to_json(value)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    mended = well_formed(written)
    return value if mended == written else json.loads(mended)


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON can spell but UTF-8 and Parquet cannot hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def canonical_json(value: Json) -> str:
    return _sorted.encode(value)


def digest(*parts: Json) -> str:
    """32 hex digits that name the parts."""
    return hashlib.sha256(canonical_json(parts).encode()).hexdigest()[:32]


def stable_number(*parts: Json) -> int:
    """A 64-bit number that depends on the parts alone."""
    return int(digest(*parts)[:16], 16)


def pick(options: Sequence[T], *parts: object) -> T:
    return options[stable_number(*parts) % len(options)]


def at_pointer(value: Json, pointer: str) -> Json:
    """Follow a JSON Pointer. Raises LookupError, with the key that is not there."""
    for part in pointer.split("/")[1:]:
        key = part.replace("~1", "/").replace("~0", "~")
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            raise LookupError(key)
    return value


def leaves(value: Json) -> Iterator[str | float | bool]:
    """Every string, number and boolean in a JSON value."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None:
        yield value


def pointer_to(parent: str, key: str | int) -> str:
    return f"{parent}/{str(key).replace('~', '~0').replace('/', '~1')}"
