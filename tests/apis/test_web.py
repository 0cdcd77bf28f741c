import asyncio
import gzip
import socket
import ssl
import threading
import time

import pytest
import trustme
from apis.loopback import DROP, call, clients, serving, source_at, tool_at

from toolglot.apis.http.responses import Unreachable
from toolglot.network import is_public, proxy_for
from toolglot.recipes.apis import Http, Source


def fetch(url, *sources, max_bytes=1000, obey_robots=False, **settings):
    async def run():
        async with clients(*sources, **settings) as (web, _):
            return await web.fetch(url, max_bytes=max_bytes, source="api", obey_robots=obey_robots)

    return asyncio.run(run())


@pytest.fixture
def proxies(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    return monkeypatch.setenv


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.2",
        "10.1.2.3",
        "169.254.0.9",
        "100.64.0.1",
        "0.0.0.0",
        "::1",
        "fd00::1",
        "fe80::1",
        "224.0.0.1",
        "::ffff:10.0.0.1",
        "64:ff9b::7f00:1",
        "2002:a00:1::",
    ],
)
def test_private_addresses_are_known_in_every_spelling(address):
    assert not is_public(address)
    assert is_public("11.0.0.1") and is_public("64:ff9b::b00:1")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "innocent.test"])
def test_a_private_host_is_reached_only_if_the_user_named_it(host):
    with serving(lambda _: {"a": 1}) as server:
        url = f"http://{host}:{server.port}/spec"
        with pytest.raises(Unreachable, match="private_hosts") as refusal:
            fetch(url)
        assert not server.seen and not refusal.value.temporary
        assert fetch(url, http=Http(private_hosts=[f"{host}:1"])).text == '{"a": 1}'
        assert server.seen[0].headers["Host"] == f"{host}:{server.port}"


def test_a_redirected_document_is_checked_again_and_loses_its_credential(monkeypatch):
    monkeypatch.setenv("KEY", "planted-key-123")
    with (
        serving(lambda _: {"a": 1}) as other,
        serving(lambda _: (302, b"", {"Location": f"http://other.test:{other.port}/"})) as own,
    ):
        source = Source(
            location=own.url, name="api", auth={"type": "bearer", "token_env": "KEY"}, headers={"X-Team": "a"}
        )
        with pytest.raises(Unreachable, match=r"other\.test is a private address"):
            fetch(own.url, source)
        page = fetch(own.url, source, http=Http(private_hosts=["other.test"]))
    assert page.url == f"http://other.test:{other.port}/"
    assert own.seen[0].headers["Authorization"] == "Bearer planted-key-123"
    assert [(seen.headers["Authorization"], seen.headers["X-Team"]) for seen in other.seen] == [(None, None)]


def test_a_call_follows_redirects_on_its_own_host_only():
    with serving(lambda _: {"a": 1}) as other:
        routes = {"/away": other.url, "/near": "/here", "/loop": "/loop"}
        with serving(lambda r: (302, b"", {"Location": routes[r.path]}) if r.path in routes else [1]) as own:
            away, near, loop = (call(source_at(own.url), tool_at(own.url, path)) for path in routes)
    assert near.result == [1]
    assert "another host" in away.evidence and not other.seen
    assert (loop.verdict, loop.evidence) == ("call_failed", "more than 5 redirects")


def test_the_sandbox_is_reached_without_showing_its_port():
    with serving(lambda request: request.headers["Host"]) as server:
        sandbox = Source(location="sandbox", name="sandbox")
        page = fetch("http://sandbox.localhost/a", sandbox, sandbox_port=server.port)
        with pytest.raises(Unreachable):
            fetch("http://sandbox.localhost/a", sandbox_port=server.port)
    assert (page.url, page.text, len(server.seen)) == ("http://sandbox.localhost/a", '"sandbox.localhost"', 1)


def test_avoided_hosts_include_subdomains_and_are_not_even_resolved():
    async def resolver(host):
        raise AssertionError(host)

    with pytest.raises(Unreachable, match="avoid_hosts"):
        fetch("http://API.shy.test./a", http=Http(avoid_hosts=["Shy.test"]), resolver=resolver)


@pytest.mark.parametrize(
    "url", ["file:///spec.json", "http://", "http://a.test:99999/", "http://[", "nowhere"]
)
def test_an_odd_address_is_unreachable(url):
    with pytest.raises(Unreachable):
        fetch(url)


def test_the_size_cap_counts_inflated_bytes():
    with serving(lambda _: (200, gzip.compress(b"a" * 50_000), {"Content-Encoding": "gzip"})) as server:
        assert fetch(server.url, source_at(server.url), max_bytes=50_000).content == b"a" * 50_000
        with pytest.raises(Unreachable, match="larger than 49,999 bytes"):
            fetch(server.url, source_at(server.url), max_bytes=49_999)


def test_the_deadline_covers_the_body():
    with serving(lambda _: (200, b"{", {"Content-Length": 100})) as server:
        outcome = call(source_at(server.url), tool_at(server.url, "/a"), http=Http(deadline_seconds=0.2))
    assert (outcome.verdict, outcome.temporary) == ("dead", True)
    assert outcome.evidence == "127.0.0.1 did not answer within the deadline"


def test_temporary_failures_are_retried_and_others_are_not():
    answers = iter([DROP, (500, b""), (429, b""), {"a": 1}, (404, b"")])
    with serving(lambda _: next(answers)) as server:
        assert fetch(server.url, source_at(server.url)).content_type == "application/json"
        with pytest.raises(Unreachable, match="HTTP 404"):
            fetch(server.url, source_at(server.url))
    assert len(server.seen) == 5


