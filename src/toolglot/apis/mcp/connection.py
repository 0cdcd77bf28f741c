"""One MCP server, started when it is needed and again after it has failed."""

import asyncio
import logging
import re
import sys
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Literal, TypeVar

import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from toolglot.apis.http.web import Web
from toolglot.apis.mcp.results import ServerFailed
from toolglot.apis.mcp.servers import McpServer, filled
from toolglot.apis.mcp.web_transport import WebTransport
from toolglot.errors import UsageError
from toolglot.recipes.apis import Http
from toolglot.secrets import Secrets
from toolglot.tools import Tool

T = TypeVar("T")

_DEADLINES_TO_START = 12  # a command such as npx may first have to download the server
_MOST_PAGES = 200

# It logs a traceback for whatever it also raises.
logging.getLogger("mcp").setLevel(logging.CRITICAL)


class Connection:
    """It takes one call at a time, so that a call which hangs or crashes the server costs no other."""

    def __init__(self, server: McpServer, greeter: Tool, web: Web, http: Http, secrets: Secrets) -> None:
        """`greeter` is a read of this server's, on whose behalf all is sent that is no call."""
        self._server, self._greeter, self._web, self._http, self._secrets = (
            server,
            greeter,
            web,
            http,
            secrets,
        )
        self._turn, self._closing = asyncio.Lock(), asyncio.Event()
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._transport: WebTransport | None = None
        self._last_words = ""

    async def list_tools(self) -> list[types.Tool]:
        tools, cursor = list[types.Tool](), None
        for _ in range(_MOST_PAGES):
            page = await self._ask(lambda client: client.list_tools(cursor=cursor), self._greeter)  # noqa: B023
            tools += page.tools
            if page.next_cursor in (None, "", cursor):
                return tools
            cursor = page.next_cursor
        raise ServerFailed(f"its list of tools has more than {_MOST_PAGES} pages")

    async def call(self, tool: Tool, name: str, arguments: dict[str, object]) -> types.CallToolResult:
        return await self._ask(lambda client: client.call_tool(name, arguments), tool)

    async def _ask(self, request: Callable[[Client], Awaitable[T]], tool: Tool) -> T:
        async with self._turn:
            client = await self._started()
            if self._transport:
                self._transport.tool, self._transport.status, self._transport.obstacle = tool, None, None
            try:
                # Over HTTP, each request has its own deadline, and may first wait for its turn at the host.
                async with asyncio.timeout(
                    self._http.deadline_seconds * (_DEADLINES_TO_START if self._transport else 1)
                ):
                    return await request(client)
            except Exception as error:
                is_broken = (
                    isinstance(error, ConnectionClosedError | SessionNotFoundError) or self._has_http_fault()
                )
                if isinstance(error, MCPError) and not is_broken:
                    raise ServerFailed(error.message, is_refusal=True) from None
                raise await self._failure(
                    error, was_sent=not isinstance(error, SessionNotFoundError)
                ) from None

    def _has_http_fault(self) -> bool:
        return bool(
            self._transport and (self._transport.obstacle or self._transport.status not in (None, 400))
        )

    async def _started(self) -> Client:
        if self._client:
            return self._client
        try:
            try:
                # The handshake goes first: an older server may crash on, or ignore, a request that it does not know.
                return await self._start("legacy")
            except MCPError as error:
                if isinstance(error, ConnectionClosedError) or self._has_http_fault():
                    raise
                await self._stop()
                return await self._start("auto")
        except UsageError:
            raise
        except Exception as error:
            raise await self._failure(error, was_sent=False) from None

    async def _start(self, mode: Literal["legacy", "auto"]) -> Client:
        ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._closing.clear()
        self._holder = asyncio.create_task(self._hold(mode, ready))
        self._client = await ready
        return self._client

    async def _hold(self, mode: Literal["legacy", "auto"], ready: "asyncio.Future[Client]") -> None:
        """The SDK's client must be opened and closed by one task."""
        with TemporaryFile("w+", errors="replace") as errors:
            try:
                async with AsyncExitStack() as stack:
                    client = Client(self._streams(errors), mode=mode, cache=None, validate_tool_results=False)
                    async with asyncio.timeout(_DEADLINES_TO_START * self._http.deadline_seconds):
                        await stack.enter_async_context(client)
                    ready.set_result(client)
                    await self._closing.wait()
            except Exception as error:
                while isinstance(error, ExceptionGroup):
                    error = error.exceptions[0]
                if not ready.done():
                    ready.set_exception(error)
            finally:
                self._client = None
                errors.seek(0)
                lines = [line.strip() for line in errors if line.strip()]
                telling = [line for line in lines if re.search(r"Error\b|cannot|larger than", line)]
                self._last_words = (telling or lines or [""])[-1]

    def _streams(self, errors: IO[str]) -> Any:
        server, user = self._server, f"the server '{self._server.name}'"

        def fill(values: dict[str, str]) -> dict[str, str]:
            return {
                name: filled(value, self._secrets, user, is_secret=True) for name, value in values.items()
            }

        if server.url:
            url = filled(server.url, self._secrets, user)
            self._web.admit(url)
            self._transport = WebTransport(self._web, self._greeter, fill(server.headers))
            client = httpx2.AsyncClient(transport=self._transport, timeout=None, trust_env=False)
            return streamable_http_client(url, http_client=client, keep_open_on_network_error=True)
        guard = ["-I", "-S", str(Path(__file__).with_name("guard.py")), str(self._http.max_response_bytes)]
        command = [filled(part, self._secrets, user) for part in server.command]
        parameters = StdioServerParameters(
            command=sys.executable, args=guard + command, env=fill(server.env), cwd=server.folder
        )
        return stdio_client(parameters, errors)  # type: ignore[arg-type]

    async def _failure(self, error: Exception, *, was_sent: bool) -> ServerFailed:
        status, obstacle = (
            (self._transport.status, self._transport.obstacle) if self._transport else (None, None)
        )
        await self._stop()
        if obstacle or status:
            return ServerFailed(
                str(obstacle or f"HTTP {status}"), was_sent=was_sent, status=status, obstacle=obstacle
            )
        if isinstance(error, TimeoutError):
            return ServerFailed(
                "it did not answer in time; http.deadline_seconds sets the limit", was_sent=was_sent
            )
        return ServerFailed(self._last_words or f"the server failed: {error}", was_sent=was_sent)

    async def _stop(self) -> None:
        self._closing.set()
        if self._holder:
            await asyncio.wait([self._holder])

    async def aclose(self) -> None:
        """The next call starts it anew."""
        async with self._turn:
            await self._stop()
