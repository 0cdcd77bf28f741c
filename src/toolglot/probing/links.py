"""Finding more tools whose records feed a tool, confirming each by a call, and having the links vetted.

Each consumer looks for a few producers, and keeps those that it has. So a new tool changes few others.
"""

from pydantic import BaseModel

from toolglot.apis.executors import Executors
from toolglot.arguments import fault_in
from toolglot.canonical import JsonObject
from toolglot.concurrency import map_concurrently
from toolglot.field_names import naming_arguments
from toolglot.models.model import Model
from toolglot.probing.argument_sets import required_by
from toolglot.probing.feeds import LIKELY, Feed, Lead, Producers, leads
from toolglot.probing.history import (
    SAMPLE_CHARS,
    History,
    HistoryEntry,
    SampleSet,
    known_leads,
    producers_of,
    usable_sets,
)
from toolglot.probing.structures import Structure
from toolglot.records import Rejected
from toolglot.thinning import excerpt
from toolglot.tools import Sample, Tool, Verdict, sources_of

_MOST_FEEDS, _MOST_TRIALS, _RECORDS_TRIED = 3, 6, 2
_OWN_NEIGHBOURS, _OTHER_NEIGHBOURS = 8, 4


class _Vetted(BaseModel):
    keep: list[int]


async def confirm_links(
    tools: list[Tool],
    entries: dict[str, HistoryEntry],
    executors: Executors,
    history: History,
    vetter: Model | None,
) -> None:
    """Adds to the feeds in `entries` and in the history."""
    usable = usable_sets(tools, entries)
    shapes = {tool.name: sample_set.shape for tool, sample_set in usable}
    producers = producers_of(usable)
    present, index = {name for name, _ in producers}, Producers(producers.values())

    async def find_feeds(consumer: tuple[Tool, SampleSet]) -> None:
        tool, sample_set = consumer
        feeds = {name: feed for name, feed in sample_set.feeds.items() if name in present}
        near = index.near(tool, tool.app, _OWN_NEIGHBOURS) + index.near(tool, None, _OTHER_NEIGHBOURS)
        for lead in leads(tool, near, sample_set.samples[0].arguments) if _has_room(feeds) else ():
            producer, feed = lead
            if producer.id in feeds or not feed.fields or feed.score < LIKELY or not _has_room(feeds):
                continue
            if executors.of(producer.tool).may_share(producer.tool, tool) and (sets := _fitting(tool, lead)):
                if (works := await _works(tool, sample_set.samples, lead, sets, executors)) is None:
                    break
                feeds[producer.id] = feed if works else None
        known = known_leads(sample_set.updated(feeds=feeds), producers)
        undecided = [lead for lead in known if lead.feed.fields and lead.feed.is_sensible is None]
        repeats = [
            one
            for one in undecided
            if tool.effect == "read"
            and naming_arguments(tool)
            and _is_same_record(one.feed, shapes[one.producer.tool.name], sample_set.shape)
        ]
        verdicts = {lead.producer.id: False for lead in repeats}
        if vetter and (asked := [lead for lead in undecided if lead.producer.id not in verdicts]):
            verdicts |= await _vet(tool, asked, vetter)
        feeds |= {p.id: feed.updated(is_sensible=verdicts[p.id]) for p, feed in known if p.id in verdicts}
        # Trials of absent producers are dropped only now, so that one which returns finds its link.
        if verdicts or feeds.keys() - sample_set.feeds.keys():
            entries[tool.name] = entries[tool.name].updated(recording=sample_set.updated(feeds=feeds))
            history.save(tool, entries[tool.name])

    consumers = [
        (tool, sample_set) for tool, sample_set in usable if _may_consume(tool, entries[tool.name], executors)
    ]
    await map_concurrently(find_feeds, consumers)


def _has_room(feeds: dict[str, Feed | None]) -> bool:
    return (
        len(feeds) < _MOST_TRIALS and sum(bool(feed and feed.fields) for feed in feeds.values()) < _MOST_FEEDS
    )


def _may_consume(tool: Tool, entry: HistoryEntry, executors: Executors) -> bool:
    return entry.probe.verdict is Verdict.ALIVE and (tool.effect == "read" or executors.is_resettable(tool))


def _fitting(tool: Tool, lead: Lead) -> list[tuple[JsonObject, JsonObject]]:
    return [pair for pair in lead.sets(tool) if not fault_in(tool, pair[0])]


async def _works(
    tool: Tool,
    samples: list[Sample],
    lead: Lead,
    sets: list[tuple[JsonObject, JsonObject]],
    executors: Executors,
) -> bool | None:
    """None where the host cannot say just now."""
    if any(sample.arguments == arguments for sample in samples for arguments, _ in sets[:_RECORDS_TRIED]):
        return True
    for arguments, record in sets[:_RECORDS_TRIED]:
        outcome = await executors.call(tool, arguments)
        if outcome.temporary and outcome.verdict is not Verdict.CALL_FAILED:
            return None
        if outcome.is_alive or (outcome.is_found and naming_arguments(tool)):
            # An option that the API ignores would pass with any value.
            is_ignored = (
                not required_by(tool) and excerpt(outcome.shown, SAMPLE_CHARS)[0] == samples[0].result
            )
            return not (is_ignored or lead.is_contradicted(record, outcome.result))
    return False


def _is_same_record(feed: Feed, producer: Structure, consumer: Structure) -> bool:
    """Whether the consumer only returns what the producer's result already holds of that record."""
    fields = {path for path in consumer if path.count("/") == 1 and path != "/[]"}
    first = "" if feed.items is None else f"{feed.items}/[]"
    holders = {first, *(first + pointer.rpartition("/")[0] for pointer in feed.fields.values())}
    return bool(fields) and any(all(holder + field in producer for field in fields) for holder in holders)


async def _vet(tool: Tool, asked: list[Lead], vetter: Model) -> dict[str, bool]:
    """By the producer's id. Without a usable reply, nothing is decided."""
    first_calls = [
        {
            "number": number,
            "description": producer.tool.description[:200],
            "gives": {
                name: {
                    "field": ("" if feed.items is None else "[chosen item]") + pointer,
                    "example": record[pointer],
                }
                for _, record in lead.sets(tool)[:1]
                for name, pointer in feed.fields.items()
            },
        }
        for number, lead in enumerate(asked, 1)
        for producer, feed in [lead]
    ]
    facts = {
        "consumer": {"name": tool.name, "description": tool.description[:200]},
        "first_calls": first_calls,
    }
    source = sources_of([tool, *(lead.producer.tool for lead in asked)])
    try:
        vetted = await vetter.ask_json("probe/vet_links", {"facts": facts}, _Vetted, source=source)
    except Rejected:
        return {}
    return {lead.producer.id: number in vetted.keep for number, lead in enumerate(asked, 1)}
