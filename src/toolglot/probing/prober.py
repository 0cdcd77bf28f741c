"""One round of probing. A tool with samples has its verdict refreshed; any other gets a search for some."""

import functools
import statistics
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from toolglot.apis.executors import Executors
from toolglot.apis.outcomes import CallOutcome
from toolglot.canonical import JsonObject, digest
from toolglot.concurrency import map_concurrently
from toolglot.models.model import Model
from toolglot.probing.argument_finder import ArgumentFinder
from toolglot.probing.argument_sets import documented_sets, placeholder, required_by
from toolglot.probing.control_call import ControlCall
from toolglot.probing.feeds import SURE, Producers, leads, with_real_ids
from toolglot.probing.history import SAMPLE_CHARS, History, HistoryEntry, SampleSet, probes_of
from toolglot.probing.links import confirm_links
from toolglot.probing.record_lists import record_lists
from toolglot.probing.structures import drift, merged, structure_of
from toolglot.recipes.apis import Probing
from toolglot.thinning import excerpt
from toolglot.tools import Probe, Sample, Tool, Verdict

# Where arguments come from. A wave sees only the results of earlier ones, so timing never matters.
# A wave of "records" tries the fields that names speak for, and one of "any records" the other identifiers too.
_WAVES = [
    "documents",
    *["records"] * 4,
    "any records",
    "records",
    "any records",
    "guesses",
    "records",
    "any records",
]
_NEIGHBOURS, _RESULTS_SHOWN, _SHOWN_CHARS = 24, 5, 500


