"""The records in a tool's results, each with the arguments under which it was found."""

import re
from collections import defaultdict
from collections.abc import Iterator

from toolglot.apis.outcomes import CallOutcome
from toolglot.canonical import Json, JsonObject, canonical_json, pointer_to, stable_number
from toolglot.field_names import IDENTIFIERS, PACKING, last_word, plain, subject_of
from toolglot.paging import is_paging
from toolglot.records import Record
from toolglot.secrets import HIDDEN
from toolglot.tools import Tool

_MOST_LISTS, _MOST_RECORDS, _MOST_FIELDS, _MOST_ITEMS = 4, 60, 48, 1000
_DEEPEST, _LONGEST_VALUE = 3, 100
# An address is never passed on, since the API might fetch it. Times and prose address nothing.
_NO_ARGUMENT = re.compile(rf"://|\n|\d\d:\d\d:\d\d|{re.escape(HIDDEN)}")


class RecordList(Record):
    """Records of one kind, as a table."""

    items: str | None  # the JSON Pointer to the list; None where the result is itself the record
    kind: str
    fields: list[str]  # JSON Pointers into a record
    rows: list[tuple[JsonObject, list[Json]]]  # the call's arguments, and a value or None for each field


def record_lists(tool: Tool, calls: list[tuple[JsonObject, CallOutcome]]) -> list[RecordList]:
    found: defaultdict[tuple[str | None, str], list[tuple[JsonObject, JsonObject]]] = defaultdict(list)
    for arguments, outcome in calls:
        scope = {name: value for name, value in arguments.items() if not is_paging(name)}
        kind = subject_of(tool)
        root = [(None, kind, [outcome.result])] if not isinstance(outcome.result, list) else []
        for items, own_kind, records in (*root, *_lists_in(outcome.result, "", kind)):
            for record in records[:_MOST_ITEMS]:
                # No API would know a fake.
                values = {
                    at: value for at, value in _values_in(record, "") if str(value) not in outcome.faked
                }
                found[items, own_kind].append((scope, values))
    largest = sorted(found, key=lambda place: (place[0] is not None, -len(found[place])))[:_MOST_LISTS]
    return [_tabled(*place, found[place]) for place in largest]


def _tabled(items: str | None, kind: str, records: list[tuple[JsonObject, JsonObject]]) -> RecordList:
    fields = list(dict.fromkeys(field for _, values in records for field in values))
    fields.sort(key=lambda field: (last_word(field) not in IDENTIFIERS, field.count("/")))
    fields = fields[:_MOST_FIELDS]
    # Those with the least hashes stay, so that a new record at the API displaces at most one.
    rows = {
        stable_number(canonical_json(scope), [values.get(field) for field in fields[:1]]): (scope, values)
        for scope, values in records
    }
    kept = [rows[place] for place in sorted(rows)[:_MOST_RECORDS]]
    return RecordList(
        items=items,
        kind=kind,
        fields=fields,
        rows=[(scope, [values.get(field) for field in fields]) for scope, values in kept],
    )


def _lists_in(value: Json, pointer: str, kind: str) -> Iterator[tuple[str, str, list[Json]]]:
    if isinstance(value, list):
        yield pointer, kind, value
    elif isinstance(value, dict) and pointer.count("/") < _DEEPEST:
        for key, item in value.items():
            yield from _lists_in(
                item, pointer_to(pointer, key), kind if plain(key) in PACKING else plain(key)
            )


def _values_in(value: Json, pointer: str) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict):
        for key, item in value.items() if pointer.count("/") < _DEEPEST else ():
            if isinstance(item, dict) or not (plain(key) in PACKING or last_word(key) == "count"):
                yield from _values_in(item, pointer_to(pointer, key))
    elif isinstance(value, str):
        if 0 < len(value) <= _LONGEST_VALUE and not _NO_ARGUMENT.search(value):
            yield pointer, value
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield pointer, value
