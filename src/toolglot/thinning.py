"""Making a long result fit, without losing its answer. Fields go, every item stays, and no mark is left."""

import bisect
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from enum import IntEnum, auto
from typing import TypeAlias

from toolglot.canonical import Json, to_json
from toolglot.field_names import FIELD_NAME, IDENTIFIERS, LABELS, PACKING, last_word, name_words, plain
from toolglot.paging import is_paging
from toolglot.records import Reason, Rejected

# A field in all the items of a list: the keys that lead to it, with None for each list on the way.
Column: TypeAlias = tuple[str | None, ...]

_LEAST_MAP = 8  # so many keys that are data make an object a list of sorts
_ADDRESSES = ["number", "key", "uid", "id", "sha"]
_LINK = re.compile(r"[a-z][a-z+]*://\S+|\S+@\S+:\S+\.git")


class _Worth(IntEnum):
    """The least goes first."""

    LINK_OR_EMPTY = auto()
    DETAIL = auto()  # of another record, such as the author's avatar
    CONSTANT = auto()
    FLAG = auto()
    ORDINARY = auto()
    MENTIONED = auto()
    IDENTITY = auto()


def thinned(result: Json, max_chars: int, needed: Collection[str] = (), request: str = "") -> Json:
    """Raises Rejected if the `needed` fields, such as `author.name`, do not fit. Those that `request` names go late."""
    if len(to_json(result)) <= max_chars:
        return result
    table = _Table(result, needed)
    worths = table.dispensable(set(name_words(request)))
    order = list(worths)

    def fits(count: int) -> bool:
        return len(to_json(table.without(set(order[:count])))) <= max_chars

    if not fits(len(order)):
        least = len(to_json(table.without(set(order))))
        detail = f"its answer takes {least} characters, and answer.max_result_chars is {max_chars}"
        raise Rejected(Reason.RESULT_TOO_LONG, detail)
    # Clutter goes as a whole, since half of it is of no use to anyone.
    clutter = sum(worth <= _Worth.DETAIL for worth in worths.values())
    return table.without(set(order[: bisect.bisect_left(range(len(order)), True, clutter, key=fits)]))


