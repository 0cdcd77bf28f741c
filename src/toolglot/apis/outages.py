"""What is down, and left alone for the rest of a run: one call, one tool, or a whole API."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable

from toolglot.apis.executors import Executors
from toolglot.apis.http.verdicts import says_only_a_message
from toolglot.apis.outcomes import CallOutcome
from toolglot.errors import ToolglotError, join_names
from toolglot.records import Reason, Rejected
from toolglot.tools import Probe, Tool, Verdict

_MOST_WITNESSES = 4
# Among hundreds of APIs a few are down on any night, which must not stop every build.
_BEARABLE_SHARE = 0.05

_Api = tuple[str, str, bytes]


def is_final(outcome: CallOutcome, tool: Tool, probe: Probe) -> bool:
    """Whether the API was plainly working, and gave its answer to these very arguments."""
    if not outcome.is_alive and (outcome.verdict is not Verdict.CALL_FAILED or outcome.temporary):
        return False
    is_2xx = 200 <= (outcome.status or 0) < 300
    if not (is_2xx and probe.samples and tool.effect == "read") or outcome.is_empty:
        return True
    # A notice of maintenance may come as a 200: with an error, with nothing, or as a message in place of data.
    had_data = not any(says_only_a_message(sample.result) for sample in probe.samples)
    return outcome.is_alive and not (had_data and says_only_a_message(outcome.result))


class Outages:
    def __init__(self, executors: Executors) -> None:
        self._executors = executors
        self._tools: dict[_Api, list[tuple[Tool, Probe]]] = {}
        self._may_stop = False
        self._causes: dict[_Api | str, str] = {}  # by API, tool name or call key
        self._checking: defaultdict[_Api, asyncio.Lock] = defaultdict(asyncio.Lock)

    def watch(self, usable: Iterable[tuple[Tool, Probe]], *, may_stop: bool) -> None:
        """Names the run's tools. With `may_stop`, an API that is wholly down fails the run."""
        tools = defaultdict(list)
        for tool, probe in usable:
            tools[_api_of(tool)].append((tool, probe))
        self._tools, self._may_stop = dict(tools), may_stop

    def check(self, tool: Tool, key: str) -> None:
        """Raises if this call is not to be made."""
        if _api_of(tool) in self._causes:
            self._stop_if_unbearable()
        for scope in (_api_of(tool), tool.name, key):
            if scope in self._causes:
                raise Rejected(Reason.API_UNAVAILABLE, self._causes[scope])

    async def note(self, tool: Tool, outcome: CallOutcome, *, only_call: str | None = None) -> Rejected:
        """Leaves the tool alone, or only one call of it, and finds out whether its whole API is down."""
        api, scope = _api_of(tool), only_call or tool.name
        cause = outcome.evidence + (" with a message in place of data" if outcome.is_alive else "")
        # Other rows wait for the answer, so that none goes on to a model in vain.
        async with self._checking[api]:
            if api not in self._causes and scope not in self._causes:
                if await self._is_down(tool, outcome, is_one_call=bool(only_call)):
                    self._causes[api] = cause
                self._causes[scope] = cause
        if api in self._causes:
            self._stop_if_unbearable()
        return Rejected(Reason.API_UNAVAILABLE, self._causes.get(scope) or self._causes[api])

    async def _is_down(self, failed: Tool, outcome: CallOutcome, *, is_one_call: bool) -> bool:
        """The samples of the API's other reads tell. Without any, the kind of failure must."""
        known = self._tools.get(_api_of(failed), [])
        others = [pair for pair in known if pair[0].name != failed.name and pair[0].name not in self._causes]
        witnesses = [(tool, probe) for tool, probe in others if tool.effect == "read" and probe.samples]
        witnesses.sort(key=lambda pair: pair[1].verdict is not Verdict.ALIVE)
        for tool, probe in witnesses[:_MOST_WITNESSES]:
            if is_final(await self._executors.call(tool, probe.samples[0].arguments), tool, probe):
                return False
        if witnesses:
            return True
        if is_one_call:
            return outcome.temporary and outcome.had_no_effect and not outcome.status
        is_of_host = outcome.temporary and (outcome.verdict is Verdict.BLOCKED or not outcome.status)
        return is_of_host or (bool(known) and not others)

    def _stop_if_unbearable(self) -> None:
        down = [api for api in self._tools if api in self._causes]
        lost, total = sum(len(self._tools[api]) for api in down), sum(map(len, self._tools.values()))
        if self._may_stop and down and (lost == total or lost > max(1, total * _BEARABLE_SHARE)):
            names = join_names(sorted({app for _, app, _ in down}))
            raise ToolglotError(
                f"the API {names} is down ({self._causes[down[0]]}), and with it {lost} of {total} tools. "
                "Wait until it is back, or add --accept-drop to build without it"
            )


def _api_of(tool: Tool) -> _Api:
    return tool.source, tool.app, tool.server.netloc
