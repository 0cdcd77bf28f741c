"""Real servers and processes for the tests that run builds."""

import json
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import standin

ROOT = Path(__file__).parent.parent
DROP = "drop the connection"


class Loopback(ThreadingHTTPServer):
    """`fault(request)` may return DROP, or a status, body and headers to answer with in place of `answer`."""

    request_queue_size = 256

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fault = lambda request: None
        self.requests, self.answered = [], []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def answer(self, request):
        return {}

    def handle_error(self, *_):
        """A client that was killed is no news."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = {"path": address.path, "query": dict(parse_qsl(address.query)), "headers": self.headers}
        is_form = "multipart" in self.headers.get("content-type", "")
        request["body"] = content if is_form else json.loads(content) if content else None
        request["method"] = self.command
        with server.lock:
            server.requests.append(request)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        fault = server.fault(request)
        status, body, headers = (200, server.answer(request), {}) if fault in (None, DROP) else fault
        with server.lock:
            server.in_flight -= 1
        if fault == DROP:
            self.close_connection = True
            return
        if fault is None:
            server.answered.append(request)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(content),
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class ModelServer(Loopback):
    """The stand-in, with a record of its requests."""

    defects = 0

    def answer(self, request):
        return standin.complete(request["body"], self.defects)

    def asked(self, model=None):
        """How often each distinct request was answered."""
        bodies = (request["body"] for request in self.answered)
        return Counter(json.dumps(body, sort_keys=True) for body in bodies if model in (None, body["model"]))

    def roles(self, **settings):
        role = {"base_url": f"{self.url}/v1", "concurrency": 8, **settings}
        return {
            "writer": {"model": "writer", **role},
            "judges": [{"model": "judge", **role}],
            "solver": {"model": "solver", **role},
        }


class Shop(Loopback):
    """An API with any number of operations. Each result holds the key of the next operation."""

    extra = staticmethod(lambda request: {})

    def answer(self, request):
        number = int(request["path"].rpartition("/")[2])
        key = request["query"].get(f"key{number}", "")
        return {"size": len(key) + number, f"key{number + 1}": f"K{number}{key[-3:]}", **self.extra(request)}

    def write_spec(self, path, operations):
        nouns = [
            "lamp",
            "chair",
            "river",
            "train",
            "bread",
            "glove",
            "piano",
            "cloud",
            "brick",
            "mango",
            "tiger",
        ]

        def operation(number):
            first, second = nouns[number % 11], nouns[number // 11 % 11]
            examples = {f"e{index}": {"value": f"A{number}x{index}"} for index in range(4)}
            key = {"name": f"key{number}", "in": "query", "required": True, "schema": {"type": "string"}}
            return {
                "operationId": f"find_{first}_{second}_{number}",
                "summary": f"Find a {first} by its {second}.",
                "parameters": [key | {"examples": examples}],
                "responses": {"200": {"description": "ok"}},
            }

        info = {"title": "shop", "version": "1", "x-country": "global", "x-category": "shopping"}
        paths = {f"/things/{number}": {"get": operation(number)} for number in range(operations)}
        path.write_text(json.dumps({"openapi": "3.0.3", "info": info, "paths": paths}))
        return {"location": str(path), "name": "shop", "base_url": self.url}


def toml(value):
    """Enough of TOML for a recipe."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + "}"
    return "[" + ", ".join(map(toml, value)) + "]" if isinstance(value, list) else json.dumps(value)


def write_recipe(path, **settings):
    path.write_text(
        "".join(f"{key} = {toml(value)}\n" for key, value in settings.items() if value is not None)
    )
    return path


def command(*arguments):
    return [sys.executable, "-m", "toolglot", *map(str, arguments)]


def run_toolglot(*arguments, **options):
    done = subprocess.run(command(*arguments), capture_output=True, text=True, **{"timeout": 300, **options})
    done.lines = [json.loads(line) for line in done.stdout.splitlines()] if "--json" in arguments else []
    done.json = done.lines[0] if done.lines else None
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if found := condition():
                return found
        except OSError:
            pass
        time.sleep(0.1)
    raise TimeoutError(f"not within {seconds} s")


def is_listening(port):
    with socket.create_connection(("127.0.0.1", port)):
        return True


def rows_of(snapshot):
    from toolglot import load_snapshot

    return {row["id"]: row for row in load_snapshot(snapshot).rows()}
