"""What is known of each tool across nights."""

import itertools
import json
import statistics
import time
from collections.abc import Callable
from datetime import UTC, datetime

from sqlalchemy import Column, Double, Engine, String, Table, Text, delete, select

from toolglot.canonical import JsonObject, digest, to_json
from toolglot.probing.feeds import Feed, Lead, Producer, pool_of
from toolglot.probing.record_lists import RecordList
from toolglot.probing.structures import Structure
from toolglot.recipes.apis import Probing
from toolglot.records import Record
from toolglot.storage.database import metadata, open_store, upsert
from toolglot.tools import Link, Probe, Sample, Tool, Verdict

FORMAT_VERSION = 1
SAMPLE_CHARS = 1500
_KEPT_ROUNDS = 30
_KEPT_SECONDS = 365 * 86_400
_KEYS_PER_QUERY = 500

_entries = Table(
    "probe_history",
    metadata,
    Column("key", String(32), primary_key=True),
    Column("source", Text, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("value", Text, nullable=False),
)


class SampleSet(Record):
    """A tool's samples and what rests on them. It is replaced as a whole or not at all."""

    number: int
    definition: str
    made_at: float
    wave: int  # of probing, in which the samples were found
    improvised: bool  # made with placeholders, for want of a writer
    is_empty: bool = False  # no call found anything
    samples: list[Sample]
    shape: Structure
    records: list[RecordList] | None = None  # None in a set from before records were kept
    feeds: dict[str, Feed | None] = {}  # by the producer's id; None for one that was tried in vain

    def producer_id(self, tool: Tool) -> str:
        return digest(tool.name, self.definition)

    def producers(self, tool: Tool) -> list[Producer]:
        return [Producer(tool, self.producer_id(tool), records) for records in self.records or ()]


class HistoryEntry(Record):
    probe: Probe  # the last one, without its samples and links
    recording: SampleSet | None = None
    latencies: list[float | None] = []  # of the last rounds; None for one that failed
    good_times: list[float] = []
    failures: int = 0  # in a row
    tried: str = (
        ""  # for a write that did not work: names what was known, so that it is not tried every night
    )
    refusal: str = ""  # names an answer that a control call has shown to be an error, so that one is enough

    def after_round(self, latency: float | None, now: float, settings: Probing) -> "HistoryEntry":
        failures = self.failures + 1 if latency is None else 0
        good_times = self.good_times if latency is None else _thinned([*self.good_times, now], settings)
        if failures >= settings.retire_after:
            good_times = []
        latencies = [*self.latencies, latency][-_KEPT_ROUNDS:]
        return self.updated(latencies=latencies, good_times=good_times, failures=failures)

    def standing(self, settings: Probing) -> JsonObject:
        """The fields of a Probe that follow from the rounds so far."""
        gap = settings.hours_apart * 3600
        counted: list[float] = []
        for moment in self.good_times:
            if not counted or moment - counted[-1] >= gap:
                counted.append(moment)
        lacking = settings.rounds - len(counted)
        due = datetime.fromtimestamp(counted[-1] + lacking * gap, UTC) if counted and lacking > 0 else None
        good = [latency for latency in self.latencies if latency is not None]
        return {
            "usable": lacking <= 0,
            "qualifies_at": due.isoformat(timespec="seconds") if due else None,
            "uptime": len(good) / len(self.latencies) if self.latencies else None,
            "latency_seconds": round(statistics.median(good), 4) if good else None,
        }


def _thinned(times: list[float], settings: Probing) -> list[float]:
    """Drops the round that came soonest after another, so that a busy day does not erase the record."""
    if len(times) <= max(_KEPT_ROUNDS, settings.rounds):
        return times
    closest = min(range(1, len(times)), key=lambda index: times[index] - times[index - 1])
    return times[:closest] + times[closest + 1 :]


class History:
    def __init__(self, engine: Engine, clock: Callable[[], float] = time.time) -> None:
        open_store(engine, _entries, FORMAT_VERSION)
        self.clock = clock
        self._engine = engine
        insert = upsert(engine, _entries)
        changes = {"updated_at": insert.excluded.updated_at, "value": insert.excluded.value}
        self._upsert = insert.on_conflict_do_update(index_elements=["key"], set_=changes)

    def latest(self, tools: list[Tool]) -> list[Probe]:
        """One for each tool, as the last round left it. Changes nothing."""
        return probes_of(tools, self.load(tools))

    def load(self, tools: list[Tool]) -> dict[str, HistoryEntry]:
        """By tool name."""
        names = {_key(tool): tool.name for tool in tools}
        keys, entries = iter(names), {}
        with self._engine.connect() as connection:
            while batch := list(itertools.islice(keys, _KEYS_PER_QUERY)):
                query = select(_entries.c.key, _entries.c.value).where(_entries.c.key.in_(batch))
                for key, value in connection.execute(query):
                    entries[names[key]] = HistoryEntry.model_validate(json.loads(value))
        return entries

    def save(self, tool: Tool, entry: HistoryEntry) -> None:
        row = {"key": _key(tool), "source": tool.source, "updated_at": self.clock()}
        with self._engine.connect() as connection:
            connection.execute(self._upsert, row | {"value": to_json(entry.model_dump())})

    def purge(self, source: str) -> int:
        with self._engine.connect() as connection:
            return connection.execute(delete(_entries).where(_entries.c.source == source)).rowcount

    def forget_unseen(self) -> None:
        with self._engine.connect() as connection:
            connection.execute(delete(_entries).where(_entries.c.updated_at < self.clock() - _KEPT_SECONDS))


def _key(tool: Tool) -> str:
    return digest(tool.source, tool.name, tool.server.host)


def usable_sets(tools: list[Tool], entries: dict[str, HistoryEntry]) -> list[tuple[Tool, SampleSet]]:
    known = [(tool, entries[tool.name]) for tool in tools if tool.name in entries]
    return [(tool, entry.recording) for tool, entry in known if entry.recording and entry.probe.usable]


def known_leads(sample_set: SampleSet, producers: dict[tuple[str, str | None], Producer]) -> list[Lead]:
    """The feeds that worked, as far as their producers are still there."""
    pairs = ((feed and producers.get((name, feed.items)), feed) for name, feed in sample_set.feeds.items())
    return [Lead(producer, feed) for producer, feed in pairs if producer and feed]


def producers_of(usable: list[tuple[Tool, SampleSet]]) -> dict[tuple[str, str | None], Producer]:
    return {(one.id, one.records.items): one for tool, known in usable for one in known.producers(tool)}


def probes_of(tools: list[Tool], entries: dict[str, HistoryEntry]) -> list[Probe]:
    """Each tool's last probe, with its samples, its pool, and its links to the usable tools among these."""
    usable = usable_sets(tools, entries)
    producers = producers_of(usable)
    links: dict[str, list[Link]] = {tool.name: [] for tool in tools}
    pools = {}
    for consumer, sample_set in sorted(usable, key=lambda pair: pair[0].name):
        leads = known_leads(sample_set, producers)
        pools[consumer.name] = pool_of(consumer, leads)
        for lead in leads:
            if link := lead.link_to(consumer):
                links[lead.producer.tool.name].append(link)

    def complete(tool: Tool) -> Probe:
        if (entry := entries.get(tool.name)) is None:
            return Probe(tool=tool.name, verdict=Verdict.NOT_PROBED, evidence="not probed yet")
        if (kept := entry.recording) is None:
            return entry.probe
        return entry.probe.updated(
            samples=kept.samples, recording=kept.number, links=links[tool.name], pool=pools.get(tool.name, [])
        )

    return [complete(tool) for tool in tools]
