import asyncio

import pytest
from apis.loopback import DROP, clients, serving, source_at, tool_at
from depot import RESET, Depot

from toolglot.apis import write_once
from toolglot.apis.outcomes import Write
from toolglot.errors import ToolglotError
from toolglot.storage.cache import Cache
from toolglot.storage.database import open_database


@pytest.fixture
def send(tmp_path):
    """Each call stands for a new process on one database."""

    def run(url, method="POST", **source):
        async def go():
            cache = Cache(open_database(f"sqlite:///{tmp_path}/db"))
            async with clients(source_at(url, allow=["a"], **source), cache=cache) as (_, executors):
                return await executors.call(tool_at(url, "/a", method=method), {})

        return asyncio.run(go())

    return run


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
@pytest.mark.parametrize(
    ("answer", "is_alive"), [((204, b""), True), ({}, True), ((503, b""), False), (DROP, False)]
)
def test_a_write_that_cannot_be_undone_is_sent_once(send, method, answer, is_alive):
    with serving(lambda _: answer) as server:
        assert [send(server.url, method).is_alive for _ in range(2)] == [is_alive] * 2
    assert len(server.seen) == 1


def test_a_write_that_was_turned_away_may_be_sent_later(send):
    answers = iter([(401, b""), {"done": True}])
    with serving(lambda _: next(answers)) as server:
        assert [send(server.url).result for _ in range(3)] == [None, {"done": True}, {"done": True}]
    assert len(server.seen) == 2


def test_a_new_mask_neither_repeats_a_write_nor_shows_its_old_result(send, monkeypatch):
    monkeypatch.setattr(write_once, "_LONGEST_FLIGHT", 0)
    with serving(lambda _: {"name": "Ingrid"}) as server:
        send(server.url)
        masked = send(server.url, mask={"fields": ["name"]})
    assert (masked.result, len(server.seen)) == (None, 1) and "sent once" in masked.evidence


def in_a_world(depot, play):
    async def go():
        async with clients(source_at(depot.url, allow=["POST /parcels/P-101/insure"], **RESET)) as (
            _,
            executors,
        ):
            return await play(executors, tool_at(depot.url, "/parcels/P-101/insure", method="POST"))

    return asyncio.run(go())


def test_a_row_keeps_its_ids_although_each_replay_gives_others():
    async def play(executors, insure):
        made = (await executors.call(insure, {})).result
        policy = tool_at(depot.url, "/policies/{policy_id}", policy_id={})
        own, others = [
            await executors.call(policy, made, writes) for writes in ([Write(insure, {}, made)], [])
        ]
        assert own.result == made | {"link": f"/policies/{made['policy_id']}"}
        assert others.error == {"status": 404, "error": {"message": "no such thing"}}

    with Depot() as depot:
        depot.has_random_ids = True
        in_a_world(depot, play)
    assert depot.parcels == Depot.seeded()


def test_no_write_follows_a_failed_reset():
    with Depot() as depot, pytest.raises(ToolglotError, match=r"the reset of source 'api' failed.*HTTP 404"):
        depot.reset_status = 404
        in_a_world(depot, lambda executors, insure: executors.call(insure, {}))
    assert not depot.writes
