"""API results for rows: each call is made once, and remembered."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from weakref import WeakValueDictionary

from toolglot.apis.executors import Executors, writes_before
from toolglot.apis.outcomes import CallOutcome, Write, refused_credential
from toolglot.canonical import Json, JsonObject, digest
from toolglot.records import CallFailed, NotCached, Reason, Rejected
from toolglot.storage.cache import Cache
from toolglot.tools import Probe, Tool, Verdict

# One broken route does not close a host. This many, with no success between them, do.
_BROKEN_ROUTES = 3


class ResponseCache:
    def __init__(self, executors: Executors, cache: Cache, epoch: int, *, dry_run: bool = False) -> None:
        self.executors, self._cache, self._epoch, self._dry_run = executors, cache, epoch, dry_run
        self._calling: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        # Why a host, a tool or one call is left alone for the rest of the run.
        self._unavailable: dict[tuple[str, str], str] = {}
        self._broken_routes: defaultdict[str, set[str]] = defaultdict(set)

    async def result(
        self, tool: Tool, probe: Probe, arguments: JsonObject, writes: Sequence[Write] = ()
    ) -> Json:
        """After the row's own `writes`. Raises Rejected: CALL_FAILED is final, API_UNAVAILABLE only for this run."""
        executor, earlier = self.executors.of(tool), writes_before(tool, writes)
        setting, call = executor.setting_of(tool), executor.key_of(tool, arguments)
        world = [[executor.key_of(write.tool, write.arguments), write.result] for write in earlier]
        key = digest("api", setting, call, probe.recording, self._epoch, *world)
        if (entry := await self._cache.fetch(key)) is not None:
            return _result_in(entry)
        if self._dry_run:
            raise NotCached
        async with self._calling.setdefault(key, asyncio.Lock()):
            if (entry := self._cache.get(key)) is None:
                outcome = await self._settle(tool, probe, arguments, earlier, key)
                failure = {"failure": outcome.evidence, "error": outcome.error}
                entry = {"result": outcome.shown} if outcome.is_answer else failure
                entry = self._cache.put(key, entry, source=tool.source)
        return _result_in(entry)

    async def _settle(
        self, tool: Tool, probe: Probe, arguments: JsonObject, earlier: list[Write], key: str
    ) -> CallOutcome:
        """An outcome that the arguments alone account for."""
        host = tool.server.netloc.decode()
        for scope in (("host", host), ("tool", tool.name), ("call", key)):
            if scope in self._unavailable:
                raise Rejected(Reason.API_UNAVAILABLE, self._unavailable[scope])
        await self.executors.start_clean(tool)
        outcome = await self.executors.call(tool, arguments, earlier)
        if outcome.is_alive:
            self._broken_routes[host].clear()
        if _is_final(outcome):
            return outcome
        may_repeat = tool.effect == "read" or self.executors.is_resettable(tool)
        if not (probe.samples and may_repeat and self.executors.may_call(tool)):
            await self.executors.check_credentials()
            raise self._leave_alone(("call", key), outcome)

        control = await self.executors.call(tool, probe.samples[0].arguments)
        if control.verdict is Verdict.NEEDS_KEY and self.executors.of(tool).signs(tool):
            raise refused_credential(tool.source, f"{tool.name}: {control.evidence}")
        if not _is_final(control):
            self._broken_routes[host].add(tool.name)
            is_whole_host = control.temporary and (control.verdict is Verdict.BLOCKED or not control.status)
            is_whole_host |= len(self._broken_routes[host]) >= _BROKEN_ROUTES
            raise self._leave_alone(("host", host) if is_whole_host else ("tool", tool.name), control)
        self._broken_routes[host].clear()
        # An outage may have ended just before the control call.
        if outcome.temporary:
            outcome = await self.executors.call(tool, arguments, earlier)
        if outcome.temporary and outcome.verdict is Verdict.BLOCKED:
            raise self._leave_alone(("call", key), outcome)  # a rate limit says nothing of the arguments
        return outcome

    def _leave_alone(self, scope: tuple[str, str], outcome: CallOutcome) -> Rejected:
        return Rejected(Reason.API_UNAVAILABLE, self._unavailable.setdefault(scope, outcome.evidence))


def _is_final(outcome: CallOutcome) -> bool:
    """Whether the API was working, and gave its answer to these very arguments."""
    return outcome.is_alive or (outcome.verdict is Verdict.CALL_FAILED and not outcome.temporary)


def _result_in(entry: JsonObject) -> Json:
    if "failure" in entry:
        raise CallFailed(entry["failure"], entry.get("error"))
    return entry["result"]
