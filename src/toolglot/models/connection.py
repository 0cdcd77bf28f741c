"""The openai client for a model server, and the HTTP client under it."""

from typing import Any

import aiohttp
import httpx2
import openai
from openai._models import FinalRequestOptions

from toolglot.calling.network import proxy_for, tls_context
from toolglot.recipes.roles import Role

CONNECT_SECONDS = 5
_IDLE_SECONDS = 4  # uvicorn, and so vLLM, closes a connection after five


class Connection(httpx2.AsyncClient):
    """Hands each request straight to aiohttp.

    openai's own aiohttp client also passes it through httpx's cookies, redirects and authentication, and copies
    its headers five times. None of that is wanted, and it lowers the requests a second.
    """

    def __init__(self, role: Role, base_url: str) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=role.concurrency, keepalive_timeout=_IDLE_SECONDS, ssl=tls_context()
            ),
            cookie_jar=aiohttp.DummyCookieJar(),  # a balancer's cookie would pin all requests to one replica
            proxy=proxy_for(base_url),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=role.timeout_seconds),
        )

    def build_request(self, method: str, url: httpx2.URL | str, **parts: Any) -> httpx2.Request:
        return httpx2.Request(
            method,
            url,
            params=parts["params"],
            stream=httpx2.ByteStream(parts["content"]),
            extensions={"headers": parts["headers"]},
        )

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        try:
            async with self._session.request(
                request.method,
                str(request.url),
                data=request.read(),
                headers=request.extensions["headers"],
                allow_redirects=False,
            ) as response:
                content = await response.read()
        except aiohttp.ClientError as error:
            raise httpx2.TransportError(str(error)) from error
        # No other header is read: aiohttp has decompressed the content, and JSON is UTF-8.
        headers = [header for header in response.raw_headers if header[0].lower() == b"retry-after"]
        return httpx2.Response(response.status, headers=headers, content=content, request=request)

    async def aclose(self) -> None:
        await self._session.close()


class ServerClient(openai.AsyncOpenAI):
    """For one role over a `Connection`. Its requests differ only in content, so the rest is worked out once."""

    _options: FinalRequestOptions | None = None
    _first: httpx2.Request | None = None

    async def post(
        self, path: str, *, cast_to: Any, content: Any = None, options: Any = None, **_: Any
    ) -> Any:
        self._options = self._options or FinalRequestOptions.construct(method="post", url=path, **options)
        return await self.request(cast_to, self._options.model_copy(update={"content": content}))

    def _build_request(self, options: Any, **more: Any) -> httpx2.Request:
        first = self._first = self._first or super()._build_request(options, **more)
        content = httpx2.ByteStream(options.content)
        return httpx2.Request(first.method, first.url, stream=content, extensions=first.extensions)
