"""Ways in which one tool's records could give another its arguments. Names only rank them: a call decides."""

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from toolglot.canonical import Json, JsonObject, canonical_json, stable_number
from toolglot.field_names import (
    GENERIC,
    IDENTIFIERS,
    PACKING,
    last_word,
    meaning_of,
    name_words,
    names_a_record,
    naming_arguments,
    path_of,
    plain,
    subject_of,
)
from toolglot.lenient_json import mappings, type_of, with_types
from toolglot.probing.argument_sets import (
    documented_sets,
    documented_value,
    placeholder,
    properties_of,
    required_by,
)
from toolglot.probing.record_lists import RecordList
from toolglot.records import Record
from toolglot.tools import Link, Tool

SURE, LIKELY = 2, 1.5  # the least scores of a feed that names speak for, and of one that they hint at
_CARRIED, _SAME_NAME, _DERIVED_NAME, _SAME_KIND, _KEPT, _LIKE_NAME, _ANY_IDENTIFIER = (
    3.6,
    3.2,
    3,
    2.9,
    2.3,
    1.6,
    1.2,
)
_CLOSE_SECOND = 0.25
_MOST_WAYS, _MOST_INPUTS, _MOST_IN_POOL = 3, 4, 100


class Feed(Record):
    """How a producer's record becomes a consumer's arguments."""

    items: str | None  # names one of the producer's record lists
    fields: dict[str, str]  # argument -> a JSON Pointer into the record
    carried: dict[str, str]  # argument -> the producer's argument that gives it: the record's scope
    arguments: JsonObject  # the others
    score: float
    is_sensible: bool | None = None  # as a link, once that has been decided

    def sets(self, tool: Tool, records: RecordList) -> Iterator[tuple[JsonObject, JsonObject]]:
        """The consumer's arguments for each record that has the values, and that record."""
        for scope, values in records.rows:
            record = dict(zip(records.fields, values, strict=True))
            given = {name: scope.get(own) for name, own in self.carried.items()}
            given |= {name: record.get(pointer) for name, pointer in self.fields.items()}
            if None not in given.values():
                given |= self.arguments
                # Specs often declare an id as text and return it as a number, or the other way round.
                ordered = {name: given[name] for name in properties_of(tool.parameters) if name in given}
                yield with_types(tool.parameters, ordered), record


class _Field(NamedTuple):
    pointer: str
    owner: str  # the kind of record that it describes: `user` for /user/login
    name: str
    depth: int  # 0 for the record's own fields
    type: str


@dataclass(frozen=True)
class Producer:
    tool: Tool
    id: str
    records: RecordList

    @cached_property
    def place(self) -> int:
        """On a ring of hashes, where a consumer looks at those that follow it."""
        return stable_number(self.tool.name)

    @cached_property
    def scope(self) -> dict[str, str]:
        """Its arguments, by their meaning."""
        return {meaning_of(self.tool, name): name for scope, _ in self.records.rows for name in scope}

    @cached_property
    def fields(self) -> list[_Field]:
        """Those that tell something new: an echo of the call's own arguments needs no call to learn."""
        fields = []
        for at, pointer in enumerate(self.records.fields):
            *outer, name = (
                [self.records.kind, *map(plain, pointer.split("/")[1:])]
                if pointer
                else ["", self.records.kind]
            )
            owners = [key for key in outer[1:] if key not in PACKING]
            for scope, values in self.records.rows:
                if values[at] is not None and _spelling(values[at]) not in map(_spelling, scope.values()):
                    fields.append(
                        _Field(pointer, (outer[:1] + owners)[-1], name, len(owners), type_of(values[at]))
                    )
                    break
        return fields

    @property
    def keys(self) -> set[str]:
        """Under which consumers look for it."""
        names = {name for f in self.fields for name in (f.name, f.owner + f.name, f"kind {f.owner[:3]}")}
        return names | {f"scope {name}" for name in self.scope} | {_route(path_of(self.tool)), "any"}


class Lead(NamedTuple):
    producer: Producer
    feed: Feed

    def sets(self, tool: Tool) -> list[tuple[JsonObject, JsonObject]]:
        """First the records that can show a wrong field up: where `id` and `number` are equal, both work."""
        pairs = {canonical_json(pair[0]): pair for pair in self.feed.sets(tool, self.producer.records)}

        def is_ambiguous(pair: tuple[JsonObject, JsonObject]) -> bool:
            own = [value for pointer, value in pair[1].items() if plain(pointer) in ("id", "number")]
            return any(own.count(pair[1][pointer]) > 1 for pointer in self.feed.fields.values())

        return sorted(pairs.values(), key=is_ambiguous)

    def is_contradicted(self, record: JsonObject, result: Json) -> bool:
        """Whether a call for one record has brought another."""
        own = [p for p in self.feed.fields.values() if p.count("/") == 1 and last_word(p) in ("id", "number")]
        found = result if isinstance(result, dict) else {}
        if sum(pointer[1:] in found for pointer in record) <= len(record) / 3:
            return False  # it is a thing of another kind
        return any(
            _spelling(found.get(pointer[1:], record[pointer])) != _spelling(record[pointer])
            for pointer in own
        )

    def link_to(self, consumer: Tool) -> Link | None:
        feed = self.feed
        if not (feed.fields and (feed.is_sensible or (feed.is_sensible is None and feed.score >= SURE))):
            return None
        first = "" if feed.items is None else f"{feed.items}/0"
        pointers = {name: first + pointer for name, pointer in feed.fields.items()}
        return Link(
            consumer=consumer.name,
            pointers=pointers,
            arguments=feed.arguments,
            items=feed.items,
            carried=feed.carried,
        )


