import asyncio
import random

import pytest
from apis.loopback import DROP, clients, serving, source_at, tool_at

from toolglot.apis.response_cache import ResponseCache
from toolglot.canonical import digest
from toolglot.errors import ToolglotError
from toolglot.records import Rejected
from toolglot.storage.cache import Cache
from toolglot.storage.database import open_database
from toolglot.tools import Probe, Sample

PROBE = Probe(tool="t", verdict="alive", evidence="", samples=[Sample(arguments={"n": 0}, result=[0])])


@pytest.fixture
def record(tmp_path):
    """One run: gives a result or a reject's reason for each call, which is a number or (path, number)."""
    cache = Cache(open_database(f"sqlite:///{tmp_path}/cache.db"))

    def run(
        server, calls, *, at_once=False, probe=PROBE, epoch=0, method="GET", old=None, usable="", **source
    ):
        """`old` is what an older release stored for the first call. `usable` has a letter for each tool."""

        def tool(path):
            return tool_at(server.url, path, method=method, n={})

        async def one(recorder, call):
            path, number = call if isinstance(call, tuple) else ("/a", call)
            try:
                return await recorder.result(tool(path), probe, {"n": number})
            except Rejected as rejected:
                return rejected.reason

        async def all_of_them():
            async with clients(source_at(server.url, **source), cache=cache) as (_, caller):
                recorder = ResponseCache(caller, cache, epoch)
                recorder.outages.watch([(tool(f"/{name}"), probe) for name in usable], may_stop=True)
                if old:
                    executor = caller.of(first := tool("/a"))
                    call = executor.key_of(first, {"n": calls[0]})
                    cache.put(digest("api", executor.setting_of(first), call, 0, 0), old)
                if at_once:
                    return await asyncio.gather(*(one(recorder, call) for call in calls))
                return [await one(recorder, call) for call in calls]

        return asyncio.run(all_of_them())

    yield run
    cache.close()


def echo(request):
    return (404, b"") if request.query["n"] == "404" else [int(request.query["n"])]


def test_results_and_refusals_are_asked_for_once_whatever_the_port(record):
    with serving(echo) as first, serving(echo) as second:
        assert record(first, [1, 1.0, 404, 404], at_once=True) == [[1], [1], "call_failed", "call_failed"]
        assert record(second, [1, 404]) == [[1], "call_failed"]
        assert (len(first.seen), len(second.seen)) == (2, 0)
        record(second, [1], epoch=1)
        record(second, [1], probe=PROBE.model_copy(update={"recording": 1}))
        record(second, [1], mask={"fields": ["name"]})
        assert len(second.seen) == 3


def test_a_fifth_of_requests_failing_changes_no_result(record):
    dice, faults = random.Random(1), [DROP, (429, b""), (500, b"")]
    with serving(lambda request: dice.choice(faults) if dice.random() < 0.2 else echo(request)) as server:
        assert record(server, range(400), at_once=True) == [[number] for number in range(400)]


def test_arguments_that_always_crash_the_server_are_remembered(record):
    with serving(lambda request: (500, b"") if request.query["n"] == "5" else echo(request)) as server:
        assert record(server, [5, 1]) == ["call_failed", [1]]
        server.seen.clear()
        assert record(server, [5]) == ["call_failed"] and not server.seen


@pytest.mark.parametrize("spent", [(429, b"", {"Retry-After": "3600"}), {"error": "Daily quota exceeded"}])
def test_a_spent_quota_closes_the_host_for_this_run_only(record, spent):
    with serving(lambda _: spent) as server:
        assert record(server, [1, ("/b", 2), 3]) == ["api_unavailable"] * 3
        assert len(server.seen) <= 2
        server.answer = echo
        assert record(server, [1]) == [[1]]


def test_one_broken_route_leaves_its_host_open(record):
    with serving(lambda request: (410, b"") if request.path == "/a" else echo(request)) as server:
        assert record(server, [1, 2, ("/b", 3)]) == ["api_unavailable", "api_unavailable", [3]]
        assert len(server.seen) == 3


