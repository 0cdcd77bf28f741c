"""The one way out to other people's servers, for documents and API calls alike."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from urllib.parse import quote

import httpx

from toolglot.apis.http.connections import Connections, origin_of
from toolglot.apis.http.credentials import Credential, is_own_host, is_same_host
from toolglot.apis.http.politeness import Host
from toolglot.apis.http.responses import TEMPORARY_STATUSES, HttpResponse, Obstacle, Unreachable
from toolglot.apis.http.robots import Rule, is_allowed, rules_for
from toolglot.errors import UsageError
from toolglot.network import Resolver, host_name, is_within, system_resolver
from toolglot.operations import KeyPlace
from toolglot.recipes.apis import Http, Source, is_url
from toolglot.secrets import Secrets
from toolglot.tools import Tool

_AGENT = "toolglot"
_MOST_REDIRECTS = 5
_MAX_ROBOTS_BYTES = 512_000
# These failures are slow, or seldom pass, so each counts as several tries.
_TRIES_SPENT = {Obstacle.TOO_SLOW: 4, Obstacle.NO_CONNECTION: 3}


@dataclass(frozen=True)
class Page:
    url: str  # after redirects
    content_type: str  # the media type alone
    content: bytes
    text: str


@dataclass(frozen=True)
class _RequestContext:
    """What holds for a request and all its redirects and retries."""

    max_bytes: int
    source: Source | None = None
    tool: Tool | None = None  # None for a document
    credentials: Sequence[Credential] = ()
    repeatable: bool = True
    obey_robots: bool = False

    def keys_for(self, url: httpx.URL) -> list[tuple[Credential, KeyPlace]]:
        return [(one, place) for one in self.credentials if (place := one.place(url, self.tool))]


class Web:
    def __init__(
        self,
        http: Http,
        sources: list[Source],
        secrets: Secrets,
        sandbox_port: Callable[[], Awaitable[int]],
        resolver: Resolver = system_resolver,
        processes: int = 1,
    ) -> None:
        self._http, self._processes = http, processes
        self._secrets = secrets
        self._sources = {source.name: source for source in sources}
        self._credentials = {
            source.name: [
                Credential(source, auth, secrets, self._ask_token_server) for auth in source.credentials
            ]
            for source in self._sources.values()
        }
        has_sandbox = any(source.location == "sandbox" for source in sources)
        self._named = _named_hosts(http, sources)
        self._connections = Connections(self._named, resolver, sandbox_port if has_sandbox else None)
        self._avoided = [_host_in(entry) for entry in http.avoid_hosts]
        self._hosts: dict[bytes, Host] = {}
        self._robots: dict[str, list[Rule]] = {}
        self._reading_robots: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        contact = f"; {quote(http.contact, safe=' @:/?=&+<>,')}" if http.contact else ""
        self._user_agent = f"{_AGENT}/{version('toolglot')} (builds tool-calling datasets{contact})"

    async def fetch(
        self, url: str, *, max_bytes: int, source: str | None = None, obey_robots: bool = False
    ) -> Page:
        """A spec or a documentation page. `source` lends its headers and credential, on its own host."""
        try:
            request = httpx.Request("GET", url)
        except (httpx.InvalidURL, ValueError):
            raise Unreachable("the address is no valid URL") from None
        lender, credentials = self._sources.get(source or ""), self._credentials.get(source or "", [])
        context = _RequestContext(max_bytes, lender, credentials=credentials, obey_robots=obey_robots)
        response = await self._follow(request, context)
        if not 200 <= response.status < 300:
            message = f"{host_name(response.url)} answered HTTP {response.status}"
            if response.status in (401, 403) and context.keys_for(response.url):
                message += f", refusing the credential of the source '{source}'"
            busy = response.status in TEMPORARY_STATUSES
            raise Unreachable(message, Obstacle.BUSY if busy else Obstacle.BAD_REPLY, response.status)
        hide = self._secrets.hide
        return Page(hide(str(response.url)), response.content_type, response.content, hide(response.text))

    async def call(self, tool: Tool, request: httpx.Request, *, anonymous: bool = False) -> HttpResponse:
        """An API's last response, whatever its status. Raises Unreachable where there is none."""
        source, repeatable = self._sources.get(tool.source), tool.effect == "read"
        credentials = [] if anonymous else self._credentials.get(tool.source, [])
        context = _RequestContext(self._http.max_response_bytes, source, tool, credentials, repeatable)
        return await self._follow(request, context)

    def admit(self, url: str) -> None:
        """Lets a private host be reached, which the user has named in a file of their own."""
        self._named.add(host_name(httpx.URL(url)))

    def signs(self, tool: Tool) -> bool:
        """Whether a call to this tool's server carries a credential."""
        return any(one.place(tool.server, tool) for one in self._credentials.get(tool.source, []))

    def is_private(self, url: httpx.URL) -> bool:
        """Whether a host that was contacted lay on a private network."""
        return host_name(url) in self._connections.private_hosts

    async def aclose(self) -> None:
        await self._connections.aclose()

    async def _follow(self, request: httpx.Request, context: _RequestContext) -> HttpResponse:
        spent = 0.0
        for _ in range(_MOST_REDIRECTS + 1):
            if context.obey_robots:
                await self._check_robots(request.url)
            host = self._host(request.url)
            response = await self._persist(host, request, context, self._http.deadline_seconds - spent)
            spent += response.seconds
            if response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
                return replace(response, url=request.url, seconds=spent)
            request = _redirected(request, response, stay_on_host=context.tool is not None)
        raise Unreachable(f"more than {_MOST_REDIRECTS} redirects")

    async def _persist(
        self, host: Host, request: httpx.Request, context: _RequestContext, seconds: float
    ) -> HttpResponse:
        """Try again while the failure may pass and a repeat can do no harm."""
        failures = 0
        while True:
            result: HttpResponse | Unreachable
            try:
                result = await self._try(host, request, context, seconds)
                if result.status not in TEMPORARY_STATUSES:
                    return result
                failures, had_no_effect = failures + 1, result.status == 429
            except Unreachable as error:
                if not error.temporary:
                    raise
                result, had_no_effect = error, error.obstacle is Obstacle.NO_CONNECTION
                failures += _TRIES_SPENT.get(error.obstacle, 1)
            if failures >= host.tries or host.is_closed or not (context.repeatable or had_no_effect):
                break
            await host.back_off(failures)
        host.note_failing(context.tool.name if context.tool else request.url.path)
        if isinstance(result, Unreachable):
            raise result
        return result

    async def _try(
        self,
        host: Host,
        request: httpx.Request,
        context: _RequestContext,
        seconds: float,
        may_renew: bool = True,
    ) -> HttpResponse:
        async with host.slot():
            # Only now, or a token could expire in the queue.
            sent = await self._add_headers(request, context)
            try:
                response = await self._connections.exchange(sent, seconds, context.max_bytes)
            except Unreachable as error:
                if error.temporary:
                    host.note_silence(error, context.tool.name if context.tool else request.url.path)
                raise
            host.note_answer(response, is_call=context.tool is not None)
        refused = context.keys_for(request.url) if response.status == 401 else []
        if may_renew and any(credential.renew(sent) for credential, _ in refused):
            return await self._try(host, request, context, seconds, may_renew=False)
        return response

    async def _add_headers(self, request: httpx.Request, context: _RequestContext) -> httpx.Request:
        """Done anew for each hop, so that nothing of a source follows a redirect to another host."""
        source = context.source
        headers = httpx.Headers({"Accept": "*/*", "Accept-Encoding": "gzip"}, encoding="utf-8")
        headers.update(request.headers)
        headers["User-Agent"] = self._user_agent
        if source and (context.tool or is_own_host(source, request.url)):
            headers.update(httpx.Headers(source.headers, encoding="utf-8"))
        with_headers = httpx.Request(request.method, request.url, headers=headers, content=request.read())
        for credential, place in context.keys_for(request.url):
            with_headers = await credential.sign(with_headers, place)
        return with_headers

    def _host(self, url: httpx.URL) -> Host:
        name = host_name(url)
        if url.scheme not in ("http", "https") or not name or not 0 <= (url.port or 0) < 2**16:
            raise Unreachable("only http and https addresses can be reached", Obstacle.FORBIDDEN)
        if url.netloc not in self._hosts:
            if is_within(name, self._avoided):
                raise Unreachable(f"{name} is among avoid_hosts", Obstacle.FORBIDDEN)
            self._hosts[url.netloc] = Host(name, self._http, self._processes)
        return self._hosts[url.netloc]

    async def _ask_token_server(self, request: httpx.Request) -> HttpResponse:
        context = _RequestContext(self._http.max_response_bytes)
        # A queue of its own: the calls that wait for this token may hold all the slots of the same host.
        host = Host(self._host(request.url).name, self._http)
        return await self._persist(host, request, context, self._http.deadline_seconds)

    async def _check_robots(self, url: httpx.URL) -> None:
        origin = origin_of(url)
        async with self._reading_robots[origin]:
            if origin not in self._robots:
                try:
                    page = await self.fetch(f"{origin}/robots.txt", max_bytes=_MAX_ROBOTS_BYTES)
                    self._robots[origin] = rules_for(_AGENT, page.text)
                except Unreachable as error:
                    if error.obstacle is not Obstacle.BAD_REPLY:
                        raise
                    self._robots[origin] = []  # a site without the file allows everything
        if not is_allowed(self._robots[origin], url.raw_path.decode()):
            raise Unreachable(f"the robots.txt of {host_name(url)} forbids this page", Obstacle.FORBIDDEN)


