"""What the names of fields, arguments and paths say about records."""

import re
from functools import lru_cache
from itertools import takewhile

from toolglot.canonical import Json
from toolglot.tools import Tool

# What a record is addressed by, and what people know it by. The likeliest first.
IDENTIFIERS = ["login", "username", "slug", "key", "code", "name", "uid", "number", "id", "sha", "hash"]
IDENTIFIERS += ["path", "sku", "email", "title"]
LABELS = ["title", "subject", "login", "username", "name", "fullname", "displayname", "label", "filename"]
LABELS += ["message", "summary", "text", "body"]
# These mean something only together with the thing that they belong to.
GENERIC = {"id", "uid", "name", "code", "key", "slug", "number", "type", "value", "title", "text", "status"}
# These say how a response is packed, and not what it is about.
PACKING = {"data", "result", "item", "record", "row", "hit", "response", "list", "entry", "attribute", "node"}
PACKING |= {"page", "limit", "offset", "count", "total", "size", "format", "sort", "cursor", "version", "ok"}
PACKING |= {"get", "search", "find", "all", "api", "json", "lookup", "latest", "random"}

_SYNONYMS = {"lat": "latitude", "lon": "longitude", "lng": "longitude", "tz": "timezone"}
_SYNONYMS |= {"uuid": "id", "index": "number", "num": "number"}
_NAMES_A_RECORD = {"id", "uid", "key", "slug", "sku", "sha", "login", "username", "email"}
# Keys such as 2024-01-01, EUR or Europe/Paris are data, and not the names of fields.
FIELD_NAME = re.compile(r"(?![A-Z_]{2,3}$)(?!.*\d{3})[^\W\d][\w-]*|[@$#]\w+")


@lru_cache(maxsize=65_536)
def name_words(name: str) -> tuple[str, ...]:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return tuple(_SYNONYMS.get(word) or _singular(word) for word in words)


def _singular(word: str) -> str:
    return re.sub(r"(?<=ss|.x|sh|ch)es$|(?<=.[^su])s$", "", re.sub(r"(?<=..)ies$", "y", word))


def plain(name: str) -> str:
    """`customerIds`, `customer_id` and `Customer-ID` are all `customerid`."""
    return "".join(name_words(name))


def last_word(name: str) -> str:
    return "".join(name_words(name)[-1:])


def path_of(tool: Tool) -> str:
    return (
        tool.operation.path.partition("?")[0].rstrip("/")
        if tool.operation and tool.executor == "http"
        else ""
    )


def subject_of(tool: Tool, argument: str | None = None) -> str:
    """What the tool is about, or its path up to this argument: `customer` for /v1/customers/{id}."""
    path = path_of(tool).partition(f"{{{argument}}}")[0]
    if tool.executor == "mcp":  # as in list_orders_by_customer
        path = "/".join(takewhile(lambda word: word not in ("by", "for", "of"), name_words(tool.name)))
    segments = [plain(part.partition(".")[0]) for part in path.split("/") if "{" not in part]
    telling = [s for s in segments if s and s not in GENERIC and s.removeprefix("by") not in IDENTIFIERS]
    # What packs a result elsewhere may be the subject here, as in /wiki/pages.
    return next((s for s in reversed(telling) if s not in PACKING or s in ("page", "item", "version")), "")


def meaning_of(tool: Tool, argument: str) -> str:
    """A name that is the same wherever an argument means the same: `teamid` for the id in /teams/{id}."""
    name = plain(argument)
    return subject_of(tool, argument) + name if name in GENERIC else name


def names_a_record(name: str) -> bool:
    return last_word(name) in _NAMES_A_RECORD


def record_ids(value: Json, name: str = "") -> set[str]:
    """The values anywhere in a result or in arguments that name a record."""
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in record_ids(item, key)}
    if isinstance(value, list):
        return {found for item in value for found in record_ids(item, name)}
    return {str(value)} if value not in (None, "") and names_a_record(name) else set()


def naming_arguments(tool: Tool) -> list[str]:
    """The required arguments that name a record, as against those that describe a wish."""
    return [
        name
        for name in tool.parameters.get("required", ())
        if (f"{{{name}}}" in path_of(tool) or names_a_record(name))
        and "enum" not in tool.parameters.get("properties", {}).get(name, {})
    ]