@pytest.mark.parametrize(("failure", "requests"), [(DROP, 1), ((500, b""), 1), ((429, b""), 2)])
def test_a_post_is_repeated_only_where_it_had_no_effect(failure, requests):
    answers = iter([failure, {"a": 1}])
    with serving(lambda _: next(answers)) as server:
        call(source_at(server.url, allow=["post /a"]), tool_at(server.url, "/a", method="POST"))
    assert len(server.seen) == requests


def test_retry_after_is_waited_for():
    arrivals = []

    def answer(_):
        arrivals.append(time.monotonic())
        return (429, b"", {"Retry-After": "0.3"}) if len(arrivals) == 1 else [1]

    with serving(answer) as server:
        fetch(server.url, source_at(server.url))
    assert arrivals[1] - arrivals[0] >= 0.3


def test_a_host_gets_no_more_than_its_concurrency_and_an_honest_agent():
    slots, pair = threading.Semaphore(2), threading.Barrier(2, timeout=10)

    def answer(_):
        if not slots.acquire(blocking=False):
            return 400, b""
        pair.wait()
        slots.release()
        return [1]

    async def run():
        http = Http(host_concurrency=2, contact="team@example.org")
        async with clients(source_at(server.url), http=http) as (web, _):
            await asyncio.gather(*(web.fetch(server.url, max_bytes=99) for _ in range(12)))

    with serving(answer) as server:
        asyncio.run(run())
    agent = server.seen[0].headers["User-Agent"]
    assert agent.startswith("toolglot/") and "team@example.org" in agent


def test_a_host_that_never_answers_is_given_up():
    async def run():
        async with clients(source_at(server.url)) as (_, caller):
            return await asyncio.gather(*(caller.call(tool_at(server.url, f"/{n}"), {}) for n in range(100)))

    with serving(lambda _: DROP) as server:
        outcomes = asyncio.run(run())
    assert {outcome.verdict for outcome in outcomes} == {"dead"}
    assert len(server.seen) < 20


def test_robots_txt_is_obeyed():
    robots = b"User-agent: toolglot\nDisallow: /private\n"
    with serving(lambda request: (200, robots if request.path == "/robots.txt" else b"docs")) as server:
        assert fetch(f"{server.url}/open", source_at(server.url), obey_robots=True).text == "docs"
        with pytest.raises(Unreachable, match=r"robots\.txt"):
            fetch(f"{server.url}/private/a", source_at(server.url), obey_robots=True)
    assert "/private/a" not in [seen.path for seen in server.seen]


def test_a_proxy_carries_outside_hosts_but_no_private_or_loopback_one(proxies):
    with serving(lambda _: "by proxy") as proxy, serving(lambda _: "direct") as server:
        proxies("http_proxy", proxy.url)
        assert fetch("http://api.example/spec").text == '"by proxy"'
        assert fetch(server.url, source_at(server.url)).text == '"direct"'
        for inside in ("http://inside.test/", "http://intranet/", "http://wiki.internal/"):
            with pytest.raises(Unreachable, match="private address"):
                fetch(inside)
    assert [seen.target for seen in proxy.seen] == ["http://api.example/spec"]


def test_no_proxy_takes_domains_ports_and_networks(proxies):
    proxies("HTTPS_PROXY", "proxy.test:3128")
    proxies("NO_PROXY", ".corp.test, 10.0.0.0/8,other.test:8443")
    exempt = ["a.corp.test", "corp.test", "10.2.3.4", "other.test:8443", "localhost", "[::1]"]
    assert [proxy_for(f"https://{host}/") for host in exempt] == [None] * 6
    assert proxy_for("https://other.test/") == proxy_for("https://xcorp.test") == "http://proxy.test:3128"


def test_a_private_authority_is_trusted_for_its_own_names(tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("api.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with serving(lambda _: [1], tls) as server:
        url, other = f"https://api.test:{server.port}", f"https://other.test:{server.port}"
        with pytest.raises(Unreachable, match="SSL_CERT_FILE"):
            fetch(url, source_at(url))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert fetch(url, source_at(url)).text == "[1]"
        with pytest.raises(Unreachable, match="not trusted"):
            fetch(other, source_at(other))


def test_the_next_address_is_tried_when_the_first_refuses():
    async def resolver(_):
        return ["127.0.0.2", "127.0.0.1"]

    with serving(lambda _: [1]) as server, socket.socket() as deaf:
        deaf.bind(("127.0.0.2", server.port))
        url = f"http://api.test:{server.port}"
        assert fetch(url, source_at(url), resolver=resolver).text == "[1]"


def test_a_post_never_meets_a_connection_that_the_server_is_closing():
    used = set()

    def once_per_connection(_):
        is_reused = threading.current_thread() in used
        used.add(threading.current_thread())
        return DROP if is_reused else {"id": 7}

    async def run(url):
        async with clients(source_at(url, allow=["a", "b"])) as (_, caller):
            tools = tool_at(url, "/orders"), *(tool_at(url, path, method="POST") for path in ("/a", "/b"))
            return [(await caller.call(tool, {})).verdict for tool in tools]

    with serving(once_per_connection) as server:
        assert asyncio.run(run(server.url)) == ["alive"] * 3
    assert [request.method for request in server.seen] == ["GET", "POST", "POST"]
