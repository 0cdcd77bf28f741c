"""One round of probing. A tool with samples has its verdict refreshed; any other gets a search for some."""

import functools
import statistics
from collections import defaultdict
from collections.abc import Callable

from toolglot.apis.executors import CallOutcome, Executors
from toolglot.canonical import JsonObject, digest, to_json
from toolglot.concurrency import map_concurrently
from toolglot.models.model import Model
from toolglot.probes import Probe, Sample
from toolglot.probing.argument_finder import ArgumentFinder
from toolglot.probing.argument_sets import documented_sets
from toolglot.probing.history import SAMPLE_CHARS, History, HistoryEntry, SampleSet, probes_of
from toolglot.probing.links import confirm_links
from toolglot.probing.siblings import Siblings
from toolglot.probing.structures import Structure, drift, merged, structure_of
from toolglot.recipes.apis import Probing
from toolglot.shorten import shorten
from toolglot.tools import Tool, Verdict

# Where arguments come from. A wave sees only the results of earlier ones, so timing never matters.
_WAVES = ("documents", "siblings", "siblings", "siblings", "guesses", "siblings")


async def probe_tools(
    tools: list[Tool],
    executors: Executors,
    history: History,
    settings: Probing,
    writer: Model | None,
    *,
    fresh: bool = False,
    with_links: bool = True,
    on_progress: Callable[[], None] = lambda: None,
) -> list[Probe]:
    """One probe for each tool, in order. `on_progress` is called once for each."""
    history.forget_unseen()
    round_ = _Round(history.load(tools), executors, history, settings, writer, fresh, on_progress)
    apps = defaultdict(list)
    for tool in sorted(tools, key=lambda tool: tool.name):
        apps[tool.source, tool.app, tool.server.netloc].append(tool)
    await map_concurrently(round_.probe_app, apps.values())
    await executors.check_credentials()
    if with_links:
        await confirm_links(tools, round_.entries, executors, history)
    return probes_of(tools, round_.entries)


