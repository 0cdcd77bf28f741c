"""One request on the wire: to an address that was checked, within a deadline and a size."""

import asyncio
import socket
import ssl
import time
import zlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property

import httpx

from toolglot.apis.http.responses import HttpResponse, Obstacle, Unreachable
from toolglot.errors import UsageError
from toolglot.network import (
    INTERNAL_DOMAINS,
    Resolver,
    as_address,
    host_name,
    is_loopback,
    is_public,
    is_within,
    proxy_for,
    tls_context,
)
from toolglot.tools import SANDBOX_ORIGIN

# Together well under the usual limit of 1,024 open files.
_MOST_BUSY, _MOST_IDLE = 256, 128
# A transport wants a context even for plain HTTP, and loading the authorities is slow.
_TRUSTS_NOBODY = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@dataclass(frozen=True)
class _Route:
    """Connections go to the very addresses that were checked, so a second DNS answer cannot divert them."""

    addresses: list[str]
    port: int | None
    proxy: str | None = None


class Connections:
    def __init__(
        self, named_hosts: set[str], resolver: Resolver, sandbox_port: Callable[[], Awaitable[int]] | None
    ) -> None:
        self._named_hosts = named_hosts
        self._resolver = resolver
        self._sandbox_port = sandbox_port
        self._routes: dict[str, _Route] = {}
        self._busy = asyncio.Semaphore(_MOST_BUSY)
        # A pool scans all its connections for each request, so each has a transport of its own.
        self._idle: list[tuple[str, httpx.AsyncHTTPTransport]] = []
        self.private_hosts: set[str] = set()

    async def exchange(self, request: httpx.Request, seconds: float, max_bytes: int) -> HttpResponse:
        origin, host = origin_of(request.url), host_name(request.url)
        if origin == SANDBOX_ORIGIN and self._sandbox_port:
            self._routes[origin] = _Route(["127.0.0.1"], await self._sandbox_port())
        route = self._routes.get(origin) or await self._find_route(request.url)
        async with self._busy:
            # The server may be closing an idle connection, which only a request that can be repeated survives.
            idle = self._take_idle(origin) if request.method == "GET" else None
            transport = idle or self._new_transport(origin, route)
            try:
                async with asyncio.timeout(seconds):
                    response = await _exchange(transport, request, route, seconds, max_bytes)
            except BaseException as error:
                await transport.aclose()
                if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                    self._routes.pop(origin, None)
                if isinstance(error, TimeoutError | httpx.TransportError | ssl.SSLError):
                    raise _explain(error, host) from None
                raise
            if request.method == "GET":
                self._idle.append((origin, transport))
            else:
                await transport.aclose()
            if len(self._idle) > _MOST_IDLE:
                await self._idle.pop(0)[1].aclose()
            return response

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop()[1].aclose()

    async def _find_route(self, url: httpx.URL) -> _Route:
        host, origin = host_name(url), origin_of(url)
        proxy = proxy_for(origin)
        try:
            addresses = [host] if as_address(host) else await self._resolver(host)
        except (OSError, UnicodeError) as error:
            if not proxy:
                passing = isinstance(error, socket.gaierror) and error.errno == socket.EAI_AGAIN
                obstacle = Obstacle.NO_CONNECTION if passing else Obstacle.NO_SUCH_HOST
                raise Unreachable(f"the name {host} does not resolve", obstacle) from None
            addresses = []  # in many companies only the proxy can resolve outside names
        if not (all(map(is_public, addresses)) if addresses else _sounds_public(host)):
            if host not in self._named_hosts:
                advice = "name it in a base_url or in private_hosts to allow it"
                raise Unreachable(f"{host} is a private address; {advice}", Obstacle.FORBIDDEN)
            self.private_hosts.add(host)
        route = _Route(addresses, url.port, None if any(map(is_loopback, addresses)) else proxy)
        self._routes[origin] = route
        return route

    def _take_idle(self, origin: str) -> httpx.AsyncHTTPTransport | None:
        for index in reversed(range(len(self._idle))):
            if self._idle[index][0] == origin:
                return self._idle.pop(index)[1]
        return None

    def _new_transport(self, origin: str, route: _Route) -> httpx.AsyncHTTPTransport:
        tls = self._tls if origin.startswith("https") else _TRUSTS_NOBODY
        try:
            return httpx.AsyncHTTPTransport(verify=tls, proxy=route.proxy)
        except (ValueError, ImportError, httpx.InvalidURL):
            raise UsageError("a proxy variable must hold an http:// or https:// address") from None

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context()


def origin_of(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode('ascii')}"


def _sounds_public(host: str) -> bool:
    domain, _, ending = host.rpartition(".")
    return bool(domain) and ending[:1].isalpha() and not is_within(host, INTERNAL_DOMAINS)


async def _exchange(
    transport: httpx.AsyncHTTPTransport, request: httpx.Request, route: _Route, seconds: float, max_bytes: int
) -> HttpResponse:
    started = time.monotonic()
    response = await _open(transport, request, route, seconds)
    content = bytearray()
    try:
        async for chunk in response.aiter_raw():
            content += chunk
            if len(content) > max_bytes:
                break
    finally:
        await response.aclose()
    encoding = response.headers.get("content-encoding", "").lower()
    if len(content) > max_bytes or len(body := _inflate(bytes(content), encoding, max_bytes + 1)) > max_bytes:
        raise Unreachable(f"the response is larger than {max_bytes:,} bytes")
    taken = time.monotonic() - started
    return HttpResponse(
        request.url, response.status_code, response.headers, body, response.encoding or "utf-8", taken
    )


async def _open(
    transport: httpx.AsyncHTTPTransport, request: httpx.Request, route: _Route, seconds: float
) -> httpx.Response:
    if route.proxy:
        return await transport.handle_async_request(request)
    host = host_name(request.url)
    for address in list(route.addresses):
        is_last = address == route.addresses[-1]
        pinned = httpx.Request(
            request.method,
            request.url if address == host else request.url.copy_with(host=address, port=route.port),
            headers=request.headers,
            stream=request.stream,
            extensions={"sni_hostname": host, "timeout": {"connect": None if is_last else seconds / 4}},
        )
        try:
            return await transport.handle_async_request(pinned)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            if is_last:
                raise
    raise httpx.ConnectError("no address")


def _inflate(content: bytes, encoding: str, max_bytes: int) -> bytes:
    """httpx would inflate all of it before the size could be checked."""
    if not content or encoding not in ("gzip", "x-gzip", "deflate", "br", "zstd"):
        return content
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        inflated = inflater.decompress(content, max_bytes)
        if inflater.eof or len(inflated) == max_bytes:
            return inflated
    except zlib.error:
        pass
    raise Unreachable(f"the response's {encoding} compression cannot be read")


def _explain(error: Exception, host: str) -> Unreachable:
    if isinstance(error, TimeoutError):
        return Unreachable(f"{host} did not answer within the deadline", Obstacle.TOO_SLOW)
    if isinstance(error, httpx.LocalProtocolError):
        return Unreachable("the request holds a header that HTTP does not allow")
    if isinstance(error, httpx.ProxyError):
        return Unreachable(f"the proxy gave no connection to {host}: {error}", Obstacle.NO_CONNECTION)
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        advice = "for a private authority, set SSL_CERT_FILE"
        return Unreachable(f"the certificate of {host} is not trusted; {advice}", Obstacle.NO_SUCH_HOST)
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        return Unreachable(f"no connection to {host}", Obstacle.NO_CONNECTION)
    return Unreachable(f"{host} dropped the connection", Obstacle.DROPPED)
