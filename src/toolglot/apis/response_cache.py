"""API results for rows: each call is made once, and remembered."""

import asyncio
from collections import defaultdict
from weakref import WeakValueDictionary

from toolglot.apis.executors import CallOutcome, Executors, refused_credential
from toolglot.canonical import Json, JsonObject, digest
from toolglot.records import NotCached, Reason, Rejected
from toolglot.storage.cache import Cache
from toolglot.tools import Probe, Tool, Verdict

# One broken route does not close a host. This many, with no success between them, do.
_BROKEN_ROUTES = 3


class ResponseCache:
    def __init__(self, executors: Executors, cache: Cache, epoch: int, *, dry_run: bool = False) -> None:
        self._executors, self._cache, self._epoch, self._dry_run = executors, cache, epoch, dry_run
        self._calling: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        # Why a host, a tool or one call is left alone for the rest of the run.
        self._unavailable: dict[tuple[str, str], str] = {}
        self._broken_routes: defaultdict[str, set[str]] = defaultdict(set)

    async def result(self, tool: Tool, probe: Probe, arguments: JsonObject) -> Json:
        """Raises Rejected: CALL_FAILED is final, while API_UNAVAILABLE holds for this run only."""
        executor = self._executors.of(tool)
        setting, call = executor.setting_of(tool), executor.key_of(tool, arguments)
        key = digest("api", setting, call, probe.recording, self._epoch)
        if (entry := await self._cache.fetch(key)) is not None:
            return _result_in(entry)
        if self._dry_run:
            raise NotCached
        async with self._calling.setdefault(key, asyncio.Lock()):
            if (entry := self._cache.get(key)) is None:
                outcome = await self._settle(tool, probe, arguments, key)
                entry = {"result": outcome.shown} if outcome.is_answer else {"failure": outcome.evidence}
                entry = self._cache.put(key, entry, source=tool.source)
        return _result_in(entry)

    async def _settle(self, tool: Tool, probe: Probe, arguments: JsonObject, key: str) -> CallOutcome:
        """An outcome that the arguments alone account for."""
        host = tool.server.netloc.decode()
        for scope in (("host", host), ("tool", tool.name), ("call", key)):
            if scope in self._unavailable:
                raise Rejected(Reason.API_UNAVAILABLE, self._unavailable[scope])
        outcome = await self._executors.call(tool, arguments)
        if outcome.is_alive:
            self._broken_routes[host].clear()
        if _is_final(outcome):
            return outcome
        may_repeat = tool.operation and tool.operation.is_idempotent
        if not (probe.samples and may_repeat and self._executors.may_call(tool)):
            await self._executors.check_credentials()
            raise self._leave_alone(("call", key), outcome)

        control = await self._executors.call(tool, probe.samples[0].arguments)
        if control.verdict is Verdict.NEEDS_KEY and self._executors.of(tool).signs(tool):
            raise refused_credential(tool.source, f"{tool.name}: {control.evidence}")
        if not _is_final(control):
            self._broken_routes[host].add(tool.name)
            is_whole_host = control.temporary and (control.verdict is Verdict.BLOCKED or not control.status)
            is_whole_host |= len(self._broken_routes[host]) >= _BROKEN_ROUTES
            raise self._leave_alone(("host", host) if is_whole_host else ("tool", tool.name), control)
        self._broken_routes[host].clear()
        # An outage may have ended just before the control call.
        if outcome.temporary:
            outcome = await self._executors.call(tool, arguments)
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
        raise Rejected(Reason.CALL_FAILED, entry["failure"])
    return entry["result"]
