"""The MCP client's HTTP requests go the way of all others, with the same credentials, guards and limits."""

import httpx
import httpx2

from toolglot.apis.http.responses import Unreachable
from toolglot.apis.http.web import Web
from toolglot.tools import Tool

_FRAMING = (
    "host",
    "content-length",
    "content-encoding",
    "transfer-encoding",
    "accept-encoding",
    "connection",
)


class WebTransport(httpx2.AsyncBaseTransport):
    def __init__(self, web: Web, tool: Tool, headers: dict[str, str]) -> None:
        self._web, self._headers = web, headers
        self.tool = tool  # on whose behalf it sends: only a read is tried again
        # What went wrong last, which the client does not pass on.
        self.status: int | None = None
        self.obstacle: Unreachable | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET":  # a stream of the server's own news, which would never end
            return httpx2.Response(405)
        headers = {
            name: value for name, value in request.headers.items() if name not in _FRAMING
        } | self._headers
        own = httpx.Request(request.method, str(request.url), headers=headers, content=await request.aread())
        try:
            response = await self._web.call(self.tool, own)
        except Unreachable as error:
            self.obstacle = error
            raise httpx2.TransportError(str(error)) from None
        if response.status >= 400 and request.method == "POST":
            self.status = response.status
        kept = [(name, value) for name, value in response.headers.items() if name not in _FRAMING]
        return httpx2.Response(response.status, headers=kept, content=response.content)
