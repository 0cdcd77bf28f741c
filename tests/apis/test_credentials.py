import asyncio
import base64
import itertools
import json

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


def test_two_keys_are_sent_at_once(monkeypatch):
    monkeypatch.setenv("SECOND", "second-planted")
    auth = [
        {"type": "api_key", "token_env": "KEY", "query": "key"},
        {"type": "api_key", "token_env": "SECOND", "query": "token"},
    ]
    with serving(lambda request: {"echo": request.target}) as server:
        outcome = call(source_at(server.url, auth=auth), tool_at(server.url, "/a"))
    assert server.seen[0].query == {"key": KEY, "token": "second-planted"}
    assert outcome.result == {"echo": "/a?key=[hidden]&token=[hidden]"}
    with pytest.raises(ValueError, match="of its own"):
        source_at(server.url, auth=[auth[0], {"type": "api_key", "token_env": "SECOND"}])


@pytest.mark.parametrize("password", [{}, {"password_env": "EMPTY"}])
def test_a_key_may_be_the_user_name_beside_an_empty_password(monkeypatch, password):
    monkeypatch.setenv("EMPTY", "")
    auth = {"type": "basic", "username_env": "KEY", **password}
    with serving(lambda _: {"user": KEY}) as server:
        outcome = call(source_at(server.url, auth=auth), tool_at(server.url, "/a"))
    assert server.seen[0].headers["Authorization"] == "Basic " + base64.b64encode(f"{KEY}:".encode()).decode()
    assert outcome.result == {"user": "[hidden]"}


@pytest.mark.parametrize(("base", "path"), [("", "/bot{token}/{city}"), ("/bot{token}", "/{city}")])
def test_a_key_fills_its_slot_in_the_path_and_no_argument_can_move_it(base, path):
    auth = {"type": "api_key", "token_env": "KEY", "path": "token"}
    with serving(lambda request: {"echo": request.target}) as server:
        tool = tool_at(server.url + base, path, city={})
        outcome = call(source_at(server.url + base, auth=auth), tool, {"city": "!token!"})
    assert server.seen[0].target == "/botplanted%2Fkey%2B123/%21token%21"
    assert outcome.result == {"echo": "/bot[hidden]/%21token%21"}


def test_oauth_names_its_audience_and_quotes_a_refusal():
    def answer(request):
        if request.path != "/token":
            return [1]
        if b"audience=shop" in request.body:
            return {"access_token": "granted-token"}
        return 403, {"error": "access_denied", "error_description": f"No audience was given with {KEY}"}

    with serving(answer) as server:
        auth = {
            "type": "oauth",
            "client_id_env": "WHO",
            "client_secret_env": "KEY",
            "token_url": f"{server.url}/token",
        }
        with pytest.raises(ToolglotError, match=r"HTTP 403 \(No audience was given with \[hidden\]\)"):
            call(source_at(server.url, auth=auth), tool_at(server.url, "/a"))
        assert call(
            source_at(server.url, auth=auth | {"audience": "shop"}), tool_at(server.url, "/a")
        ).is_alive


def test_keys_that_are_unset_change_no_stored_settings():
    assert not {"path", "audience"} & source_at(None, auth=BEARER).model_dump()["auth"].keys()


@pytest.mark.parametrize(
    ("options", "path", "sent"),
    [
        (["--token-env", "KEY"], "/a", f"Bearer {KEY}"),
        (["--key-env", "KEY"], "/{api_key}/a", "/planted%2Fkey%2B123/a"),
        (
            ["--key-env", "query:who=WHO", "--key-env", "path:id=KEY"],
            "/{id}/a",
            "/planted%2Fkey%2B123/a?who=ana",
        ),
    ],
)
def test_the_tools_command_probes_with_a_credential(toolglot, tmp_path, options, path, sent):
    (tmp_path / "api.json").write_text(json.dumps({"openapi": "3.0.3", "paths": {path: {"get": {}}}}))
    with serving(lambda r: [1] if sent in f"{r.target} {r.headers}" else (401, b"")) as server:
        done = toolglot("tools", "api.json", "--probe", "--base-url", server.url, "--json", *options)
    assert (done.json["verdict"], done.json["parameters"]["properties"]) == ("alive", {})
    assert "planted" not in done.stdout + done.stderr