def pool_of(tool: Tool, known: list[Lead]) -> list[JsonObject]:
    """Arguments that name real records, from the best of the feeds that worked."""
    naming = set(naming_arguments(tool))
    own = [
        lead
        for lead in known
        if lead.producer.tool.app == tool.app
        and (naming & {*lead.feed.fields, *lead.feed.carried} or not documented_sets(tool)[0])
    ]
    best = max((lead.feed.score for lead in own if lead.feed.fields), default=0)
    sets = {
        stable_number(arguments): arguments
        for producer, feed in own
        if (feed.score > best - _CLOSE_SECOND or not feed.fields) and required_by(tool)
        for arguments, _ in feed.sets(tool, producer.records)
    }
    return [sets[place] for place in sorted(sets)[:_MOST_IN_POOL]]


class Producers:
    """Each consumer looks at a few producers for each name. So the work does not grow with the square of the tools."""

    def __init__(self, producers: Iterable[Producer]) -> None:
        self._rings: defaultdict[tuple[str | None, str], list[Producer]] = defaultdict(list)
        for producer in sorted(producers, key=lambda producer: producer.place):
            for key in producer.keys:
                self._rings[producer.tool.app, key].append(producer)
                self._rings[None, key].append(producer)

    def near(self, tool: Tool, app: str | None, most: int) -> list[Producer]:
        """From this app, or else from any by name alone."""
        keys = [name for argument in _inputs(tool) for name in _names_wanted(tool, argument)]
        if app:
            keys += [_route(path_of(tool).partition(f"/{{{name}}}")[0]) for name in _inputs(tool)]
            keys += [f"kind {kind[:3]}" for name in _inputs(tool) for kind in _kinds(tool, name)]
            keys += [plain(name) for name in _leaf_names(placeholder(tool.parameters))]
            keys += [f"scope {meaning_of(tool, name)}" for name in _inputs(tool)] + ["any"]
        place, found = stable_number(tool.name), {}
        for ring in filter(None, (self._rings.get((app, key)) for key in keys)):
            start = bisect.bisect(ring, place, key=lambda producer: producer.place)
            for producer in (ring[(start + step) % len(ring)] for step in range(min(most, len(ring)))):
                if producer.tool.name != tool.name:
                    found[producer.id, producer.records.items] = producer
        return list(found.values())


def leads(tool: Tool, producers: Iterable[Producer], known: JsonObject) -> list[Lead]:
    """The best first. `known` has values for the arguments that a record may lack."""
    found = [Lead(producer, feed) for producer in producers for feed in _feeds(tool, producer, known)]
    return sorted(found, key=lambda lead: (-round(lead.feed.score, 2), lead.producer.records.items is None))


def with_real_ids(value: Json, producers: list[Producer], name: str = "") -> Json:
    """Placeholders, with a real record's value wherever a field of that very name has one."""
    if isinstance(value, dict):
        return {key: with_real_ids(item, producers, key) for key, item in value.items()}
    if isinstance(value, list):
        return [with_real_ids(item, producers, name) for item in value]
    real = (
        values[producer.records.fields.index(field.pointer)]
        for producer in producers
        for field in producer.fields
        if names_a_record(name) and plain(name) in (field.name, field.owner + field.name)
        for _, values in producer.records.rows
    )
    return next((one for one in real if type(one) is type(value)), value)


