"""One spelling of JSON, and the hashes built on it. Stored keys and ids depend on these staying as they are."""

import hashlib
import json
from collections.abc import Sequence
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
