"""httpbin and Kinto, collected from their own specs."""

import asyncio
import threading
from contextlib import contextmanager

import pytest
from apis.loopback import call, clients, source_at
from werkzeug.serving import make_server

from toolglot.errors import ToolglotError
from toolglot.operations import Binding, Operation
from toolglot.recipes.apis import Http, ToolChoice
from toolglot.sources.collection import collect_tools
from toolglot.tools import Tool


@contextmanager
def running(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield f"http://127.0.0.1:{server.port}"
    server.shutdown()


@pytest.fixture(scope="module")
def httpbin():
    with running(pytest.importorskip("httpbin").app) as url:
        yield url


@pytest.fixture(scope="module")
def kinto():
    settings = {
        "kinto.storage_backend": "kinto.core.storage.memory",
        "kinto.cache_backend": "kinto.core.cache.memory",
        "kinto.permission_backend": "kinto.core.permission.memory",
        "kinto.userid_hmac_secret": "not a secret",
        "multiauth.policies": "basicauth",
    }
    with running(pytest.importorskip("kinto").main({}, **settings)) as url:
        yield f"{url}/v1"


def collect(source):
    async def run():
        async with clients(source) as (web, _):
            return (await collect_tools([source], ToolChoice(), web, None))[0]

    return asyncio.run(run())


def verdicts_by_path(tools, probes):
    return {
        tool.operation.path: probes[tool.name].verdict for tool in tools if tool.operation.method == "GET"
    }


@pytest.mark.parametrize(
    ("body_type", "place"),
    [
        ("application/json", "json"),
        ("application/x-www-form-urlencoded", "form"),
        ("multipart/form-data", "form"),
    ],
)
def test_httpbin_echoes_each_location_and_style(httpbin, body_type, place):
    sent = [
        ("river", "path", "simple", False, "Rhône Sud?"),
        ("at", "path", "matrix", True, [1, 2]),
        ("to", "query", "form", False, ["JPY", "KRW"]),
        ("bank", "query", "form", True, ["a&b", "c"]),
        ("kind", "query", "pipeDelimited", False, ["x", "y"]),
        ("span", "query", "deepObject", True, {"year": 2024}),
        ("X-Tags", "header", "simple", False, ["a b", "c"]),
        ("theme", "cookie", "form", True, "dark"),
        ("note", "field", "form", True, "größer & 大"),
        ("sizes", "field", "form", True, ["S", "M"]),
    ]
    bindings = [Binding(argument=n, name=n, location=at, style=s, explode=e) for n, at, s, e, _ in sent]
    operation = Operation(
        method="POST", base_url=httpbin, path="/anything/{river}/{at}", bindings=bindings, body_type=body_type
    )
    tool = Tool(name="echo", description="", parameters={}, app="a", source="api", operation=operation)
    echo = call(source_at(httpbin, allow=["echo"]), tool, {name: value for name, *_, value in sent}).result
    assert echo["url"].startswith(f"{httpbin}/anything/Rhône%20Sud%3F/;at=1;at=2?")
    assert echo["args"] == {"to": "JPY,KRW", "bank": ["a&b", "c"], "kind": "x|y", "span[year]": "2024"}
    assert (echo["headers"]["X-Tags"], echo["headers"]["Cookie"]) == ("a b,c", "theme=dark")
    assert echo[place] == {"note": "größer & 大", "sizes": ["S", "M"]}


def test_httpbin_s_own_401_routes_do_not_condemn_a_key(httpbin, night, monkeypatch):
    monkeypatch.setenv("KEY", "planted-key-123")
    auth = {"type": "api_key", "token_env": "KEY", "header": "X-Key"}
    source = source_at(httpbin, location=f"{httpbin}/spec.json", auth=auth)
    tools = [tool for tool in collect(source) if not tool.operation.path.startswith(("/drip", "/delay"))]
    probes = night(tools, source, http=Http(host_concurrency=8))
    verdicts = verdicts_by_path(tools, probes)
    assert {verdicts[path] for path in ("/get", "/uuid", "/xml", "/gzip", "/deflate", "/stream/{n}")} == {
        "alive"
    }
    assert {verdicts[path] for path in ("/html", "/image/png", "/cookies")} == {"call_failed"}
    assert verdicts["/bearer"] == "needs_key"
    assert "[hidden]" in repr(probes) and "planted" not in repr(probes)


def test_kinto_s_protected_routes_need_a_key(kinto, night, monkeypatch):
    source = source_at(kinto, location=f"{kinto}/__api__")
    tools = collect(source)
    verdicts = verdicts_by_path(tools, night(tools, source))
    assert {verdict for path, verdict in verdicts.items() if path.startswith("/buckets")} == {"needs_key"}
    assert verdicts["/"] == "alive"

    monkeypatch.setenv("KEY", "not-a-kinto-token")
    with pytest.raises(ToolglotError, match="source 'api' was refused"):
        night(tools, source_at(kinto, auth={"type": "bearer", "token_env": "KEY"}))