def test_a_revoked_key_fails_the_run_but_one_closed_record_does_not(record, monkeypatch):
    monkeypatch.setenv("KEY", "planted-key-123")
    auth = {"type": "bearer", "token_env": "KEY"}
    with serving(lambda request: (401, b"") if request.query["n"] == "1" else echo(request)) as server:
        assert record(server, [1], auth=auth) == ["call_failed"]
        server.answer = lambda _: (401, b"")
        with pytest.raises(ToolglotError, match="source 'api'"):
            record(server, [2], auth=auth)


PAGE = (200, b"<html><title>Maintenance</title></html>")
NOTICES = [PAGE, (200, b""), (200, b"Back soon"), {"message": "Back soon"}, {"error": "maintenance"}]


@pytest.mark.parametrize("notice", NOTICES, ids=str)
def test_maintenance_under_status_200_is_not_remembered(record, notice):
    with serving(lambda _: notice) as server:
        assert record(server, [1, 2]) == ["api_unavailable"] * 2
        server.answer = echo
        assert record(server, [1, 2]) == [[1], [2]]


def test_a_page_for_some_arguments_only_is_remembered(record):
    with serving(lambda request: PAGE if request.query["n"] == "5" else echo(request)) as server:
        assert record(server, [5]) == ["call_failed"]
        server.seen.clear()
        assert record(server, [5]) == ["call_failed"] and not server.seen


@pytest.mark.parametrize(
    ("old", "now", "requests"),
    [
        ({"failure": "HTTP 200 with a web page in place of data: Maintenance"}, [1], 1),
        ({"failure": "HTTP 200 with a body that cannot be read"}, [1], 1),
        ({"failure": "HTTP 200 with an empty result"}, [1], 1),
        ({"result": {"header": {"resultCode": "22"}}}, [1], 1),
        ({"failure": "HTTP 404"}, "call_failed", 0),
        ({"result": [7]}, [7], 0),
        ({"result": []}, [], 0),
    ],
)
def test_an_outage_that_an_older_release_stored_heals(record, old, now, requests):
    with serving(echo) as server:
        assert record(server, [1], old=old) == record(server, [1]) == [now]
        assert len(server.seen) == requests


def test_a_better_verdict_needs_no_new_call(record):
    body = {"status": "failed"}
    with serving(lambda request: body if request.query["n"] == "1" else echo(request)) as server:
        assert record(server, [1]) == ["call_failed"]
        server.seen.clear()
        assert record(server, [1], verdict={"pointer": "/status", "failure": ["error"]}) == [body]
        assert not server.seen


def test_a_stored_response_is_masked_and_keeps_its_verdict(record, tmp_path):
    answers = {"0": [0], "1": {"status": "failed"}, "2": {"status": "Ingrid"}, "3": (404, b"Ingrid is gone")}
    with serving(lambda request: answers[request.query["n"]]) as server:
        first = record(server, [1, 2, 3], mask={"fields": ["status"]})
        server.seen.clear()
        assert record(server, [1, 2, 3], mask={"fields": ["status"]}) == first and not server.seen
    assert first[::2] == ["call_failed"] * 2
    assert not any(b"Ingrid" in file.read_bytes() for file in tmp_path.iterdir())


def test_a_write_is_not_sent_again_to_heal_it(record):
    write = {"method": "POST", "allow": ["a"]}
    with serving(lambda _: PAGE) as server:
        old = {"failure": "HTTP 200 with a web page in place of data"}
        assert record(server, [1], old=old, **write) == ["call_failed"] and not server.seen
        assert record(server, [2], **write) == ["api_unavailable"]
        assert record(server, [2], **write) == ["call_failed"] and len(server.seen) == 1


def test_an_api_that_is_wholly_down_fails_the_run_and_a_silent_tool_does_not(record):
    with serving(lambda request: DROP if request.path == "/a" else echo(request)) as server:
        assert record(server, [1, ("/b", 2)], usable="abc") == ["api_unavailable", [2]]
        server.answer = lambda _: PAGE
        with pytest.raises(ToolglotError, match=r"the API app is down .*web page.* 3 of 3 tools"):
            record(server, [1], usable="abc")
