"""One round of probing. A tool with samples has its verdict refreshed; any other gets a search for some."""

import functools
import statistics
from collections import defaultdict
from collections.abc import Callable

from toolglot.calling.caller import Caller, Outcome, base_of
from toolglot.calling.shorten import shorten
from toolglot.canonical import JsonObject, digest, to_json
from toolglot.models.model import Model
from toolglot.probing.arguments import documented_sets
from toolglot.probing.history import SAMPLE_CHARS, Entry, History, Recording, probes_of
from toolglot.probing.links import confirm_links
from toolglot.probing.records import Probe, Sample
from toolglot.probing.search import Search
from toolglot.probing.shapes import Shape, drift, merged, shape_of
from toolglot.probing.siblings import Siblings
from toolglot.probing.together import for_each
from toolglot.recipes.apis import Probing
from toolglot.tools import Tool, Verdict

# Where arguments come from. A wave sees only the results of earlier ones, so timing never matters.
_WAVES = ("documents", "siblings", "siblings", "siblings", "guesses", "siblings")


async def probe_tools(
    tools: list[Tool],
    caller: Caller,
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
    round_ = _Round(history.load(tools), caller, history, settings, writer, fresh, on_progress)
    apps = defaultdict(list)
    for tool in sorted(tools, key=lambda tool: tool.name):
        apps[tool.source, tool.app, base_of(tool).netloc].append(tool)
    await for_each(apps.values(), round_.probe_app)
    await caller.check_credentials()
    if with_links:
        await confirm_links(tools, round_.entries, caller, history)
    return probes_of(tools, round_.entries)


class _Round:
    def __init__(
        self,
        entries: dict[str, Entry],
        caller: Caller,
        history: History,
        settings: Probing,
        writer: Model | None,
        fresh: bool,
        on_progress: Callable[[], None],
    ) -> None:
        self.entries = entries
        self._caller = caller
        self._history = history
        self._settings = settings
        self._writer = writer
        self._fresh = fresh
        self._on_progress = on_progress
        self._now = history.clock()
        self._searches: dict[str, Search] = {}  # those that are still open
        self._drifts: dict[str, str] = {}

    async def probe_app(self, tools: list[Tool]) -> None:
        siblings = Siblings()
        await for_each(tools, self._begin)
        for wave in range(1, len(_WAVES)):
            searches = [self._searches[tool.name] for tool in tools if tool.name in self._searches]
            for tool in tools if searches else ():
                recording = None if tool.name in self._searches else self.entries[tool.name].recording
                if recording and recording.samples and recording.wave == wave - 1:
                    siblings.add(tool, recording)
            await for_each(searches, functools.partial(self._search, wave, siblings))

    async def _begin(self, tool: Tool) -> None:
        if reason := self._caller.why_not_called(tool):
            return self._conclude(tool, Outcome(Verdict.NOT_PROBED, reason))
        search = self._searches[tool.name] = Search(tool, self._caller)
        if recording := self._valid_recording(tool):
            is_due = self._is_due(recording)
            known = [sample.arguments for sample in recording.samples]
            await (search.try_sets(known) if is_due else search.try_sets(known, enough=1))
            if search.successes and not is_due:
                if not await self._has_drifted(search, recording):
                    return await self._pass(search, _with_shape(recording, search))
                await search.try_sets(known)
            if search.successes and not (recording.improvised and self._writer):
                return await self._pass(search, self._record(search, recording.wave))
            if search.successes:
                search = self._searches[tool.name] = Search(tool, self._caller)
            elif any(outcome.temporary for _, outcome in search.failures):
                return self._conclude(tool, search.failure())  # an outage is no reason for new samples
        await self._search(0, Siblings(), search)
        return None

    async def _search(self, wave: int, siblings: Siblings, search: Search) -> None:
        if _WAVES[wave] == "documents":
            await search.try_sets(documented_sets(search.tool))
        elif search.may_guess and _WAVES[wave] == "siblings":
            await search.try_sets(siblings.sets_for(search.tool))
        elif search.may_guess:
            await search.guess(self._writer)
        if search.successes:
            await self._pass(search, self._record(search, wave))
        elif search.is_over or wave == len(_WAVES) - 1:
            self._conclude(search.tool, search.failure())

    def _definition(self, tool: Tool) -> str:
        operation = tool.operation.model_dump(exclude={"base_url"}) if tool.operation else None
        examples = [example.arguments for example in tool.examples]
        return digest(tool.parameters, operation, examples, self._caller.setting_of(tool))

    def _valid_recording(self, tool: Tool) -> Recording | None:
        recording = self.entries[tool.name].recording if tool.name in self.entries else None
        return recording if recording and recording.definition == self._definition(tool) else None

    def _is_due(self, recording: Recording) -> bool:
        days = self._settings.expiry_days
        has_expired = days is not None and self._now - recording.made_at >= days * 86_400
        return self._fresh or has_expired or (recording.improvised and self._writer is not None)

    async def _has_drifted(self, search: Search, recording: Recording) -> bool:
        """A change counts only if two more calls show the same: some APIs answer at random."""
        tool, (arguments, outcome) = search.tool, search.successes[0]
        documented = tool.operation.response_schema if tool.operation else None
        shape = shape_of(outcome.result)
        if (change := drift(recording.shape, shape, documented)) is None:
            return False
        for _ in range(2 if tool.operation and tool.operation.method.upper() == "GET" else 0):
            again = await self._caller.call(tool, arguments)
            if not again.is_alive or shape_of(again.result).keys() != shape.keys():
                return False
            if drift(recording.shape, shape_of(again.result), documented) != change:
                return False
        self._drifts[tool.name] = change
        return True

    def _record(self, search: Search, wave: int) -> Recording:
        tool, outcomes = search.tool, [outcome for _, outcome in search.successes]
        earlier = self.entries[tool.name].recording if tool.name in self.entries else None
        samples = [Sample(arguments=a, result=shorten(o.result, SAMPLE_CHARS)) for a, o in search.successes]
        shown = to_json([sample.result for sample in samples])
        return Recording(
            number=earlier.number + 1 if earlier else 0,
            definition=self._definition(tool),
            made_at=self._now,
            wave=wave,
            improvised=search.improvised,
            samples=samples,
            faked=sorted({text for o in outcomes for text in o.faked if to_json(text)[1:-1] in shown}),
            shape=functools.reduce(merged, (shape_of(outcome.result) for outcome in outcomes)),
        )

    async def _pass(self, search: Search, recording: Recording) -> None:
        """Makes the rest of the round's calls, which must all succeed."""
        outcomes = [outcome for _, outcome in search.successes]
        while len(outcomes) < self._settings.calls and outcomes[-1].is_alive:
            outcomes.append(await self._caller.call(search.tool, search.successes[0][0]))
        latency = statistics.median(outcome.seconds for outcome in outcomes)
        self._conclude(search.tool, outcomes[-1], recording, latency)

    def _conclude(
        self, tool: Tool, outcome: Outcome, recording: Recording | None = None, latency: float | None = None
    ) -> None:
        evidence = outcome.evidence
        if change := self._drifts.get(tool.name):
            evidence += f"; the response's shape has drifted: {change}"
        probe = Probe(tool=tool.name, verdict=outcome.verdict, evidence=evidence, drifted=bool(change))
        entry = self.entries.get(tool.name) or Entry(probe=probe)
        if outcome.verdict is not Verdict.NOT_PROBED:
            entry = entry.after_round(latency if outcome.is_alive else None, self._now, self._settings)
        standing: JsonObject = entry.standing(self._settings)
        recording = recording or self._valid_recording(tool)
        if outcome.verdict is Verdict.NOT_PROBED or not recording:
            standing |= {"usable": False, "qualifies_at": None}
        if entry.recording and not recording:
            # Only its number is kept: the samples may hold what a new mask would hide.
            recording = entry.recording.model_copy(update={"definition": "", "samples": [], "trials": {}})
        changes = {"probe": probe.model_copy(update=standing), "recording": recording}
        self.entries[tool.name] = entry.model_copy(update=changes)
        self._history.save(tool, self.entries[tool.name])
        self._searches.pop(tool.name, None)
        self._on_progress()


def _with_shape(recording: Recording, search: Search) -> Recording:
    """Each night shows more of which fields are optional."""
    shape: Shape = merged(recording.shape, shape_of(search.successes[0][1].result))
    return recording.model_copy(update={"shape": shape})
