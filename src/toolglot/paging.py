"""Whether a result is one page of several, and how to ask for the next."""

import re

from toolglot.canonical import Json, JsonObject
from toolglot.field_names import plain
from toolglot.lenient_json import with_types
from toolglot.tools import Tool

MOST_FURTHER_PAGES = 3
WRAPPED = "/data"  # where a list stands once what its headers say has been put beside it

_PAGE = re.compile(r"page(number|no)?")
_OFFSET = re.compile(r"offset|skip|start(at|number)?")
_CURSOR = re.compile(r"(next|page)?(cursor|token)|(starting)?after|continuation(token)?|marker")
_SIZE = re.compile(r"limit|perpage|pagesize|max(result|item)")
_NEXT = re.compile(r"next(page)?(cursor|token|url|link|offset)?|hasmore|hasnext(page)?")
_TOTAL = re.compile(r"total(count|item|result|entry|record|hit|page)?|count")


def is_paging(name: str) -> bool:
    """Of an argument or a field."""
    return any(kind.fullmatch(plain(name)) for kind in (_PAGE, _OFFSET, _CURSOR, _SIZE, _NEXT, _TOTAL))


def with_paging(result: Json, paging: JsonObject) -> Json:
    """A model sees no headers, so what they say of further pages goes into the result."""
    if not paging:
        return result
    return paging | result if isinstance(result, dict) else {WRAPPED[1:]: result, **paging}


def _envelope(result: Json) -> JsonObject:
    """The plain fields around a result's list, by their plain names."""
    if not isinstance(result, dict) or not any(isinstance(item, list) for item in result.values()):
        return {}
    parts = [result, *(item for item in result.values() if isinstance(item, dict))]
    return {plain(k): v for part in parts for k, v in part.items() if not isinstance(v, dict | list)}


def _length(result: JsonObject) -> int:
    return max(len(item) for item in result.values() if isinstance(item, list))


def has_more(result: Json) -> bool:
    fields = _envelope(result)
    if signs := [value for name, value in fields.items() if _NEXT.fullmatch(name)]:
        return any(signs)
    totals = [v for name, v in fields.items() if _TOTAL.fullmatch(name) and "page" not in name]
    return any(isinstance(total, int) and total > _length(result) > 0 for total in totals)


def next_page(tool: Tool, arguments: JsonObject, result: Json) -> JsonObject | None:
    """The arguments that fetch the page after this result, where there is one."""
    if not has_more(result):
        return None
    signs = (value for name, value in _envelope(result).items() if _NEXT.fullmatch(name))
    cursor = next((sign for sign in signs if isinstance(sign, str) and sign and "://" not in sign), None)
    for name in tool.parameters.get("properties", ()):
        given = str(arguments.get(name, ""))
        if cursor and _CURSOR.fullmatch(plain(name)):
            return arguments | {name: cursor}
        if _PAGE.fullmatch(plain(name)):
            return with_types(tool.parameters, arguments | {name: int(given) + 1 if given.isdecimal() else 2})
        if _OFFSET.fullmatch(plain(name)):
            offset = _length(result) + (int(given) if given.isdecimal() else 0)
            return with_types(tool.parameters, arguments | {name: offset})
    return None
