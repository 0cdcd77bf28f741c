"""Which values in one tool's result could be another tool's arguments, going by their names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from toolglot.canonical import Json, pointer_to
from toolglot.secrets import HIDDEN
from toolglot.shorten import CUT
from toolglot.tools import Sample, Tool

_LONGEST_VALUE = 100
_SYNONYMS = {"lat": "latitude", "lon": "longitude", "lng": "longitude", "tz": "timezone", "uuid": "id"}
# These mean something only together with the thing that they belong to.
_GENERIC = {"id", "name", "code", "key", "slug", "number", "type", "value", "title", "text", "status"}
# These say how a response is packed, and not what it is about.
_PACKING = {"data", "result", "item", "record", "row", "hit", "response", "list", "entry", "attribute"}
_PACKING |= {"page", "limit", "offset", "count", "total", "size", "format", "sort", "cursor", "version"}
_PACKING |= {"get", "search", "find", "all", "api", "json", "lookup", "latest", "random"}


@dataclass(frozen=True)
class Offer:
    """A value in a result, under one of the names that it could go by."""

    name: str
    pointer: str
    value: Json

    @property
    def record(self) -> str:
        return self.pointer.rpartition("/")[0]


@lru_cache(maxsize=65_536)
def _plain(name: str) -> str:
    """`customerIds`, `customer_id` and `Customer-ID` are all `customerid`."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return "".join(_SYNONYMS.get(word) or _singular(word) for word in words)


def _singular(word: str) -> str:
    return re.sub(r"(?<=ss|.x|sh|ch)es$|(?<=.[^su])s$", "", re.sub(r"(?<=..)ies$", "y", word))


def _subject(path: str) -> str:
    """What a path is about: `customer` for /v1/customers/{id} and for /customers/search.json."""
    segments = [
        _plain(part.partition(".")[0]) for part in path.partition("?")[0].split("/") if "{" not in part
    ]
    return next((s for s in reversed(segments) if s and s not in _PACKING), "")


def names_wanted(tool: Tool, argument: str) -> list[str]:
    """The names under which a value would suit this argument, the surest first."""
    name, path = _plain(argument), tool.operation.path if tool.operation else ""
    if name in _PACKING:
        return []
    if name in _GENERIC:
        return [_subject(path.partition(f"{{{argument}}}")[0]) + name]
    if stem := re.fullmatch(r"(.{3,})(code|name)", name):
        return [name, stem[1]]
    return [name, f"{name}code", f"{name}id", f"{name}name"]


def offers_in(tool: Tool, sample: Sample, faked: list[str], *, items: int) -> Iterator[Offer]:
    """From so many items of each list. A fake is never offered: no API would know it."""
    subject = _subject(tool.operation.path if tool.operation else "")
    for pointer, owner, field, value in _leaves(sample.result, "", subject, "", items):
        text = str(value)
        is_whole = 0 < len(text) <= _LONGEST_VALUE and CUT not in text and HIDDEN not in text
        # An address is never passed on: the API might fetch it.
        if is_whole and text not in faked and "://" not in text:
            names = [owner + field] if field in _GENERIC else [field, owner + field]
            yield from (Offer(name, pointer, value) for name in dict.fromkeys(names) if name)


def _leaves(
    value: Json, pointer: str, owner: str, field: str, items: int
) -> Iterator[tuple[str, str, str, Json]]:
    if isinstance(value, list):
        for index, item in enumerate(value[:items]):
            yield from _leaves(item, f"{pointer}/{index}", owner, field, items)
    elif isinstance(value, dict):
        # Plain fields come first: they are the record's own.
        for key, item in sorted(value.items(), key=lambda pair: isinstance(pair[1], dict | list)):
            name = _plain(key)
            if key != CUT and (name not in _PACKING or isinstance(item, dict | list)):
                inner = "" if name in _PACKING else name
                yield from _leaves(item, pointer_to(pointer, key), field or owner, inner, items)
    elif value is not None and not isinstance(value, bool):
        yield pointer, owner, field, value


def best_offers(tool: Tool, arguments: list[str], offers: list[Offer]) -> Iterator[dict[str, Offer]]:
    """Ways to fill some of these arguments from one result, each from one record and those around it."""
    suited = {
        argument: [offer for name in names_wanted(tool, argument) for offer in offers if offer.name == name]
        for argument in arguments
    }
    for anchor in next(filter(None, suited.values()), []):
        chosen: dict[str, Offer] = {}
        for argument, candidates in suited.items():
            taken = [offer.pointer for offer in chosen.values()]
            near = (o for o in [anchor, *candidates] if o in candidates and _go_together(o, anchor))
            if offer := next((o for o in near if o.pointer not in taken), None):
                chosen[argument] = offer
        yield chosen


def _go_together(one: Offer, other: Offer) -> bool:
    shorter, longer = sorted((f"{one.record}/", f"{other.record}/"), key=len)
    return longer.startswith(shorter)