class _Round:
    def __init__(
        self,
        entries: dict[str, HistoryEntry],
        executors: Executors,
        history: History,
        settings: Probing,
        writer: Model | None,
        fresh: bool,
        on_progress: Callable[[], None],
    ) -> None:
        self.entries = entries
        self._executors = executors
        self._history = history
        self._settings = settings
        self._writer = writer
        self._fresh = fresh
        self._on_progress = on_progress
        self._now = history.clock()
        self._finders: dict[str, ArgumentFinder] = {}  # those that are still open
        self._drifts: dict[str, str] = {}

    async def probe_app(self, tools: list[Tool]) -> None:
        siblings = Siblings()
        await map_concurrently(self._begin, tools)
        for wave in range(1, len(_WAVES)):
            finders = [self._finders[tool.name] for tool in tools if tool.name in self._finders]
            for tool in tools if finders else ():
                recording = None if tool.name in self._finders else self.entries[tool.name].recording
                if recording and recording.samples and recording.wave == wave - 1:
                    siblings.add(tool, recording)
            await map_concurrently(functools.partial(self._find, wave, siblings), finders)

    async def _begin(self, tool: Tool) -> None:
        if reason := self._executors.why_not_called(tool):
            return self._conclude(tool, CallOutcome(Verdict.NOT_PROBED, reason))
        finder = self._finders[tool.name] = ArgumentFinder(tool, self._executors)
        if recording := self._valid_recording(tool):
            is_due = self._is_due(recording)
            known = [sample.arguments for sample in recording.samples]
            await (finder.try_sets(known) if is_due else finder.try_sets(known, enough=1))
            if finder.successes and not is_due:
                if not await self._has_drifted(finder, recording):
                    return await self._pass(finder, _with_structure(recording, finder))
                await finder.try_sets(known)
            if finder.successes and not (recording.improvised and self._writer):
                return await self._pass(finder, self._record(finder, recording.wave))
            if finder.successes:
                finder = self._finders[tool.name] = ArgumentFinder(tool, self._executors)
            elif any(outcome.temporary for _, outcome in finder.failures):
                return self._conclude(tool, finder.failure())  # an outage is no reason for new samples
        await self._find(0, Siblings(), finder)
        return None

    async def _find(self, wave: int, siblings: Siblings, finder: ArgumentFinder) -> None:
        if _WAVES[wave] == "documents":
            await finder.try_sets(documented_sets(finder.tool))
        elif finder.may_guess and _WAVES[wave] == "siblings":
            await finder.try_sets(siblings.sets_for(finder.tool))
        elif finder.may_guess:
            await finder.guess(self._writer)
        if finder.successes:
            await self._pass(finder, self._record(finder, wave))
        elif finder.is_over or wave == len(_WAVES) - 1:
            self._conclude(finder.tool, finder.failure())

    def _definition(self, tool: Tool) -> str:
        operation = tool.operation.model_dump(exclude={"base_url"}) if tool.operation else None
        examples = [example.arguments for example in tool.examples]
        return digest(
            tool.parameters, operation, examples, tool.executor and self._executors.of(tool).setting_of(tool)
        )

    def _valid_recording(self, tool: Tool) -> SampleSet | None:
        recording = self.entries[tool.name].recording if tool.name in self.entries else None
        return recording if recording and recording.definition == self._definition(tool) else None

    def _is_due(self, recording: SampleSet) -> bool:
        days = self._settings.expiry_days
        has_expired = days is not None and self._now - recording.made_at >= days * 86_400
        return self._fresh or has_expired or (recording.improvised and self._writer is not None)

    async def _has_drifted(self, finder: ArgumentFinder, recording: SampleSet) -> bool:
        """A change counts only if two more calls show the same: some APIs answer at random."""
        tool, (arguments, outcome) = finder.tool, finder.successes[0]
        documented = tool.operation.response_schema if tool.operation else None
        shape = structure_of(outcome.result)
        if (change := drift(recording.shape, shape, documented)) is None:
            return False
        for _ in range(2 if tool.effect == "read" else 0):
            again = await self._executors.call(tool, arguments)
            if not again.is_alive or structure_of(again.result).keys() != shape.keys():
                return False
            if drift(recording.shape, structure_of(again.result), documented) != change:
                return False
        self._drifts[tool.name] = change
        return True

    def _record(self, finder: ArgumentFinder, wave: int) -> SampleSet:
        tool, outcomes = finder.tool, [outcome for _, outcome in finder.successes]
        earlier = self.entries[tool.name].recording if tool.name in self.entries else None
        samples = [Sample(arguments=a, result=shorten(o.result, SAMPLE_CHARS)) for a, o in finder.successes]
        shown = to_json([sample.result for sample in samples])
        return SampleSet(
            number=earlier.number + 1 if earlier else 0,
            definition=self._definition(tool),
            made_at=self._now,
            wave=wave,
            improvised=finder.improvised,
            samples=samples,
            faked=sorted({text for o in outcomes for text in o.faked if to_json(text)[1:-1] in shown}),
            shape=functools.reduce(merged, (structure_of(outcome.result) for outcome in outcomes)),
        )

    async def _pass(self, finder: ArgumentFinder, recording: SampleSet) -> None:
        """Makes the rest of the round's calls, which must all succeed."""
        outcomes = [outcome for _, outcome in finder.successes]
        while len(outcomes) < self._settings.calls and outcomes[-1].is_alive:
            outcomes.append(await self._executors.call(finder.tool, finder.successes[0][0]))
        latency = statistics.median(outcome.seconds for outcome in outcomes)
        self._conclude(finder.tool, outcomes[-1], recording, latency)

    def _conclude(
        self,
        tool: Tool,
        outcome: CallOutcome,
        recording: SampleSet | None = None,
        latency: float | None = None,
    ) -> None:
        evidence = outcome.evidence
        if change := self._drifts.get(tool.name):
            evidence += f"; the response's shape has drifted: {change}"
        probe = Probe(tool=tool.name, verdict=outcome.verdict, evidence=evidence, drifted=bool(change))
        entry = self.entries.get(tool.name) or HistoryEntry(probe=probe)
        if outcome.verdict is not Verdict.NOT_PROBED:
            entry = entry.after_round(latency if outcome.is_alive else None, self._now, self._settings)
        standing: JsonObject = entry.standing(self._settings)
        recording = recording or self._valid_recording(tool)
        if outcome.verdict is Verdict.NOT_PROBED or not recording:
            standing |= {"usable": False, "qualifies_at": None}
        if entry.recording and not recording:
            # Only its number is kept: the samples may hold what a new mask would hide.
            recording = entry.recording.updated(definition="", samples=[], trials={})
        changes = {"probe": probe.updated(**standing), "recording": recording}
        self.entries[tool.name] = entry.updated(**changes)
        self._history.save(tool, self.entries[tool.name])
        self._finders.pop(tool.name, None)
        self._on_progress()


def _with_structure(recording: SampleSet, finder: ArgumentFinder) -> SampleSet:
    """Each night shows more of which fields are optional."""
    shape: Structure = merged(recording.shape, structure_of(finder.successes[0][1].result))
    return recording.updated(shape=shape)
