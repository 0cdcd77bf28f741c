"""Running a tool, whatever its kind. A write runs only where its source allows it, and safely."""

from collections.abc import Sequence
from pathlib import Path

from toolglot.apis.outcomes import CallOutcome, Executor, Write
from toolglot.apis.resettable import ResettableServer
from toolglot.apis.write_once import write_once
from toolglot.canonical import JsonObject, digest
from toolglot.recipes.apis import SANDBOX, Source
from toolglot.storage.cache import Cache
from toolglot.tools import Tool, Verdict


class Executors:
    def __init__(
        self, sources: list[Source], cache: Cache, locks: Path | None = None, **by_name: Executor
    ) -> None:
        """Processes that share the folder `locks` take turns at a server that can be reset."""
        self._sources = {source.name: source for source in sources}
        self._cache, self._locks, self._by_name = cache, locks, by_name
        self._servers: dict[str, ResettableServer] = {}

    def of(self, tool: Tool) -> Executor:
        """The tool must have one."""
        return self._by_name[tool.executor or ""]

    def _source_of(self, tool: Tool) -> Source:
        source = self._sources.get(tool.source) or Source(location="unknown")
        return source.for_operation(tool.operation)

    def may_call(self, tool: Tool) -> bool:
        return self.why_not_called(tool) is None

    def why_not_called(self, tool: Tool) -> str | None:
        if not tool.operation:
            return "the source says what this tool takes, but not how to call it; give a spec of its API"
        if reason := self.of(tool).why_not_called(tool):
            return reason
        if tool.effect == "read" or any(map(tool.is_named, self._source_of(tool).allow)):
            return None
        entry, rule = (
            (tool.operation, "only GET is sent")
            if tool.executor == "http"
            else (tool.name, "no write is sent")
        )
        return (
            f'{rule} unless allowed; add "{entry}" to its source\'s allow, or its reads if it changes nothing'
        )

    def is_resettable(self, tool: Tool) -> bool:
        return self.may_call(tool) and bool(self._source_of(tool).reset)

    def state_of(self, tool: Tool) -> Tool | None:
        """The read that shows all that writes can change at this tool's server."""
        entry = self._source_of(tool).state
        return self.of(tool).control(tool, entry) if entry and self.is_resettable(tool) else None

    def _server(self, tool: Tool) -> ResettableServer:
        source = self._source_of(tool)
        # The servers of one file share a command that resets them, so they take turns too.
        place = [source.name, source.reset] if tool.executor == "mcp" else [str(tool.server), source.reset]
        if (name := digest(place, str(tool.server))) not in self._servers:
            # Each process has a sandbox, and an object of a Python class, of its own.
            is_shared = source.location != SANDBOX and not tool.is_method
            lock = self._locks / f".server-{digest(place)}" if self._locks and is_shared else None
            self._servers[name] = ResettableServer(self.of(tool), tool, source.reset or "", lock)
        return self._servers[name]

    async def start_clean(self, tool: Tool) -> None:
        """Before a result is recorded: someone else may have used the server since the last run."""
        if self.is_resettable(tool):
            await self._server(tool).reset_once()

    async def call(self, tool: Tool, arguments: JsonObject, earlier: Sequence[Write] = ()) -> CallOutcome:
        """`earlier` holds the row's own writes at this tool's server."""
        if reason := self.why_not_called(tool):
            return CallOutcome(Verdict.NOT_PROBED, reason)
        if self.is_resettable(tool):
            return await self._server(tool).call(tool, arguments, earlier)
        if tool.effect == "write":
            return await write_once(self.of(tool), self._cache, tool, arguments)
        return await self.of(tool).call(tool, arguments)

    async def check_credentials(self) -> None:
        for executor in self._by_name.values():
            await executor.check_credentials()


def writes_before(tool: Tool, writes: Sequence[Write]) -> list[Write]:
    """Those that can affect this tool's result."""
    return [write for write in writes if (write.tool.source, write.tool.server) == (tool.source, tool.server)]
