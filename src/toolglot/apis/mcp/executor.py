"""Calling a tool of an MCP server or a Python file, and turning its answer into something that is safe to keep."""

import asyncio
import json
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from toolglot.apis.http.responses import DEEPEST, Obstacle, Unreachable, shallow
from toolglot.apis.http.verdicts import is_empty, is_error
from toolglot.apis.http.web import Web
from toolglot.apis.masks import apply_mask, hide_keys, with_address
from toolglot.apis.mcp.commands import is_command, run_command
from toolglot.apis.mcp.results import ServerFailed, value_in
from toolglot.apis.mcp.servers import McpServer, server_at, servers_of
from toolglot.apis.outcomes import CallOutcome
from toolglot.canonical import Json, JsonObject, canonical_json, digest, from_json, to_json
from toolglot.operations import Operation
from toolglot.recipes.apis import RESTART, Http, Mask, Source, is_url
from toolglot.secrets import Secrets
from toolglot.tools import Tool, Verdict

if TYPE_CHECKING:
    from toolglot.apis.mcp.connection import Connection

_LONGEST_QUOTE = 400
_VERDICT_OF_STATUS = {401: Verdict.NEEDS_KEY, 403: Verdict.BLOCKED, 429: Verdict.BLOCKED}


class McpExecutor:
    def __init__(self, web: Web, http: Http, sources: list[Source], secrets: Secrets, mask_key: str) -> None:
        self._web, self._http, self._secrets, self._mask_key = web, http, secrets, mask_key
        self._sources = {source.name: source for source in sources}
        self._servers: dict[str, list[McpServer]] = {}
        self._connections: dict[tuple[str, str], Connection] = {}
        self._settings: dict[tuple[str, str], str] = {}

    async def list_tools(self, source: Source, server: McpServer) -> list[JsonObject]:
        """Raises ServerFailed."""
        try:
            listed = await self._connection(source, server).list_tools()
        except ServerFailed as failure:
            raise replace(failure, cause=self._secrets.hide(failure.cause)) from None
        return [hide_keys(from_json(tool.model_dump_json(by_alias=True)), self._secrets) for tool in listed]

    def _server_of(self, tool: Tool) -> McpServer | None:
        if (source := self._sources.get(tool.source)) is None:
            return None
        if source.name not in self._servers:
            self._servers[source.name] = (
                [server_at(source)] if is_url(source.location) else servers_of(source)
            )
        own = (one for one in self._servers[source.name] if one.python_file or one.name == tool.app)
        return next(own, None)

    def _connection(self, source: Source, server: McpServer) -> "Connection":
        from toolglot.apis.mcp.connection import Connection  # the SDK takes a second to load

        if (key := (source.name, server.name)) not in self._connections:
            operation = Operation(method="MCP", base_url=server.address(source), path="", only_reads=True)
            greeter = Tool(
                name=server.name, description="", parameters={}, app=server.name, source=source.name
            )
            greeter = greeter.updated(operation=operation, origin=Path(source.location).name)
            self._connections[key] = Connection(server, greeter, self._web, self._http, self._secrets)
        return self._connections[key]

    def why_not_called(self, tool: Tool) -> str | None:
        return None if self._server_of(tool) else f"no source of the recipe names the server '{tool.app}'"

    def control(self, tool: Tool, entry: str) -> Tool:
        operation = tool.operation and tool.operation.updated(path=entry, bindings=[], only_reads=True)
        return tool.updated(name=entry, parameters={}, operation=operation)

    def key_of(self, tool: Tool, arguments: JsonObject) -> Json:
        return tool.app, tool.operation and tool.operation.path, canonical_json(arguments)

    def setting_of(self, tool: Tool) -> str:
        if (key := (tool.source, tool.app)) not in self._settings:
            source, server = self._sources[tool.source], self._server_of(tool)
            mask = None if source.mask == Mask() else [source.mask.model_dump(), self._mask_key]
            self._settings[key] = digest(
                source.name, server and server.setting, source.headers, source.public_url, mask
            )
        return self._settings[key]

    def may_share(self, producer: Tool, consumer: Tool) -> bool:
        # What a program on this machine knows may be anything, so it goes to no other host.
        return producer.source == consumer.source and (
            producer.app == consumer.app or consumer.server.scheme == "mcp"
        )

    def signs(self, tool: Tool) -> bool:
        server = self._server_of(tool)
        return bool(server and server.url and (server.headers or self._web.signs(tool)))

    async def check_credentials(self) -> None:
        """A refused one has already failed the listing of the tools."""

    async def reset(self, tool: Tool, entry: str) -> CallOutcome:
        source, server = self._sources[tool.source], self._server_of(tool)
        if entry == RESTART and server and not server.url:
            await self._connection(source, server).aclose()
            return CallOutcome(Verdict.ALIVE, "restarted")
        if is_command(entry):
            folder = Path(source.location).parent if not is_url(source.location) else None
            fault = await run_command(entry, folder, self._http.deadline_seconds)
            return CallOutcome(
                Verdict.CALL_FAILED if fault else Verdict.ALIVE, self._secrets.hide(fault or "done")
            )
        outcome = await self.call(self.control(tool, entry), {})
        return replace(outcome, verdict=Verdict.ALIVE) if outcome.is_empty else outcome

    async def call(self, tool: Tool, arguments: JsonObject) -> CallOutcome:
        source, server, operation = self._sources[tool.source], self._server_of(tool), tool.operation
        assert server and operation
        names = {binding.argument: binding.name for binding in operation.bindings}
        started = time.monotonic()
        try:
            answer = await self._connection(source, server).call(
                tool, operation.path, {names.get(name, name): value for name, value in arguments.items()}
            )
            value = shallow(value_in(from_json(json.dumps(answer.model_dump(by_alias=True, mode="json")))))
            return replace(
                self._read(tool, arguments, value, answer.is_error), seconds=time.monotonic() - started
            )
        except ServerFailed as failure:
            return (
                self._read(tool, arguments, failure.cause, True)
                if failure.is_refusal
                else self._failed(failure)
            )
        except (RecursionError, ValueError):
            return CallOutcome(Verdict.CALL_FAILED, f"the result is nested more than {DEEPEST} levels deep")
        except Unreachable as error:
            return CallOutcome(Verdict.CALL_FAILED, str(error))

    def _read(self, tool: Tool, arguments: JsonObject, raw: Json, has_failed: bool) -> CallOutcome:
        source = self._sources[tool.source]
        value = with_address(hide_keys(raw, self._secrets), tool.server, source.public_url)
        value, faked = apply_mask(value, source.mask, self._mask_key)
        is_unmaskable = bool(source.mask.fields) and isinstance(value, str)
        if has_failed or is_error(raw, list(arguments.values())):
            said = "it failed" if is_unmaskable else value
            quote = " ".join((said if isinstance(said, str) else to_json(said)).split())[:_LONGEST_QUOTE]
            error = said if isinstance(said, dict) and len(quote) < _LONGEST_QUOTE else {"error": quote}
            return CallOutcome(Verdict.CALL_FAILED, f"an error: {quote}", error=error)
        if tool.effect == "write" and (is_unmaskable or value in (None, "", [])):
            return CallOutcome(Verdict.ALIVE, "no error", result={"is_error": False})
        if is_unmaskable:
            return CallOutcome(Verdict.CALL_FAILED, "plain text, in which mask.fields cannot be found")
        if tool.effect == "read" and is_empty(value):
            return CallOutcome(Verdict.CALL_FAILED, "an empty result", result=value, is_empty=True)
        return CallOutcome(Verdict.ALIVE, "a result", result=value, faked=faked)

    def judge(self, tool: Tool, arguments: JsonObject, response: JsonObject) -> CallOutcome:
        """A server says itself whether a call failed, so a stored result stands."""
        return CallOutcome(Verdict.ALIVE, "a result", result=response["value"])

    def _failed(self, failure: ServerFailed) -> CallOutcome:
        """A crash or a hang in a call may be that call's own doing, as a 500 may."""
        is_down = not failure.was_sent or bool(
            failure.obstacle and failure.obstacle.obstacle is not Obstacle.BAD_REPLY
        )
        verdict = _VERDICT_OF_STATUS.get(
            failure.status or 0, Verdict.DEAD if is_down else Verdict.CALL_FAILED
        )
        return CallOutcome(
            verdict,
            self._secrets.hide(failure.cause)[:_LONGEST_QUOTE],
            failure.status,
            temporary=failure.status not in (401, 403),
            had_no_effect=not failure.was_sent or failure.status in _VERDICT_OF_STATUS,
        )

    async def aclose(self) -> None:
        await asyncio.gather(*(connection.aclose() for connection in self._connections.values()))
