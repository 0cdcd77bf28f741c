"""Finding where one tool's result can feed another, and confirming it by running.

Each consumer looks for a few producers, and keeps those that it has. So the work grows with the
number of tools and not with its square, and a new tool changes few others.
"""

import bisect
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from toolglot.apis.executors import Executors
from toolglot.arguments import fault_in
from toolglot.canonical import Json, stable_number
from toolglot.concurrency import map_concurrently
from toolglot.probing.argument_sets import properties_of, required_by
from toolglot.probing.history import SAMPLE_CHARS, Feed, History, HistoryEntry, SampleSet, usable_sets
from toolglot.probing.offers import Offer, best_offers, names_wanted, offers_in
from toolglot.shorten import shorten
from toolglot.tools import Sample, Tool, Verdict

_MOST_FEEDS, _MOST_TRIALS = 3, 6
_NEIGHBOURS = 4


@dataclass(frozen=True)
class _Producer:
    tool: Tool
    id: str
    place: int  # on a ring of hashes, where a consumer looks at those that follow it
    offers: list[Offer]


async def confirm_links(
    tools: list[Tool], entries: dict[str, HistoryEntry], executors: Executors, history: History
) -> None:
    """Adds to the trials in `entries` and in the history."""
    usable = usable_sets(tools, entries)
    producers = sorted((_as_producer(tool, sample_set) for tool, sample_set in usable), key=lambda p: p.place)
    present = {producer.id for producer in producers}
    rings: defaultdict[tuple[str | None, str], list[_Producer]] = defaultdict(list)
    for producer in producers:
        for name in {offer.name for offer in producer.offers}:
            rings[producer.tool.app, name].append(producer)
            rings[None, name].append(producer)

    async def find_feeds(consumer: tuple[Tool, SampleSet]) -> None:
        tool, sample_set = consumer
        trials = {offer: feed for offer, feed in sample_set.trials.items() if offer in present}
        for producer in _candidates(tool, rings):
            if len(trials) >= _MOST_TRIALS or sum(map(bool, trials.values())) >= _MOST_FEEDS:
                break
            if producer.id in trials or not executors.of(producer.tool).may_share(producer.tool, tool):
                continue
            if feed := _proposal(tool, sample_set.samples[0], producer):
                if (works := await _works(tool, sample_set.samples, producer, feed, executors)) is None:
                    break
                trials[producer.id] = feed if works else None
        # Trials of absent producers are dropped only now, so that one which returns finds its link.
        if trials.keys() - sample_set.trials.keys():
            tried = sample_set.updated(trials=trials)
            entries[tool.name] = entries[tool.name].updated(recording=tried)
            history.save(tool, entries[tool.name])

    consumers = [(tool, sample_set) for tool, sample_set in usable if _may_consume(tool, entries[tool.name])]
    await map_concurrently(find_feeds, consumers)


def _may_consume(tool: Tool, entry: HistoryEntry) -> bool:
    return entry.probe.verdict is Verdict.ALIVE and not (tool.operation and tool.operation.is_destructive)


def _as_producer(tool: Tool, sample_set: SampleSet) -> _Producer:
    """A value that merely echoes the call's own arguments needs no call to learn."""
    sample = sample_set.samples[0]
    echoes = set(_texts(sample.arguments))
    offers = offers_in(tool, sample, sample_set.faked, items=1)
    learnt = [offer for offer in offers if echoes.isdisjoint(_texts(offer.value))]
    return _Producer(tool, sample_set.offer_id(tool), stable_number(tool.name), learnt)


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    else:
        yield str(value).casefold().removesuffix(".0")


def _inputs(tool: Tool) -> list[str]:
    return required_by(tool) or list(properties_of(tool.parameters))


def _candidates(tool: Tool, rings: dict[tuple[str | None, str], list[_Producer]]) -> Iterator[_Producer]:
    """From its own app and from any app, alternately."""
    place = stable_number(tool.name)
    names = [name for argument in _inputs(tool) for name in names_wanted(tool, argument)]
    near = [ring for name in names for app in (tool.app, None) if (ring := rings.get((app, name)))]
    for step in range(_NEIGHBOURS):
        for ring in near:
            producer = ring[(bisect.bisect(ring, place, key=lambda p: p.place) + step) % len(ring)]
            if step < len(ring) and producer.tool.name != tool.name:
                yield producer


def _proposal(tool: Tool, sample: Sample, producer: _Producer) -> Feed | None:
    for chosen in best_offers(tool, _inputs(tool), producer.offers):
        others = {name: value for name, value in sample.arguments.items() if name not in chosen}
        if not fault_in(tool, others | {name: offer.value for name, offer in chosen.items()}):
            return Feed(pointers={name: offer.pointer for name, offer in chosen.items()}, arguments=others)
    return None


async def _works(
    tool: Tool, samples: list[Sample], producer: _Producer, feed: Feed, executors: Executors
) -> bool | None:
    """None where the host cannot say just now."""
    values = {offer.pointer: offer.value for offer in producer.offers}
    arguments = feed.arguments | {name: values[pointer] for name, pointer in feed.pointers.items()}
    if any(sample.arguments == arguments for sample in samples):
        return True
    outcome = await executors.call(tool, arguments)
    if outcome.temporary and outcome.verdict is not Verdict.CALL_FAILED:
        return None
    # An option that the API ignores would pass with any value.
    is_ignored = not required_by(tool) and shorten(outcome.result, SAMPLE_CHARS) == samples[0].result
    return outcome.is_alive and not is_ignored