async def probe_tools(
    tools: list[Tool],
    executors: Executors,
    history: History,
    settings: Probing,
    writer: Model | None,
    *,
    fresh: bool = False,
    with_links: bool = True,
    vetter: Model | None = None,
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
        await confirm_links(tools, round_.entries, executors, history, vetter)
    return probes_of(tools, round_.entries)


@dataclass
class _Round:
    entries: dict[str, HistoryEntry]
    executors: Executors
    history: History
    settings: Probing
    writer: Model | None
    fresh: bool
    on_progress: Callable[[], None]

    def __post_init__(self) -> None:
        self._now = self.history.clock()
        self._finders: dict[str, ArgumentFinder] = {}  # those that are still open
        self._controls: dict[str, ControlCall] = {}
        self._tried: dict[str, str] = {}
        self._drifts: dict[str, str] = {}

    async def probe_app(self, tools: list[Tool]) -> None:
        company = digest([tool.name for tool in tools], bool(self.writer))
        await map_concurrently(functools.partial(self._begin, company), tools)
        for wave in range(1, len(_WAVES)):
            if not (finders := [self._finders[tool.name] for tool in tools if tool.name in self._finders]):
                return
            known = [
                producer
                for tool in tools
                if tool.name not in self._finders
                and (sample_set := self.entries[tool.name].recording)
                and sample_set.wave < wave
                for producer in sample_set.producers(tool)
            ]
            await map_concurrently(functools.partial(self._find, wave, Producers(known)), finders)

    async def _begin(self, company: str, tool: Tool) -> None:
        if reason := self.executors.why_not_called(tool):
            return self._conclude(tool, CallOutcome(Verdict.NOT_PROBED, reason))
        sample_set, entry = self._valid_sample_set(tool), self.entries.get(tool.name)
        is_due = not sample_set or self._is_due(tool, sample_set)
        if tool.effect == "write":  # never sent only to refresh a verdict
            is_resettable = self.executors.is_resettable(tool)
            self._tried[tool.name] = digest(self._definition(tool), company, is_resettable)
            if entry and sample_set and not (is_due and is_resettable):
                last = CallOutcome(Verdict.ALIVE, "it worked when it was recorded; a write is not sent again")
                return self._conclude(tool, last, sample_set, entry.probe.latency_seconds or 0)
            if entry and entry.tried == self._tried[tool.name] and not self.fresh:
                return self._conclude(tool, CallOutcome(entry.probe.verdict, entry.probe.evidence))
        if is_due and (self.fresh or not entry or entry.recording or tool.effect == "write"):
            await self.executors.start_clean(tool)
        refusal = entry.refusal if entry and not self.fresh else ""
        control = self._controls[tool.name] = ControlCall(tool, self.executors, refusal)
        finder = self._finders[tool.name] = ArgumentFinder(tool, self.executors, control)
        if sample_set:
            finder.accepts_empty, finder.is_recording = sample_set.is_empty, is_due
            known = [sample.arguments for sample in sample_set.samples]
            await finder.try_sets(known, enough=len(known) if is_due else 1)
            if finder.successes and not is_due:
                if not await self._has_drifted(finder, sample_set):
                    # Each night shows more of which fields are optional.
                    structure = merged(sample_set.shape, structure_of(finder.successes[0][1].result))
                    return await self._pass(finder, sample_set.updated(shape=structure))
                await finder.try_sets(known, enough=len(known))
            await finder.start_recording()
            if not finder.successes:
                self._drifts.pop(tool.name, None)  # it was an error
            if finder.successes and not (sample_set.improvised and self.writer):
                return await self._pass(finder, await self._record(finder, sample_set.wave))
            if finder.successes:
                finder = self._finders[tool.name] = ArgumentFinder(tool, self.executors, control)
            elif any(outcome.temporary for _, outcome in finder.failures):
                return self._conclude(tool, finder.failure())  # an outage is no reason for new samples
        await self._find(0, Producers([]), finder)
        return None

    async def _find(self, wave: int, producers: Producers, finder: ArgumentFinder) -> None:
        tool, near = finder.tool, producers.near(finder.tool, finder.tool.app, _NEIGHBOURS)
        if _WAVES[wave] == "documents":
            await finder.try_sets(documented_sets(tool))
        elif finder.may_guess and _WAVES[wave] == "guesses":
            await finder.guess(self.writer, self._results_of([producer.tool for producer in near]))
        elif finder.may_guess:
            least = SURE if _WAVES[wave] == "records" else 0
            known = {
                name: value for name, value in documented_sets(tool)[0].items() if name in required_by(tool)
            }
            if tool.effect == "write":
                known = with_real_ids(placeholder(tool.parameters), near) | known
            await finder.follow(lead for lead in leads(tool, near, known) if lead.feed.score >= least)
        if not finder.successes and wave == len(_WAVES) - 1 and self.executors.is_resettable(tool):
            finder.settle_for_empty()
        if finder.successes:
            await self._pass(finder, await self._record(finder, wave))
        elif finder.is_over or wave == len(_WAVES) - 1:
            self._conclude(finder.tool, finder.failure())

    def _results_of(self, tools: list[Tool]) -> list[JsonObject]:
        """What a model that must guess is shown."""
        names = list(dict.fromkeys(tool.name for tool in tools))[:_RESULTS_SHOWN]
        samples = {name: known.samples[0] for name in names if (known := self.entries[name].recording)}
        return [
            {"tool": name, "arguments": sample.arguments, "result": excerpt(sample.result, _SHOWN_CHARS)[0]}
            for name, sample in samples.items()
        ]

    def _definition(self, tool: Tool) -> str:
        operation = tool.operation.model_dump(exclude={"base_url"}) if tool.operation else None
        examples = [example.arguments for example in tool.examples]
        setting = tool.executor and self.executors.of(tool).setting_of(tool)
        # What was found under a reset must not be sent once that is gone.
        reset = ["reset"] if tool.effect == "write" and self.executors.is_resettable(tool) else []
        return digest(tool.parameters, operation, examples, setting, *reset)

    def _valid_sample_set(self, tool: Tool) -> SampleSet | None:
        sample_set = self.entries[tool.name].recording if tool.name in self.entries else None
        return sample_set if sample_set and sample_set.definition == self._definition(tool) else None

    def _is_due(self, tool: Tool, sample_set: SampleSet) -> bool:
        days = self.settings.expiry_days
        has_expired = days is not None and self._now - sample_set.made_at >= days * 86_400
        lacks_records = sample_set.records is None and tool.effect == "read"
        return (
            self.fresh or has_expired or lacks_records or (sample_set.improvised and self.writer is not None)
        )

    async def _has_drifted(self, finder: ArgumentFinder, sample_set: SampleSet) -> bool:
        """A change counts only if two more calls show the same: some APIs answer at random."""
        tool, (arguments, outcome) = finder.tool, finder.successes[0]
        documented = tool.operation.response_schema if tool.operation else None
        structure = structure_of(outcome.result)
        if (change := drift(sample_set.shape, structure, documented)) is None:
            return False
        for _ in range(2):
            again = await self.executors.call(tool, arguments)
            if not again.is_alive or structure_of(again.result).keys() != structure.keys():
                return False
            if drift(sample_set.shape, structure_of(again.result), documented) != change:
                return False
        self._drifts[tool.name] = change
        return True

    async def _record(self, finder: ArgumentFinder, wave: int) -> SampleSet:
        await finder.turn_pages()
        tool, outcomes = finder.tool, [outcome for _, outcome in finder.successes]
        earlier = self.entries[tool.name].recording if tool.name in self.entries else None
        samples = [Sample(arguments=a, result=excerpt(o.shown, SAMPLE_CHARS)[0]) for a, o in finder.successes]
        feeds = (
            valid.feeds if (valid := self._valid_sample_set(tool)) and tool.name not in self._drifts else {}
        )
        calls = [call for call in finder.successes + finder.pages if call[1].is_alive]
        is_undone = tool.effect == "write" and self.executors.is_resettable(tool)  # so what it made is gone
        return SampleSet(
            number=earlier.number + 1 if earlier else 0,
            definition=self._definition(tool),
            made_at=self._now,
            wave=wave,
            improvised=finder.improvised,
            is_empty=outcomes[0].is_empty,
            samples=samples,
            records=[] if is_undone else record_lists(tool, calls),
            feeds={finder.lead.producer.id: finder.lead.feed} if finder.lead else feeds,
            shape=functools.reduce(merged, (structure_of(outcome.result) for outcome in outcomes)),
        )

    async def _pass(self, finder: ArgumentFinder, sample_set: SampleSet) -> None:
        """Makes the rest of the round's calls, which must all succeed."""
        outcomes = [outcome for _, outcome in finder.successes]
        calls = self.settings.calls if finder.tool.effect == "read" else 1
        while len(outcomes) < calls and outcomes[-1].is_alive:
            outcomes.append(await self.executors.call(finder.tool, finder.successes[0][0]))
        latency = statistics.median(outcome.seconds for outcome in outcomes)
        self._conclude(finder.tool, outcomes[-1], sample_set, latency)

    def _conclude(
        self, tool: Tool, outcome: CallOutcome, sample_set: SampleSet | None = None, latency: float = 0
    ) -> None:
        evidence = outcome.evidence
        if change := self._drifts.get(tool.name):
            evidence += f"; the response's shape has drifted: {change}"
        probe = Probe(tool=tool.name, verdict=outcome.verdict, evidence=evidence, drifted=bool(change))
        entry = self.entries.get(tool.name) or HistoryEntry(probe=probe)
        if outcome.verdict is not Verdict.NOT_PROBED:
            entry = entry.after_round(latency if outcome.is_alive else None, self._now, self.settings)
        standing = entry.standing(self.settings)
        sample_set = sample_set or self._valid_sample_set(tool)
        if outcome.verdict is Verdict.NOT_PROBED or not sample_set:
            standing |= {"usable": False, "qualifies_at": None}
        if entry.recording and not sample_set:
            # Only its number is kept: the samples may hold what a new mask would hide.
            sample_set = entry.recording.updated(definition="", samples=[], records=[], feeds={})
        is_final = outcome.verdict in (Verdict.CALL_FAILED, Verdict.NOT_PROBED) and not outcome.temporary
        tried = self._tried.get(tool.name, "") if is_final else ""
        if control := self._controls.pop(tool.name, None):
            entry = entry.updated(refusal=control.refusal)
        self.entries[tool.name] = entry.updated(
            probe=probe.updated(**standing), recording=sample_set, tried=tried
        )
        self.history.save(tool, self.entries[tool.name])
        self._finders.pop(tool.name, None)
        self.on_progress()
