"""Builds on an API whose spec has no examples, and whose records are long."""

import json
from collections import Counter

import pytest
from forge import PATHS, Forge
from harness import rows_of, write_recipe

from toolglot import load_snapshot
from toolglot.canonical import at_pointer
from toolglot.conversation import results_in
from toolglot.storage.parquet import read_dicts


@pytest.fixture
def forge():
    with Forge() as server:
        yield server


@pytest.fixture
def recipe(tmp_path, models, forge):
    def write(source=None, **settings):
        sources = [forge.write_spec(tmp_path / "forge.json") | (source or {})]
        usual = {
            "name": "forge",
            "rows": 120,
            "score": {"audit": 0},
            "split": {"by": "record", "test_share": 0.2},
        }
        return write_recipe(
            tmp_path / "toolglot.toml", **usual | {"sources": sources} | models.roles() | settings
        )

    return write


def writers_facts(models):
    bodies = (json.loads(body)["messages"][-1]["content"] for body in models.asked("writer"))
    return [json.loads(text) for text in bodies if '"steps"' in text]


def test_rows_range_over_real_records_and_keep_their_answers(build, recipe, models, forge):
    run = build(recipe({"public_url": "https://forge.example.org"}))
    rows = list(rows_of(run.snapshot).values())
    assert (
        len(rows) == 120
        and "127.0.0.1" not in json.dumps(rows)
        and "…" not in json.dumps(rows, ensure_ascii=False)
    )
    answered = [row for row in rows if row["shape"] != "recover"]  # whose calls are meant to fail
    calls = [(call, results_in(row["messages"])) for row in answered for call in row["calls"]]

    issues = {tuple(call["arguments"].values()) for call, _ in calls if "index" in call["arguments"]}
    assert len(issues) >= 20
    lists = [
        (call["arguments"], results[call["id"]]) for call, results in calls if call["name"] == "list_issues"
    ]
    paged = [result for arguments, result in lists if not {"state", "page"} & arguments.keys()]
    assert paged and all(
        (len(page["data"]), page["has_more"], page["total_count"]) == (6, True, 9) for page in paged
    )
    assert any("state" in arguments for arguments, _ in lists)
    assert any(results[call["id"]] == [] for call, results in calls)

    taken = [(call, one, results) for call, results in calls for one in call["depends_on"]]
    assert all(
        at_pointer(results[one["call"]], one["pointer"]) == call["arguments"][one["argument"]]
        for call, one, results in taken
    )
    assert (
        len({one["pointer"] for _, one, _ in taken if one["argument"] == "index"}) > 1
    )  # not always the first

    steps = [
        step
        for facts in writers_facts(models)
        for step in facts["steps"]
        if step["tool"]["name"] == "get_issue"
    ]
    for step in steps:
        given = step["working_arguments"]
        assert step["sample_result"]["title"] == f"Fault {given['index']} of the {given['repo']}"
    assert len(steps) > 10

    def records(split):
        made = (call for row in rows if row["split"] == split for call in row["calls"])
        return {
            tuple(call["arguments"].get(key) for key in ("owner", "repo", "index", "handle")) for call in made
        }

    for row in (row for row in rows if row["split"] == "test" and row["calls"]):
        own = {
            tuple(call["arguments"].get(key) for key in ("owner", "repo", "index", "handle"))
            for call in row["calls"]
        }
        assert own - records("train")
    assert (
        records("test")
        and {call["name"] for row in rows if row["split"] == "train" for call in row["calls"]} >= PATHS.keys()
    )

    counted = Counter(name for row in rows for name in {call["name"] for call in row["calls"]} & PATHS.keys())
    assert run.summary()["tool_rows"] == counted
    assert not any("address" in note for note in run.notes)


def test_nothing_but_the_request_tells_a_row_s_shape(build, recipe):
    rows = rows_of(
        build(recipe(shapes={"single": 1, "no_tool": 1}, answer={"distractors": 2})).snapshot
    ).values()
    offered = {
        shape: {len(row["tools"]) for row in rows if row["shape"] == shape} for shape in ("single", "no_tool")
    }
    assert offered["single"] == offered["no_tool"] == {2, 3, 4}
    systems = [
        row["messages"][0]["content"]
        for row in rows
        if row["shape"] == "single" and row["messages"][0]["role"] == "system"
    ]
    assert 10 < sum("2026-01-15" in system for system in systems) < 40 and len(set(systems)) > 3
    # The stand-in does not say whether a request is common knowledge, so every refusal needs its rule.
    assert all(row["messages"][0]["role"] == "system" for row in rows if row["shape"] == "no_tool")


def test_a_new_record_costs_nothing_and_few_requests_when_all_is_recorded_anew(build, recipe, forge):
    forge.issues = dict.fromkeys(forge.issues, 5)
    first = build(recipe())
    assert any("hold its address, 127.0.0.1" in note for note in first.notes)
    forge.issues["bo", "oast"] += 1
    assert build(recipe()).model_requests == 0
    anew = build(recipe(), stage="probe", fresh=True)
    assert 0 < anew.model_requests < first.model_requests / 5  # one of its four lists has changed


def test_a_declined_draw_costs_no_attempt(build, recipe, models):
    def decline(request):
        if (
            request["body"]["model"] == "writer"
            and '"name": "list_repos"' in request["body"]["messages"][-1]["content"]
        ):
            message = {"role": "assistant", "content": '{"declined": "nobody asks both"}'}
            return 200, {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}, {}
        return None

    models.fault = decline
    run = build(
        recipe(rows=20, max_attempts=1, shapes={"parallel": 1}, split={"by": "row", "test_share": 1e-9})
    )
    assert run.rows == 20 and run.stage("generate").reasons["declined"] > 2
    assert any(note.startswith("No row calls list_repos.") for note in run.notes)
    assert any(note.startswith("There is no test split") for note in run.notes)
    assert "1 got none" in (run.snapshot / "report.html").read_text()


def test_a_row_whose_answer_does_not_fit_is_rejected_and_counted(build, recipe):
    run = build(recipe(rows=30, shapes={"single": 1}, answer={"max_result_chars": 200}))
    rejects = [r for r in read_dicts(run.snapshot / "rejects.parquet") if r["reason"] == "result_too_long"]
    assert {reject["tool"] for reject in rejects} == {"list_issues"}
    assert "answer.max_result_chars is 200" in rejects[0]["detail"]
    assert "result_too_long" in (run.snapshot / "report.html").read_text()
    assert load_snapshot(run.snapshot).manifest.rows == 30