def _redirected(request: httpx.Request, response: HttpResponse, *, stay_on_host: bool) -> httpx.Request:
    try:
        url = request.url.join(response.headers["location"])
        keeps_method = response.status in (307, 308) and request.method != "GET"
        if stay_on_host and not is_same_host(request.url, url):
            raise Unreachable("redirects to another host; if the API has moved, set base_url")
        if keeps_method and url.path.rstrip("/") != request.url.path.rstrip("/"):
            raise Unreachable(f"redirects a {request.method} to another operation")
        if keeps_method:
            return httpx.Request(request.method, url, headers=request.headers, content=request.read())
        stale = (b"host", b"content-length", b"content-type")
        kept = [(name, value) for name, value in request.headers.raw if name.lower() not in stale]
        return httpx.Request("GET", url, headers=kept)
    except (httpx.InvalidURL, ValueError):
        raise Unreachable("redirects to an invalid address") from None


def _named_hosts(http: Http, sources: list[Source]) -> set[str]:
    addresses = [
        address
        for source in sources
        for address in (source.location, source.base_url, *(auth.token_url for auth in source.credentials))
        if address and is_url(address)
    ]
    return {_host_in(entry) for entry in addresses + http.private_hosts}


def _host_in(entry: str) -> str:
    """The host in a URL, a name, `name:port`, `*.name` or an IP address."""
    bare = entry.strip().lstrip("*.")
    if not is_url(bare):
        bare = f"http://[{bare}]" if bare.count(":") > 1 and "[" not in bare else f"http://{bare}"
    try:
        return host_name(httpx.URL(bare))
    except (httpx.InvalidURL, ValueError):
        raise UsageError(f"'{entry}' names no valid host") from None
