import asyncio
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from toolglot.apis.http.web import Web
from toolglot.prompts import Prompts
from toolglot.recipes.apis import Http, Source, ToolChoice
from toolglot.records import Reason, Rejected
from toolglot.secrets import Secrets
from toolglot.sources.collection import collect_tools


async def no_names(host):
    """Real specs name real hosts, and no test may reach or even resolve one."""
    raise OSError(f"{host} is not resolved in tests")


@pytest.fixture(autouse=True)
def own_ports(monkeypatch):
    """Only these can be connected to, and not through a proxy: a list may also give a bare IP address."""
    ports, connect = set(), socket.socket.connect

    def guarded(self, address):
        if address[0] != "127.0.0.1" or address[1] not in ports:
            raise ConnectionRefusedError(f"{address} is no server of this test")
        connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", guarded)
    for scheme in ("http", "https", "all"):
        monkeypatch.delenv(f"{scheme}_proxy", raising=False)
        monkeypatch.delenv(f"{scheme}_proxy".upper(), raising=False)
    return ports


@pytest.fixture
def collect():
    """Tools by name, and rejects. A source is a Source, or a location to which the settings apply."""

    def run(*given, choice=None, writer=None, http=None, sandbox_port=None, **settings):
        sources = [
            one if isinstance(one, Source) else Source(location=str(one), name=f"source{index}", **settings)
            for index, one in enumerate(given)
        ]

        async def work():
            web = Web(http or Http(host_requests_per_second=1e6), sources, Secrets(), sandbox_port, no_names)
            try:
                return await collect_tools(sources, choice or ToolChoice(), web, writer)
            finally:
                await web.aclose()

        tools, rejects = asyncio.run(work())
        assert len({tool.name for tool in tools}) == len(tools)
        return {tool.name: tool for tool in tools}, rejects

    return run


@pytest.fixture
def save(tmp_path):
    def write(content, name="api.json"):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        written = content if isinstance(content, str | bytes) else json.dumps(content)
        file.write_bytes(written if isinstance(written, bytes) else written.encode())
        return file

    return write


@pytest.fixture
def spec():
    """An OpenAPI document. By default it has one operation, `op`, with the given fields."""

    def make(paths=None, *, title="Rivers", top=None, method="get", **operation):
        return {
            "openapi": "3.0.3",
            "info": {"title": title},
            "servers": [{"url": f"https://{title.lower()}.example.org"}],
            "paths": paths or {"/levels": {method: {"operationId": "op", **operation}}},
            **(top or {}),
        }

    return make


@pytest.fixture
def only_tool(collect, save):
    def read(document, **settings):
        tools, rejects = collect(save(document), **settings)
        assert rejects == []
        (tool,) = tools.values()
        return tool

    return read


class Site(ThreadingHTTPServer):
    def __init__(self, pages):
        super().__init__(("127.0.0.1", 0), Pages)
        self.pages = pages
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        page = self.server.pages.get(self.path)
        body = page.encode() if isinstance(page, str) else json.dumps(page).encode()
        self.send_response(404 if page is None else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(own_ports):
    sites = []

    def start(pages):
        sites.append(site := Site(pages))
        own_ports.add(site.server_port)
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        return site

    yield start
    for site in sites:
        site.shutdown()
        site.server_close()


@pytest.fixture
def dead_url(own_ports):
    """A port of our own that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        own_ports.add(held.getsockname()[1])
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


class ScriptedWriter:
    """Renders the real prompts, and replies as told for each. A prompt without a reply is unreadable."""

    def __init__(self, **replies):
        self.replies = replies
        self.asked = []
        self.prompts = Prompts()

    async def ask_json(self, template, values, shape, *, source=None):
        system, user = self.prompts.render(template, **values)
        assert (system["role"], user["role"]) == ("system", "user")
        template = template.removeprefix("collect/")
        self.asked.append((template, json.loads(user["content"])))
        if template not in self.replies:
            raise Rejected(Reason.UNREADABLE_REPLY, "the reply is not JSON")
        return shape.model_validate(self.replies[template])


@pytest.fixture
def scripted():
    return ScriptedWriter