def excerpt(
    result: Json, max_chars: int, needed: Collection[str] = (), *, most_items: int | None = None
) -> tuple[Json, bool]:
    """For prompts and pages, never for a row. Also says whether items or text had to be cut."""
    lists = [result, *(result.values() if isinstance(result, dict) else ())]
    is_long = most_items and any(isinstance(items, list) and len(items) > most_items for items in lists)
    for most in (6, 3, 1) if is_long else (None, 12, 6, 3, 1):
        try:
            return thinned(_clipped(result, most) if most else result, max_chars, needed), bool(most)
        except Rejected:
            continue
    return to_json(result)[: max_chars // 2], True


def _clipped(value: Json, most: int) -> Json:
    if isinstance(value, dict):
        return {key: _clipped(item, most) for key, item in list(value.items())[: 10 * most]}
    if isinstance(value, list):
        return [_clipped(item, most) for item in value[:most]]
    return value[: 60 * most] if isinstance(value, str) else value


class _Table:
    def __init__(self, result: Json, needed: Collection[str]) -> None:
        self._result = result
        self._needed = {path for path in map(_path_in, needed) if path}
        self._values: defaultdict[Column, list[Json]] = defaultdict(list)
        self._gather(result, ())
        self._members: defaultdict[Column, list[Column]] = defaultdict(list)  # of each object
        for column in self._values:
            self._members[column[:-1]].append(column)

    def _parts(self, value: Json) -> Iterator[tuple[str | None, str | int, Json]]:
        """The step into each part's column, its key, and the part."""
        if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
            yield from ((None, at, item) for at, item in enumerate(value))
        elif isinstance(value, dict):
            is_map = len(value) >= _LEAST_MAP and not any(
                FIELD_NAME.fullmatch(key) or any(plain(key) in path for path in self._needed) for key in value
            )
            yield from ((None if is_map else key, key, item) for key, item in value.items())

    def _gather(self, value: Json, column: Column) -> None:
        parts = list(self._parts(value))
        for step, _, item in parts:
            self._gather(item, (*column, step))
        if not parts:
            self._values[column].append(value)

    def without(self, dropped: set[Column]) -> Json:
        kept = self._values.keys() - dropped
        ways = {column[:length] for column in kept for length in range(len(column) + 1)}

        def rebuilt(value: Json, column: Column) -> Json:
            if not (parts := list(self._parts(value))):
                return value
            # A null stays wherever other items keep the object in its place, or it would look like a cut.
            left = {
                key: rebuilt(item, (*column, step))
                for step, key, item in parts
                if step is None or (*column, step) in ways
            }
            return list(left.values()) if isinstance(value, list) else left

        return rebuilt(self._result, ())

    def dispensable(self, mentioned: set[str]) -> dict[Column, _Worth]:
        """The columns that may go, in the order in which they should."""
        needed = {column for path in self._needed for column in self._matching(path)}
        records: defaultdict[Column, list[Column]] = defaultdict(list)
        for column in self._values:
            records[_record_of(column)].append(column)
        identity = {column for columns in records.values() for column in self._identity(columns)}
        # The longest list is what the result is about. Its items stay, with something to tell them apart.
        main = max(records.values(), key=lambda columns: sum(map(self._cost, columns)))
        is_labelled = not all(last_word(_name(column)) in _ADDRESSES for column in needed & set(main))
        kept = needed | (set() if is_labelled else {self._identity(main)[0]})
        kept |= {column for column in records[()] if len(records) > 1 and is_paging(_name(column))}
        worths = {
            column: _Worth.IDENTITY if column in identity else self._worth(column, mentioned)
            for column in self._values
            if column not in kept
        }
        return dict(sorted(worths.items(), key=lambda pair: (pair[1], -self._cost(pair[0]))))

    def _cost(self, column: Column) -> int:
        return len(to_json(self._values[column])) + len(_name(column)) * len(self._values[column])

    def _worth(self, column: Column, mentioned: set[str]) -> _Worth:
        values = self._values[column]
        said = [value for value in values if value not in (None, "", [], {})]
        if said and all(isinstance(value, str) and _LINK.fullmatch(value) for value in said):
            return _Worth.LINK_OR_EMPTY
        if all(mentioned.issuperset(name_words(key)) for key in _keys(column)):
            return _Worth.MENTIONED
        if not said:
            return _Worth.LINK_OR_EMPTY
        if self._is_detail(column):
            return _Worth.DETAIL
        if len(values) > 2 and all(value == values[0] for value in values):
            return _Worth.CONSTANT
        return _Worth.FLAG if all(isinstance(value, bool) for value in said) else _Worth.ORDINARY

    def _is_detail(self, column: Column) -> bool:
        """Whether it lies in a record that this one refers to, and is not that record's label."""
        for length in range(len(_record_of(column)) + 1, len(column)):
            inner = self._members.get(column[:length], [])
            if _keys(column[:length]) and any(plain(_name(member)) in IDENTIFIERS for member in inner):
                label = _first_named(inner, LABELS) or _first_named(inner, IDENTIFIERS)
                return column != label
        return False

    def _identity(self, columns: list[Column]) -> list[Column]:
        """A record's label, and what addresses it."""
        own = [column for column in columns if len(_keys(column)) <= 1]
        near = [column for column in columns if len(_keys(column)) == 2 and not self._is_detail(column)]
        label = _first_named(own, LABELS) or _first_named(near, ["title", "message"])
        address = _first_named(own, _ADDRESSES) or next(
            (column for column in own if last_word(_name(column)) in IDENTIFIERS), None
        )
        return [column for column in (label, address) if column] or columns[:1]

    def _matching(self, path: tuple[str, ...]) -> list[Column]:
        """The shallowest fields of this name. One that is another record stands for its label."""
        found = []
        for column in self._values:
            names = [plain(key) for key in column if key and plain(key) not in PACKING - set(path)]
            ends = (
                end for end in range(len(path), len(names) + 1) if tuple(names[end - len(path) : end]) == path
            )
            if (end := next(ends, None)) and (end == len(names) or not self._is_detail(column)):
                found.append((end, column))
        least = min((end for end, _ in found), default=0)
        return [column for end, column in found if end == least]


def _path_in(name: str) -> tuple[str, ...]:
    """`data[0].user.login` and `/0/user/login` are both (user, login)."""
    *outer, last = [
        plain(part) for part in re.split(r"[./\[\]*$]+", name) if part and not part.isdecimal()
    ] or [""]
    return (*(key for key in outer if key not in PACKING), last) if last else ()


def _record_of(column: Column) -> Column:
    """The list whose items the column belongs to. Empty outside every list."""
    return column[: column.index(None) + 1] if None in column else ()


def _keys(column: Column) -> list[str]:
    """The way to it from its record."""
    *outer, last = column[len(_record_of(column)) :] or (None,)
    return [key for key in outer if key and plain(key) not in PACKING] + ([last] if last else [])


def _name(column: Column) -> str:
    return (column[-1] if column else None) or ""


def _first_named(columns: list[Column], names: list[str]) -> Column | None:
    by_name = {plain(_name(column)): column for column in reversed(columns)}
    return next((by_name[name] for name in names if name in by_name), None)
