"""One tool's search for arguments that work."""

import re
from collections.abc import Iterable
from dataclasses import replace

from toolglot.apis.executors import Executors
from toolglot.apis.outcomes import CallOutcome
from toolglot.arguments import fault_in, without_unset
from toolglot.canonical import JsonObject, canonical_json
from toolglot.models.model import Model
from toolglot.paging import MOST_FURTHER_PAGES, next_page
from toolglot.probing.argument_sets import MOST_SAMPLES, guessed_sets, placeholder, properties_of, required_by
from toolglot.probing.control_call import ControlCall
from toolglot.probing.feeds import Lead
from toolglot.probing.record_lists import record_lists
from toolglot.tools import Tool, Verdict

_MOST_FAILURES_AT_ONCE = 4
_MOST_MISSES_OF_A_LEAD, _MOST_MISSES_OF_A_WAVE, _MOST_MISSES = 3, 9, 15
_MOST_LISTS = 6  # a list's samples are other tools' records, so it gets more of them
MOST_PROBING_CALLS = 40  # for one tool, with guesses and the trials of links
_MOST_SERVER_ERRORS = 2
_MOST_GUESSES = 3  # one, and two repairs


class ArgumentFinder:
    def __init__(self, tool: Tool, executors: Executors, control: ControlCall) -> None:
        self.tool = tool
        self.successes: list[tuple[JsonObject, CallOutcome]] = []
        self.failures: list[tuple[JsonObject, CallOutcome]] = []
        self.pages: list[tuple[JsonObject, CallOutcome]] = []
        self.lead: Lead | None = None  # that gave the successes
        self.improvised = self.accepts_empty = False
        self.is_recording = True  # and not merely refreshing a verdict
        self._executors, self._control = executors, control
        self._tried: set[str] = set()
        self._misfits: list[JsonObject] = []
        self._placeholders: list[JsonObject] = []
        self._is_read = tool.effect == "read"

    @property
    def may_guess(self) -> bool:
        """A write that cannot be undone gets only documented arguments."""
        return self._is_read or self._executors.is_resettable(self.tool)

    @property
    def is_over(self) -> bool:
        """Whether something worked, or other arguments would not help."""
        outcomes = [outcome for _, outcome in self.failures]
        # A 403 may be about one record only.
        is_hopeless = any(o.verdict is not Verdict.CALL_FAILED and o.status != 403 for o in outcomes)
        # A page with status 200 may be how this API says "not found".
        server_errors = sum(o.temporary and not (self._is_read and o.status == 200) for o in outcomes)
        gives_up = server_errors >= (_MOST_SERVER_ERRORS if self._is_read else 1)
        return bool(self.successes) or is_hopeless or gives_up

    async def try_sets(self, sets: Iterable[JsonObject], *, enough: int = MOST_SAMPLES) -> None:
        most_failures = len(self.failures) + _MOST_FAILURES_AT_ONCE
        for given in sets:
            if len(self.successes) >= (enough if self._is_read else 1):
                break
            if len(self.failures) >= most_failures or (self.is_over and not self.successes):
                break
            await self._try(given)

    async def _try(self, given: JsonObject) -> CallOutcome | None:
        """None where no call was made."""
        arguments = without_unset(self.tool, given)
        if (spelling := canonical_json(arguments)) in self._tried:
            return None
        self._tried.add(spelling)
        if fault := fault_in(self.tool, arguments):
            self._misfits.append({"arguments": arguments, "error": fault})
            return None
        outcome = await self._executors.call(self.tool, arguments)
        if outcome.is_empty and self.accepts_empty:
            outcome = replace(outcome, verdict=Verdict.ALIVE)
        return await self._file(arguments, outcome)

    async def _file(self, arguments: JsonObject, outcome: CallOutcome) -> CallOutcome:
        outcome = await self._control.screened(arguments, outcome, may_call=self.is_recording)
        (self.successes if outcome.is_alive else self.failures).append((arguments, outcome))
        return outcome

    async def start_recording(self) -> None:
        """What was good enough for a verdict must pass the control call to become a sample."""
        self.is_recording, found, self.successes = True, self.successes, []
        for arguments, outcome in found:
            await self._file(arguments, outcome)

    async def follow(self, leads: Iterable[Lead]) -> None:
        """Tries real records, a few from each lead, until one lead works."""
        most_failures = min(len(self.failures) + _MOST_MISSES_OF_A_WAVE, _MOST_MISSES)
        for lead in leads:
            misses = 0
            for arguments, record in lead.sets(self.tool):
                if len(self.failures) >= most_failures or (self.is_over and not self.successes):
                    break
                if misses >= _MOST_MISSES_OF_A_LEAD or len(self.successes) >= self._enough():
                    break
                outcome = await self._try(arguments)
                if outcome and outcome.is_alive and lead.is_contradicted(record, outcome.result):
                    wrong = CallOutcome(Verdict.CALL_FAILED, "the result is of another record")
                    self.failures += [(given, wrong) for given, _ in self.successes]
                    self.successes = []
                    break
                misses += bool(outcome and not outcome.is_found)
            if self.successes:
                self.lead = lead
                return

    def _enough(self) -> int:
        if not self._is_read:
            return 1
        has_lists = any(records.items is not None for records in record_lists(self.tool, self.successes[:1]))
        return _MOST_LISTS if has_lists else MOST_SAMPLES - 1

    async def turn_pages(self) -> None:
        """Reads a few further pages, for their records."""
        waiting = list(self.successes) if self._is_read else []
        while waiting and len(self.pages) < MOST_FURTHER_PAGES:
            arguments, outcome = waiting.pop(0)
            if following := next_page(self.tool, arguments, outcome.shown):
                self.pages.append(page := (following, await self._executors.call(self.tool, following)))
                waiting += [page] if page[1].is_alive else []

    async def guess(self, writer: Model | None, results: list[JsonObject]) -> None:
        """A placeholder goes first: it costs nothing, and spares the writer the dead and the locked.

        `results` are real ones of the app's other tools.
        """
        await self._improvise()
        if writer is None:
            self.improvised = bool(self.successes)
            return
        improvised, self.successes = self.successes, []
        for _ in range(_MOST_GUESSES):
            if self.is_over:
                break
            known = len(self._tried)
            failures = [{"arguments": given, "error": outcome.evidence} for given, outcome in self.failures]
            await self.try_sets(
                await guessed_sets(self.tool, self._misfits[-2:] + failures[-4:], results, writer)
            )
            if len(self._tried) == known:
                break
        self.successes = self.successes or improvised

    async def _improvise(self) -> None:
        """Fills the required arguments, and then the options that a complaint names."""
        schemas = properties_of(self.tool.parameters)
        for _ in range(2):
            complaints = " ".join(o.evidence.partition(":")[2] for _, o in self.failures if o.status != 404)
            names = {*required_by(self.tool), *re.findall(r"[\w.-]*\w", complaints)}
            arguments = {name: placeholder(schema) for name, schema in schemas.items() if name in names}
            arguments |= self.tool.examples[0].arguments if self.tool.examples else {}
            if canonical_json(arguments) not in self._tried:
                self._placeholders.append(arguments)
                await self.try_sets([arguments], enough=1)

    def settle_for_empty(self) -> None:
        """Where rows may write, a list that starts out empty is still worth having."""
        empty = [
            (given, replace(outcome, verdict=Verdict.ALIVE))
            for given, outcome in self.failures
            if outcome.is_empty
        ]
        self.successes, self.accepts_empty = empty[:1], True

    def failure(self) -> CallOutcome:
        """Why nothing worked. That a placeholder was not found says nothing against the tool."""
        telling = [
            outcome
            for arguments, outcome in self.failures
            if outcome.verdict is not Verdict.CALL_FAILED
            or outcome.temporary
            or (outcome.status not in (400, 404, 422) and (outcome.status or not outcome.error))
            or arguments not in self._placeholders
        ]
        if telling:
            return next((o for o in telling if o.verdict is not Verdict.CALL_FAILED), telling[0])
        needed = ", ".join(required_by(self.tool)) or "its arguments"
        evidence = f"no working value is known for {needed}; add one to its source's examples"
        evidence += "" if self.may_guess else ", or give the source a reset"
        return CallOutcome(Verdict.NOT_PROBED, evidence)
