"""MCP servers and Python files, as real processes."""

import asyncio
import json
import subprocess
import sys
from contextlib import aclosing
from functools import partial

import mcp_old_server
import psutil
import pytest
from harness import Loopback, command, free_port, is_listening, wait_for, write_recipe

from toolglot.apis.clients import Apis
from toolglot.apis.outcomes import Write
from toolglot.errors import ToolglotError, UsageError
from toolglot.recipes.loading import load_recipe
from toolglot.secrets import Secrets
from toolglot.sources.collection import collect_tools
from toolglot.sources.mcp_servers import live_tools
from toolglot.storage.cache import Cache
from toolglot.storage.database import open_database
from toolglot.storage.workspace import Workspace

OLD = {"command": sys.executable, "args": [mcp_old_server.__file__]}


@pytest.fixture
def use(tmp_path):
    """Collects a source, and awaits `play(call, tools, rejects)`. Without that, returns the last two."""

    def run(location, play=None, **source):
        settings = {"sources": [{"location": location, **source}], "http": {"deadline_seconds": 3}}
        recipe = load_recipe(write_recipe(tmp_path / "toolglot.toml", **settings))

        async def go():
            cache = Cache(open_database(f"sqlite:///{tmp_path}/db"))
            async with aclosing(Apis(recipe, Secrets(), Workspace(tmp_path), cache)) as apis:
                live = partial(live_tools, executor=apis.mcp)
                found, rejects = await collect_tools(recipe.sources, recipe.tools, apis.web, None, live)
                tools = {tool.name: tool for tool in found}

                async def call(name, earlier=(), **arguments):
                    return await apis.executors.call(tools[name], arguments, earlier)

                return await play(call, tools, rejects) if play else (tools, rejects)

        return asyncio.run(go())

    return run


@pytest.fixture
def servers(tmp_path):
    def write(**entries):
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": entries}))
        return "mcp.json"

    return write


def are_gone(tmp_path):
    processes = [
        psutil.Process(pid)
        for pid in map(int, (tmp_path / "pids").read_text().split())
        if psutil.pid_exists(pid)
    ]
    return all(process.status() == psutil.STATUS_ZOMBIE for process in processes)


def test_an_old_server_s_tools_are_listed_page_by_page_and_called(use, servers, tmp_path):
    async def play(call, tools, rejects):
        assert [name for name, tool in tools.items() if tool.effect == "read"] == mcp_old_server.READS
        assert (await call("town", town_name="Kiel")).result == {"asked": {"$town name": "Kiel"}}
        assert (await call("picture")).result == {"type": "image", "mimeType": "image/png", "bytes": 3000}
        refused = await call("refuse")
        assert (refused.verdict, refused.error, refused.temporary) == (
            "call_failed",
            {"error": "not today"},
            False,
        )
        assert (await call("add_note", text="a")).verdict == "not_probed"
        assert [(reject.id, reject.detail) for reject in rejects] == [
            ("mcp.json#absent", "no-such-program cannot be run: No such file or directory"),
            ("mcp.json#empty", "it has neither a command nor a url"),
        ]

    use(servers(old=OLD, absent={"command": "no-such-program"}, empty={}, off=OLD | {"disabled": True}), play)
    wait_for(lambda: are_gone(tmp_path), 5)


def test_a_server_that_hangs_crashes_floods_or_chatters_costs_that_call_alone(use, servers, tmp_path):
    async def play(call, tools, rejects):
        names = ["hang", "notes", "crash", "notes", "flood", "chatter"]
        return await asyncio.gather(*map(call, names))

    hang, first, crash, second, flood, chatter = use(servers(old=OLD), play)
    assert first.result == second.result == chatter.result == ["seeded"]
    assert (
        "in time" in hang.evidence
        and crash.evidence == "KeyError: 'boom'"
        and "larger than" in flood.evidence
    )
    wait_for(lambda: are_gone(tmp_path), 5)


