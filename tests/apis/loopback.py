"""Real servers on loopback, and clients that can reach nothing else."""

import asyncio
import json
import socket
import threading
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl, urlsplit

from toolglot.apis.executors import Executors
from toolglot.apis.http.executor import HttpExecutor
from toolglot.apis.http.web import Web
from toolglot.operations import Binding, Operation
from toolglot.recipes.apis import Http, Source
from toolglot.secrets import Secrets
from toolglot.storage.cache import Cache
from toolglot.storage.database import open_database
from toolglot.tools import Tool

DROP = object()


@dataclass
class Seen:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Seen(self.command, self.path, self.headers, body)
        self.server.seen.append(request)
        answer = self.server.answer(request)
        if answer is DROP:
            self.close_connection = True
            return
        status, content, headers = (*answer, {})[:3] if isinstance(answer, tuple) else (200, answer, {})
        if not isinstance(content, bytes):
            content, headers = json.dumps(content).encode(), {"Content-Type": "application/json", **headers}
        with suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else content)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        pass


@contextmanager
def serving(answer, tls=None):
    """`answer` takes a request, and gives JSON, (status, JSON or bytes[, headers]) or DROP."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.answer, server.seen, server.port = answer, [], server.server_address[1]
        server.url = f"http://127.0.0.1:{server.port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


async def loopback_only(host):
    if host == "localhost" or host.endswith(".test"):
        return ["127.0.0.1"]
    raise socket.gaierror(socket.EAI_NONAME, "unknown")


@asynccontextmanager
async def clients(*sources, http=None, cache=None, sandbox_port=None, resolver=loopback_only):
    async def port():
        return sandbox_port

    secrets, folder = Secrets(), TemporaryDirectory()
    web = Web(http or Http(host_requests_per_second=1e6), list(sources), secrets, port, resolver)
    try:
        yield (
            web,
            Executors(
                list(sources),
                cache or Cache(open_database(f"sqlite:///{folder.name}/db")),
                http=HttpExecutor(web, list(sources), secrets, "mask key"),
            ),
        )
    finally:
        await web.aclose()
        folder.cleanup()


def source_at(url, **settings):
    return Source(**{"location": "spec.yaml", "name": "api", "base_url": url} | settings)


def tool_at(url, path, /, *, method="GET", app="app", source="api", secured=False, optional=(), **schemas):
    """Each further keyword is a parameter's schema. It travels in the path if that has a slot for it."""
    bindings = [
        Binding(argument=name, name=name, location="path" if f"{{{name}}}" in path else "query")
        for name in schemas
    ]
    return Tool(
        name="_".join(filter(None, path.replace("{", "").replace("}", "").split("/"))),
        description=path,
        parameters={
            "type": "object",
            "properties": schemas,
            "required": [n for n in schemas if n not in optional],
        },
        app=app,
        source=source,
        operation=Operation(method=method, base_url=url, path=path, bindings=bindings, secured=secured),
    )


def call(source, tool, arguments=None, **settings):
    async def run():
        async with clients(source, **settings) as (_, caller):
            return await caller.call(tool, arguments or {})

    return asyncio.run(run())


def outcome_of(answer, **settings):
    with serving(lambda _: answer) as server:
        return call(source_at(server.url, **settings), tool_at(server.url, "/thing"))
