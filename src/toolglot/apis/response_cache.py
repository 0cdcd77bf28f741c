"""API results for rows: each call is made once, its response is stored, and it is judged after the cache."""

import asyncio
import re
from collections.abc import Sequence
from weakref import WeakValueDictionary

from toolglot.apis.executors import Executors, writes_before
from toolglot.apis.outages import Outages, is_final
from toolglot.apis.outcomes import CallOutcome, Write, refused_credential
from toolglot.canonical import Json, JsonObject, digest
from toolglot.records import CallFailed, NotCached
from toolglot.storage.cache import Cache
from toolglot.tools import Probe, Tool, Verdict

# Older releases stored only their verdict, and took these for final.
_MAY_HAVE_BEEN_AN_OUTAGE = re.compile(
    r"(HTTP 2\d\d with )?(a web page|a body that cannot be read|an empty result)"
)


class ResponseCache:
    def __init__(self, executors: Executors, cache: Cache, epoch: int, *, dry_run: bool = False) -> None:
        self.executors, self._cache, self._epoch, self._dry_run = executors, cache, epoch, dry_run
        self.outages = Outages(executors)
        self._calling: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def result(
        self, tool: Tool, probe: Probe, arguments: JsonObject, writes: Sequence[Write] = ()
    ) -> Json:
        """After the row's own `writes`. Raises Rejected: CALL_FAILED is final, API_UNAVAILABLE only for this run."""
        executor, earlier = self.executors.of(tool), writes_before(tool, writes)
        setting, call = executor.setting_of(tool), executor.key_of(tool, arguments)
        world = [[executor.key_of(write.tool, write.arguments), write.result] for write in earlier]
        key = digest("api", setting, call, probe.recording, self._epoch, *world)
        while True:
            if (entry := await self._cache.fetch(key)) is None:
                entry = await self._record(tool, probe, arguments, earlier, key)
            if answer := self._answer_in(entry, tool, probe, arguments):
                break
            key = digest(key, "again")  # an entry is never replaced
        if "failure" in answer:
            raise CallFailed(answer["failure"], answer.get("error"))
        return answer["result"]

    def _answer_in(
        self, entry: JsonObject, tool: Tool, probe: Probe, arguments: JsonObject
    ) -> JsonObject | None:
        """None where today's verdict is that the entry may hold an outage, so that the call is made again."""
        stands = entry.get("stands") or not self._may_repeat(tool)
        if "response" in entry:
            outcome = self.executors.of(tool).judge(tool, arguments, entry["response"])
            return _answer_of(outcome) if stands or is_final(outcome, tool, probe) else None
        if stands:
            return entry
        if "failure" in entry:
            return None if _MAY_HAVE_BEEN_AN_OUTAGE.match(entry["failure"]) else entry
        response = {"status": 200, "kind": "data", "value": entry["result"], "paging": {}}
        outcome = self.executors.of(tool).judge(tool, arguments, response)
        return entry if outcome.is_answer and is_final(outcome, tool, probe) else None

    async def _record(
        self, tool: Tool, probe: Probe, arguments: JsonObject, earlier: list[Write], key: str
    ) -> Json:
        if self._dry_run:
            raise NotCached
        async with self._calling.setdefault(key, asyncio.Lock()):
            if (entry := self._cache.get(key)) is not None:
                return entry
            outcome = await self._settle(tool, probe, arguments, earlier, key)
            # What a control call has confirmed stands, however much it looks like an outage.
            entry = {"response": outcome.response, "stands": not is_final(outcome, tool, probe)}
            # A mask or a replay may keep the response from telling the same again. Then its verdict is stored.
            if not outcome.response or self._answer_in(entry, tool, probe, arguments) != _answer_of(outcome):
                entry = _answer_of(outcome) | {"stands": True}
            return self._cache.put(key, entry, source=tool.source)

    def _may_repeat(self, tool: Tool) -> bool:
        return self.executors.may_call(tool) and (tool.effect == "read" or self.executors.is_resettable(tool))

    async def _settle(
        self, tool: Tool, probe: Probe, arguments: JsonObject, earlier: list[Write], key: str
    ) -> CallOutcome:
        """An outcome that the arguments alone account for."""
        self.outages.check(tool, key)
        await self.executors.start_clean(tool)
        outcome = await self.executors.call(tool, arguments, earlier)
        if is_final(outcome, tool, probe):
            return outcome
        if not (probe.samples and self._may_repeat(tool)):
            await self.executors.check_credentials()
            raise await self.outages.note(tool, outcome, only_call=key)

        self.outages.check(tool, key)
        control = await self.executors.call(tool, probe.samples[0].arguments)
        if control.verdict is Verdict.NEEDS_KEY and self.executors.of(tool).signs(tool):
            raise refused_credential(tool.source, f"{tool.name}: {control.evidence}")
        if not is_final(control, tool, probe):
            raise await self.outages.note(tool, control)
        # An outage may have ended just before the control call.
        if outcome.temporary or 200 <= (outcome.status or 0) < 300:
            outcome = await self.executors.call(tool, arguments, earlier)
        if outcome.temporary and outcome.verdict is Verdict.BLOCKED:
            # A rate limit says nothing of the arguments.
            raise await self.outages.note(tool, outcome, only_call=key)
        return outcome


def _answer_of(outcome: CallOutcome) -> JsonObject:
    if outcome.is_answer:
        return {"result": outcome.shown}
    return {"failure": outcome.evidence, "error": outcome.error}
