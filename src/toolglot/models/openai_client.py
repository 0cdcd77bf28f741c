"""The openai client for a role, and a check that its server is there."""

import socket
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import httpx2
import openai

from toolglot.errors import ToolglotError
from toolglot.models.embedded import EmbeddedTransport
from toolglot.network import proxy_for, tls_context
from toolglot.recipes.roles import Role
from toolglot.recipes.settings import read_secret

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
        content, headers = httpx2.ByteStream(parts["content"]), {"headers": parts["headers"]}
        return httpx2.Request(method, url, params=parts["params"], stream=content, extensions=headers)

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


def key_of(name: str, role: Role) -> str:
    return read_secret(role.api_key_env, f"the {name}") if role.api_key_env else ""


def base_url_of(role: Role) -> str:
    return (role.base_url or "http://embedded.invalid/v1").rstrip("/")


def open_client(role: Role, key: str) -> openai.AsyncOpenAI:
    if role.base_url is None:
        embedded = httpx2.AsyncClient(transport=EmbeddedTransport(role.model_id), trust_env=False)
        return openai.AsyncOpenAI(
            base_url=base_url_of(role), api_key="unused", max_retries=0, http_client=embedded
        )
    in_header = {role.api_key_header: key} if role.api_key_header else {}
    return openai.AsyncOpenAI(
        base_url=base_url_of(role),
        # Never empty: the client would fall back on OPENAI_API_KEY and send that to any server.
        api_key=key if key and not in_header else "unused",
        default_headers=role.headers | in_header,
        default_query=role.query,
        timeout=role.timeout_seconds,
        max_retries=0,
        http_client=Connection(role, role.base_url),
    )


def check_reachable(name: str, role: Role) -> None:
    """Open a connection and send nothing."""
    if role.base_url is None:
        return
    proxy = proxy_for(role.base_url)
    address = urlsplit(proxy or role.base_url)
    port = address.port or (443 if address.scheme == "https" else 80)
    try:
        socket.create_connection((address.hostname, port), CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        route = f" through the proxy {address.hostname}" if proxy else ""
        raise ToolglotError(f"cannot reach the {name} at {role.base_url}{route}: {error}") from None
