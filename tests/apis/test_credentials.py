import asyncio
import base64
import itertools

import pytest
from apis.loopback import call, clients, serving, source_at, tool_at

from toolglot.errors import ToolglotError, UsageError
from toolglot.recipes.apis import Http, Source

KEY = "planted/key+123"
BEARER = {"type": "bearer", "token_env": "KEY"}


@pytest.fixture(autouse=True)
def _variables(monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    monkeypatch.setenv("WHO", "ana")


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize(
    ("auth", "sent"),
    [
        (BEARER, f"Authorization: Bearer {KEY}"),
        ({"type": "api_key", "token_env": "KEY", "header": "X-Key"}, f"X-Key: {KEY}"),
        ({"type": "api_key", "token_env": "KEY", "query": "key"}, "/a?key=planted%2Fkey%2B123"),
        (
            {"type": "basic", "username_env": "WHO", "password_env": "KEY"},
            "Authorization: Basic " + base64.b64encode(f"ana:{KEY}".encode()).decode(),
        ),
    ],
)
def test_a_key_is_sent_and_its_echo_is_hidden(auth, sent, status):
    with serving(lambda r: (status, {"echo": f"{r.target} {r.headers}"})) as server:
        outcome = call(source_at(server.url, auth=auth), tool_at(server.url, "/a"))
    assert sent in f"{server.seen[0].target} {server.seen[0].headers}"
    assert "[hidden]" in repr(outcome) and "planted" not in repr(outcome) and sent[-12:] not in repr(outcome)


def test_an_unset_variable_is_a_usage_error(monkeypatch):
    monkeypatch.delenv("KEY")
    with serving(lambda _: [1]) as server, pytest.raises(UsageError, match=r"'api' needs .* KEY"):
        call(source_at(server.url, auth=BEARER), tool_at(server.url, "/a"))


@pytest.mark.parametrize("location", ["spec.yaml", ".", "*.yaml"])
@pytest.mark.parametrize(
    ("origin", "is_sent"), [("spec.yaml#GET /a", True), ("a.test/spec.yaml#GET /a", False)]
)
def test_a_key_goes_to_a_local_spec_s_server_but_not_where_a_list_leads(tmp_path, location, origin, is_sent):
    (tmp_path / "spec.yaml").touch()
    source = Source(location=str(tmp_path / location), name="api", auth=BEARER)
    with serving(lambda _: [1]) as server:
        tool = tool_at(server.url, "/a").model_copy(update={"origin": origin})
        call(source, tool, http=Http(private_hosts=["127.0.0.1"]))
    assert ("Authorization" in server.seen[0].headers) == is_sent


def test_a_fetched_spec_cannot_send_the_key_elsewhere():
    with serving(lambda _: [1]) as own, serving(lambda _: (401, b"")) as other:
        outcome = call(Source(location=own.url, name="api", auth=BEARER), tool_at(other.url, "/a"))
    assert "Authorization" not in other.seen[0].headers
    assert outcome.evidence == "HTTP 401; set base_url to have the key sent"


def probe(server, auth, paths, *, secured=False):
    async def run():
        async with clients(source_at(server.url, auth=auth), http=Http(host_concurrency=1)) as (_, caller):
            outcomes = [await caller.call(tool_at(server.url, p, secured=secured), {}) for p in paths]
            await caller.check_credentials()
            return [outcome.verdict for outcome in outcomes]

    return asyncio.run(run())


def test_an_oauth_token_is_reused_and_renewed():
    issued, valid = itertools.count(), []

    def answer(request):
        if request.path == "/token":
            if b"client_secret=planted" not in request.body:
                return 401, b""
            valid[:] = [f"token-number-{next(issued)}"] * 2
            return {"access_token": valid[0], "expires_in": 3600}
        return (
            [valid.pop()]
            if valid and request.headers["Authorization"] == f"Bearer {valid[0]}"
            else (401, b"")
        )

    with serving(answer) as server:
        auth = {"type": "oauth", "client_id_env": "WHO", "client_secret_env": "KEY"}
        auth["token_url"] = f"{server.url}/token"
        assert probe(server, auth, ["/a"] * 5) == ["alive"] * 5
        assert next(issued) == 3
        with pytest.raises(ToolglotError, match="'api' was refused an OAuth token"):
            probe(server, auth | {"client_secret_env": "WHO"}, ["/a"])


def company(request):
    if request.path.startswith("/open"):
        return [1]
    if request.headers["Authorization"] != f"Bearer {KEY}":
        return 401, b""
    return {"/admin": (403, b""), "/other-realm": (401, b"")}.get(request.path, [1])


def test_a_wrong_key_fails_the_run_although_open_routes_admit_it():
    with serving(company) as server, pytest.raises(ToolglotError, match="source 'api' was refused"):
        probe(server, BEARER | {"token_env": "WHO"}, ["/open1", "/open2", "/orders"], secured=True)


def test_a_wrong_key_is_not_tried_on_every_route():
    with serving(company) as server, pytest.raises(ToolglotError, match="source 'api' was refused"):
        probe(server, BEARER | {"token_env": "WHO"}, [f"/{number}" for number in range(100)])
    assert len(server.seen) == 20


def test_closed_routes_do_not_condemn_a_key_that_works():
    with serving(company) as server:
        verdicts = probe(server, BEARER, ["/admin", "/other-realm", "/orders"], secured=True)
        assert verdicts == ["blocked", "needs_key", "alive"]
        assert probe(server, BEARER, ["/other-realm", "/open1", "/open2"])[0] == "needs_key"