def test_no_server_outlives_a_killed_build(servers, tmp_path):
    with subprocess.Popen(command("tools", servers(old=OLD), "--probe"), cwd=tmp_path) as victim:
        wait_for(lambda: (tmp_path / "pids").read_text())
        victim.kill()
    wait_for(lambda: are_gone(tmp_path), 5)


def test_a_child_gets_its_own_variables_as_secrets_and_no_key_of_ours(use, servers, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-model-s-key")
    monkeypatch.setenv("PLANTED", "from-the-environment")
    entry = OLD | {"env": {"GIVEN": "written-in-the-file", "PASSED": "${PLANTED}", "LEVEL": "${UNSET:-2}"}}
    seen = use(servers(old=entry), lambda call, *_: call("environment")).result
    assert (seen["GIVEN"], seen["PASSED"], seen["LEVEL"]) == ("[hidden]", "[hidden]", "2")
    assert "PATH" in seen and not {"OPENAI_API_KEY", "PLANTED"} & seen.keys()
    with pytest.raises(UsageError, match="set UNSET, which the server 'old' needs"):
        use(servers(old=OLD | {"env": {"KEY": "${UNSET}"}}))


@pytest.mark.parametrize("reset", ["restart", "forget"])
def test_each_row_has_its_own_world(use, servers, reset):
    async def play(call, tools, rejects):
        own = [Write(tools["add_note"], {"text": "a"}, (await call("add_note", text="a")).result)]
        return (await call("notes", own)).result, (await call("notes")).result, "forget" in tools

    assert use(servers(old=OLD), play, allow=["add_note"], reset=reset) == (
        ["seeded", "a"],
        ["seeded"],
        reset != "forget",
    )


def test_a_reset_may_be_a_command_and_is_about_the_server_that_is_written_to(use, servers, tmp_path):
    async def play(call, tools, rejects):
        assert (await call("add_note", text="a")).verdict == "not_probed" and not (tmp_path / "done").exists()
        assert (await call("other_add_note", text="a")).is_alive and (tmp_path / "done").exists()
        assert {tool.app for tool in tools.values() if tool.operation.is_beyond_reset} == {"old"}

    use(servers(old=OLD, other=OLD), play, allow=["other_add_note"], reset="touch done")
    with pytest.raises(ToolglotError, match=r"the reset of .* failed.*exit status 1"):
        use(
            servers(old=OLD),
            lambda call, *_: call("add_note", text="a"),
            allow=["add_note"],
            reset="false now",
        )


NEW = """
import sys, uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from starlette.responses import Response

server = MCPServer("new")

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def double(number: int) -> int:
    "Double a number."
    return 2 * number

inner = server.streamable_http_app(streamable_http_path=sys.argv[2])

async def app(scope, receive, send):
    is_let_in = scope["type"] != "http" or (b"authorization", b"Bearer planted-key-123") in scope["headers"]
    await (inner if is_let_in else Response(status_code=401))(scope, receive, send)

uvicorn.run(app, port=int(sys.argv[1]), log_level="critical")
"""


@pytest.mark.parametrize("path", ["/mcp", "/tools"])
def test_a_server_over_http_by_its_url_or_in_a_file(use, servers, monkeypatch, path):
    url, auth = f"http://127.0.0.1:{(port := free_port())}{path}", {"type": "bearer", "token_env": "KEY"}
    monkeypatch.setenv("KEY", "planted-key-123")

    def doubled(location, **source):
        return use(location, lambda call, *_: call("double", number=21), **source).result

    with subprocess.Popen([sys.executable, "-c", NEW, str(port), path]) as server:
        try:
            wait_for(lambda: is_listening(port))
            assert doubled(url, auth=auth) == 42
            assert doubled(servers(new={"url": url, "headers": {"Authorization": "Bearer ${KEY}"}})) == 42
            with pytest.raises(ToolglotError, match="HTTP 401"):
                use(url)
        finally:
            server.kill()


def test_only_a_file_that_is_named_is_run(use, servers, tmp_path, toolglot):
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs" / "tools.py").write_text(f"open({str(tmp_path / 'pids')!r}, 'w')")
    text = (tmp_path / servers(old=OLD | {"cwd": str(tmp_path)})).read_text()
    (tmp_path / "specs" / "mcp.json").write_text(text)
    with Loopback() as site:
        site.answer = lambda request: json.loads(text)
        for location in (
            "specs",
            "specs/*.py",
            "specs/*.json",
            f"{site.url}/mcp.json",
            f"{site.url}/tools.py",
        ):
            tools, rejects = use(location)
            assert not tools and rejects and all('as in location = "' in reject.detail for reject in rejects)
    write_recipe(
        tmp_path / "toolglot.toml", sources=[{"location": "mcp.json"}, {"location": "specs/tools.py"}]
    )
    listed = toolglot("build", "--dry-run", "--json").json["estimate"]["commands"]
    assert listed == [
        f"{sys.executable} {mcp_old_server.__file__}",
        f"python {tmp_path / 'specs' / 'tools.py'}",
    ]
    assert not (tmp_path / "pids").exists()


FUNCTIONS = '''
from __future__ import annotations
import asyncio, datetime, socket, time
from os.path import join
from pydantic import BaseModel

print("loading")

class Stop(BaseModel):
    town: str
    nights: int = 1

async def plan(stops: list[Stop], start: datetime.date, schema: str = "a") -> Stop:
    """Plan a trip.

    Args:
        stops: Where to stay,
            in order.
        start (date): The first day.
    """
    await asyncio.sleep(0)
    return Stop(town=f"{stops[0].town} {start.year}", nights=sum(stop.nights for stop in stops))

def divide(a: float, b: float = 0) -> float:
    """Divide.

    :param b: The divisor.
    """
    print("dividing")
    return a / b

def sleep() -> None:
    time.sleep(600)

def send(to: str): ...
def connect(line: socket.socket): ...
def _private(): ...
'''


def test_a_file_s_public_functions_are_tools(use, tmp_path):
    async def play(call, tools, rejects):
        assert {name: tool.effect for name, tool in tools.items()} == dict.fromkeys(
            ["plan", "divide", "sleep"], "read"
        ) | {"send": "write"}
        assert [reject.id for reject in rejects] == ["tools.py#tools/connect"]
        given = tools["plan"].parameters
        assert (tools["plan"].description, given["required"]) == ("Plan a trip.", ["stops", "start"])
        assert [given["properties"][name]["description"] for name in given["required"]] == [
            "Where to stay, in order.",
            "The first day.",
        ]
        assert tools["divide"].parameters["properties"]["b"]["description"] == "The divisor."
        assert "in time" in (await call("sleep")).evidence
        assert (await call("plan", stops=[{"town": "Kiel"}] * 2, start="2026-03-01")).result == {
            "town": "Kiel 2026",
            "nights": 2,
        }
        assert (await call("divide", a=1)).error == {"error": "ZeroDivisionError: float division by zero"}
        assert (await call("send", to="x")).verdict == "not_probed"

    (tmp_path / "tools.py").write_text(FUNCTIONS)
    use("tools.py", play, writes=["send"])


@pytest.mark.parametrize(
    ("code", "line"),
    [
        (
            "x = 1\nimport no_such_module\n",
            "tools.py, line 2: ModuleNotFoundError: No module named 'no_such_module'",
        ),
        ("\n\ndef f(:\n", "tools.py, line 3: SyntaxError: invalid syntax"),
    ],
)
def test_a_file_that_cannot_be_imported_gets_one_line(use, tmp_path, code, line):
    (tmp_path / "tools.py").write_text(code)
    assert [reject.detail for reject in use("tools.py")[1]] == [line]


def test_an_object_is_new_for_each_row_wherever_it_keeps_its_state(use, tmp_path):
    async def play(call, tools, rejects):
        first = Write(tools["count"], {}, (await call("count")).result)
        return first.result, (await call("count")).result, (await call("count", [first])).result

    (tmp_path / "tools.py").write_text(
        "seen = []\nclass Tally:\n    def count(self):\n        seen.append(1)\n        return len(seen)\n"
    )
    assert use("tools.py", play) == (1, 1, 2)