def _feeds(tool: Tool, producer: Producer, known: JsonObject) -> list[Feed]:
    inputs, required = _inputs(tool), required_by(tool)
    schemas, naming, path = properties_of(tool.parameters), naming_arguments(tool), path_of(tool)
    choices: list[list[tuple[float, str, str]]] = []
    for name in inputs:
        ways = sorted(_ways(tool, name, producer), reverse=True)[:_MOST_WAYS]
        # A write may join two records of which no list has both, such as a member and a book.
        is_free = name not in naming or (tool.effect == "write" and f"{{{name}}}" not in path)
        if name not in required or (name in known and (is_free or documented_value(schemas[name]))):
            ways.append((_KEPT, "kept", ""))
        choices.append(ways)
    feeds = []
    for chosen in (
        itertools.product(*choices)
        if len(inputs) <= _MOST_INPUTS
        else [[ways[0] for ways in choices if ways]]
    ):
        given = dict(zip(inputs, chosen, strict=False))
        fields, carried = (
            {n: at for n, (_, how, at) in given.items() if how == way} for way in ("field", "scope")
        )
        filled = fields | carried
        # In a nested path, a record is known only together with all that it lies in.
        deepest = max((path.find(f"{{{name}}}") for name in filled), default=-1)
        is_astray = any(0 <= path.find(f"{{{name}}}") < deepest for name in inputs if name not in filled)
        if (
            filled
            and len(given) == len(inputs)
            and len(set(fields.values())) == len(fields)
            and not is_astray
        ):
            scores = [score for score, *_ in chosen]
            score = min(scores) + sum(scores) / len(scores) / 10 if fields else SURE
            rest = {name: value for name, value in known.items() if name not in filled}
            feeds.append(
                Feed(
                    items=producer.records.items, fields=fields, carried=carried, arguments=rest, score=score
                )
            )
    return sorted(feeds, key=lambda feed: -feed.score)[: _MOST_WAYS + 1]


def _ways(tool: Tool, argument: str, producer: Producer) -> Iterator[tuple[float, str, str]]:
    """Where this argument could come from: a score, `scope` or `field`, and the name or pointer there."""
    if not (wanted := _names_wanted(tool, argument)):
        return
    if own := producer.scope.get(wanted[0]):
        yield _CARRIED, "scope", own
    name, kinds = plain(argument), _kinds(tool, argument)
    is_same_app = producer.tool.app == tool.app
    is_parent = f"{{{argument}}}" in path_of(tool) and _route(
        path_of(tool).partition(f"/{{{argument}}}")[0]
    ) == _route(path_of(producer.tool))
    declared = properties_of(tool.parameters)[argument].get("type")
    for field in producer.fields:
        is_akin = any(_are_akin(field.owner, kind) for kind in kinds) or (is_parent and not field.depth)
        is_identifier = field.name in IDENTIFIERS
        rank = IDENTIFIERS.index(field.name) / 100 if is_identifier and not name.endswith(field.name) else 0
        if wanted[0] == field.owner + field.name or (wanted[0] == field.name and name not in GENERIC):
            score = _SAME_NAME
        elif field.name in wanted[1:]:
            score = _DERIVED_NAME
        elif is_akin and is_identifier and (is_same_app or field.owner + field.name in wanted):
            score = _SAME_KIND - rank
        elif is_same_app and field.name and (name.endswith(field.name) or field.name.endswith(name)):
            score = _LIKE_NAME
        elif is_same_app and is_identifier and not field.depth and argument in naming_arguments(tool):
            score = _ANY_IDENTIFIER - rank
        else:
            continue
        is_other_type = declared in ("string", "integer", "number") and (declared == "string") != (
            field.type == "string"
        )
        yield score + 0.2 * is_akin - 0.1 * field.depth - 0.3 * is_other_type, "field", field.pointer


def _leaf_names(value: Json) -> Iterator[str]:
    for part in mappings(value):
        yield from filter(names_a_record, part)
        yield from (name for item in part.values() for name in _leaf_names(item))


def _inputs(tool: Tool) -> list[str]:
    properties = properties_of(tool.parameters)
    return [name for name in required_by(tool) if name in properties] or list(properties)


def _names_wanted(tool: Tool, argument: str) -> list[str]:
    """The names of the fields that would suit this argument, the surest first."""
    name = plain(argument)
    if name in PACKING:
        return []
    if name in GENERIC:
        return [meaning_of(tool, argument)]
    if stem := re.fullmatch(r"(.{3,})(code|name)", name):
        return [name, stem[1]]
    return [name, f"{name}code", f"{name}id", f"{name}name"]


def _kinds(tool: Tool, argument: str) -> list[str]:
    """The kinds of record that this argument may name: by its own name, and by the path just before it."""
    stem = "".join(word for word in name_words(argument) if word not in IDENTIFIERS)
    if tool.executor == "mcp":
        return [kind for kind in (stem or subject_of(tool),) if kind]
    is_first = f"{{{argument}}}" in path_of(tool) and f"}}/{{{argument}}}" not in path_of(tool)
    is_alone = f"{{{argument}}}/{{" not in path_of(tool)
    return [kind for kind in (stem, subject_of(tool, argument) if is_first and is_alone else "") if kind]


def _are_akin(one: str, other: str) -> bool:
    """As `repo` and `repository`."""
    return min(len(one), len(other)) >= 3 and (one.startswith(other) or other.startswith(one))


def _route(path: str) -> str:
    return re.sub(r"{[^}]*}", "{}", path)


def _spelling(value: Json) -> str:
    return str(value).casefold().removesuffix(".0")
