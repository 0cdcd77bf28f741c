"""The openai client for a role, and a check that its server is there."""

import os
import socket
from importlib.metadata import version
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
_LARGEST_REPLY = 8_000_000
_IDLE_SECONDS = 4  # uvicorn, and so vLLM, closes a connection after five


class Connection(httpx2.AsyncClient):
    """Hands each request straight to aiohttp.

    openai's own aiohttp client also passes it through httpx's cookies, redirects and authentication, and copies
    its headers five times. None of that is wanted, and it lowers the requests a second.
    """

    def __init__(self, role: Role, base_url: str, headers: dict[str, str]) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        self._role = role
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=role.concurrency, keepalive_timeout=_IDLE_SECONDS, ssl=tls_context()
            ),
            cookie_jar=aiohttp.DummyCookieJar(),  # a balancer's cookie would pin all requests to one replica
            proxy=proxy_for(base_url),
            timeout=aiohttp.ClientTimeout(role.timeout_seconds, sock_connect=CONNECT_SECONDS),
            headers={"Content-Type": "application/json"} | headers,
        )

    def build_request(self, method: str, url: httpx2.URL | str, **parts: Any) -> httpx2.Request:
        return httpx2.Request(method, url, params=parts["params"], stream=httpx2.ByteStream(parts["content"]))

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        try:
            async with self._session.request(
                request.method,
                str(request.url),
                data=request.read(),
                allow_redirects=False,
            ) as response:
                content = bytearray()
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > _LARGEST_REPLY:
                        raise httpx2.ReadTimeout(f"its reply is larger than {_LARGEST_REPLY // 10**6} MB")
        except TimeoutError as error:
            raise httpx2.ReadTimeout(
                f"Timeout: no whole reply within timeout_seconds = {self._role.timeout_seconds:g}"
            ) from error
        except aiohttp.ClientError as error:
            raise httpx2.TransportError(str(error)) from error
        # No other header is read: aiohttp has decompressed the content, and JSON is UTF-8.
        headers = [header for header in response.raw_headers if header[0].lower() == b"retry-after"]
        return httpx2.Response(response.status, headers=headers, content=bytes(content), request=request)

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
    connection = Connection(role, role.base_url, _headers(role, key))
    return openai.AsyncOpenAI(
        base_url=base_url_of(role),
        api_key="unused",
        default_query=role.query,
        max_retries=0,
        http_client=connection,
    )


def open_batch_client(role: Role, key: str) -> openai.AsyncOpenAI:
    """One that can also send files."""

    async def own_headers(request: httpx2.Request) -> None:
        framing = {
            name: value for name, value in request.headers.items() if name.startswith(("host", "content-"))
        }
        request.headers = httpx2.Headers(framing | _headers(role, key))

    base_url = base_url_of(role)
    http = httpx2.AsyncClient(
        event_hooks={"request": [own_headers]},
        verify=tls_context(),
        proxy=proxy_for(base_url),
        trust_env=False,
    )
    return openai.AsyncOpenAI(
        base_url=base_url,
        api_key="unused",
        default_query=role.query,
        timeout=role.timeout_seconds,
        max_retries=0,
        http_client=http,
    )


def _headers(role: Role, key: str) -> dict[str, str]:
    """All that is sent. The client's own would carry OpenAI's keys and headers from the environment to any server."""
    headers = {"User-Agent": f"toolglot/{version('toolglot')}", "Accept": "application/json"}
    if urlsplit(base_url_of(role)).hostname == "api.openai.com":
        names = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
        headers |= {header: os.environ[name] for header, name in names.items() if name in os.environ}
    signed = {role.api_key_header: key} if role.api_key_header else {"Authorization": f"Bearer {key}"}
    return headers | role.headers | (signed if key else {})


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
