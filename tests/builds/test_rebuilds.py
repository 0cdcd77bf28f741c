"""A rebuild costs what changed, counted at the endpoint."""

import itertools
import shutil

import pytest
from harness import rows_of

from toolglot import load_snapshot
from toolglot.errors import UsageError


def statuses(run):
    return [stage.status for stage in run.stages]


def test_an_unchanged_rebuild_sends_nothing_and_makes_no_version(recipe, build, models, shop, workspace):
    clock = itertools.count()
    shop.extra = lambda request: {"time": next(clock)}
    first = build(recipe(shapes=None, rows=30, score=None))
    assert (first.rows, first.model_requests) == (30, len(models.requests))

    second = build(recipe(shapes=None, rows=30, score=None))
    shutil.rmtree(workspace / "stages")
    from_the_cache_alone = build(recipe(shapes=None, rows=30, score=None))

    assert len(models.requests) == first.model_requests
    assert second.snapshot == from_the_cache_alone.snapshot == first.snapshot
    assert (second.unchanged, second.model_requests) == (True, 0)
    assert statuses(second)[2:5] == ["reused"] * 3
    assert sorted(path.name for path in first.snapshot.parent.iterdir()) == [first.version, "latest"]


def test_one_more_tool_among_a_hundred_costs_at_most_five_percent(recipe, build, models):
    first = build(recipe(operations=100, rows=600, shapes=None, score=None))
    paid = len(models.requests)
    second = build(recipe(operations=101, rows=600, shapes=None, score=None))

    assert len(load_snapshot(first.snapshot).manifest.counts["shape"]) == 10  # all but permission and refuse
    assert second.change.tools_added == 1
    assert 0 < len(models.requests) - paid <= 0.05 * paid


def test_one_more_language_changes_no_existing_row(recipe, build):
    before = rows_of(build(recipe(shapes=None, rows=30)).snapshot)
    after = rows_of(build(recipe(shapes=None, rows=45, languages=["de", "en", "ja"])).snapshot)

    assert {name: row for name, row in after.items() if row["language"] != "de"} == before
    assert len(after) == 45


def test_a_new_threshold_asks_no_judge_the_same_thing_twice(recipe, build, models):
    build(recipe(score={"audit": 2}))
    strict = build(recipe(score={"audit": 2, "threshold": 4.8}))

    assert strict.rows == 20
    assert strict.stage("score").reasons["low_score"] > 0
    assert all(
        sum(mark for mark in row["scores"][0].values() if isinstance(mark, int)) >= 24
        for row in rows_of(strict.snapshot).values()
    )
    assert max(models.asked().values()) == 1


def test_rerun_reuses_the_stages_before_and_gives_the_same_rows(recipe, build, models, shop):
    first = build(path := recipe())
    calls, requests = len(shop.requests), len(models.requests)

    again = build(path, stage="score")
    only = build(path, stage="score", only=True)

    assert statuses(again) == ["reused"] * 3 + ["completed"] * 3
    assert again.snapshot == first.snapshot
    assert statuses(only) == ["reused"] * 3 + ["completed", "not_run", "not_run"]
    assert only.snapshot is None
    assert (len(shop.requests), len(models.requests)) == (calls, requests)


def test_rerun_tops_up_to_the_rows_of_a_build_but_only_never_does(recipe, build, models, tmp_path):
    build(recipe())
    strict = recipe(score={"audit": 0, "threshold": 4.8})
    written = models.asked("writer").total()

    only = build(strict, stage="score", only=True)
    assert only.stage("score").kept < 20
    assert models.asked("writer").total() == written

    topped_up = build(strict, stage="score")
    assert rows_of(topped_up.snapshot) == rows_of(build(strict, workspace=tmp_path / "other").snapshot)
    assert topped_up.stage("generate").status == "reused"


def test_fresh_replies_are_drawn_anew_and_kept_by_later_builds(recipe, build, models):
    first = rows_of(build(path := recipe()).snapshot)
    fresh = build(path, stage="generate", fresh=True)
    later = build(path)

    assert {row["query"] for row in first.values()}.isdisjoint(
        row["query"] for row in rows_of(fresh.snapshot).values()
    )
    assert (later.snapshot, later.model_requests) == (fresh.snapshot, 0)


def test_an_edit_that_makes_earlier_files_stale_names_the_stage_to_start_from(recipe, build, models):
    build(recipe())
    edits = {
        "generate": {"seed": 1},
        "score": {"judges": [models.roles()["judges"][0] | {"model": "another"}]},
        "probe": {"source": {"headers": {"x-tenant": "b"}}},
        "collect": {"operations": 7},
    }
    for stage, edit in edits.items():
        with pytest.raises(UsageError, match=f"stale; start from there: toolglot rerun {stage} --run"):
            build(recipe(**edit), stage="answer")


def test_a_damaged_shard_is_made_again(recipe, build, workspace):
    first = build(path := recipe())
    for file in workspace.glob("stages/shop/score/*/kept.parquet"):
        file.write_bytes(b"PAR1")

    second = build(path)

    assert (second.snapshot, second.model_requests, second.stage("score").status) == (
        first.snapshot,
        0,
        "completed",
    )


def test_a_dry_run_sends_nothing_and_estimates_net_of_the_cache(recipe, build, toolglot, models, shop):
    priced = models.roles(input_price=2, output_price=10)
    before = toolglot("build", recipe(rows=40, **priced), "--dry-run", "--json").json["estimate"]
    assert (models.requests, shop.requests) == ([], [])
    assert before["hosts"] == [shop.url.removeprefix("http://")]

    spent = build(recipe(rows=40, **priced)).summary()
    assert before["requests"] == spent["model_requests"]
    assert before["tokens"] == pytest.approx(spent["tokens"], rel=0.35)
    assert before["cost"] == pytest.approx(spent["cost"], rel=0.5)

    more = toolglot("build", recipe(rows=50, **priced), "--dry-run", "--json").json["estimate"]
    assert more["requests"] == build(recipe(rows=50, **priced)).model_requests == 50


def test_singles_make_up_for_a_shape_of_the_default_mix_also_in_a_rerun(recipe, build, models):
    refusal = 200, {"choices": [{"message": {"refusal": "no"}}]}, {}
    models.fault = lambda request: (
        refusal if '"withheld":' in request["body"]["messages"][-1]["content"] else None
    )

    first = build(path := recipe(shapes=None))

    assert (first.rows, first.shortfalls) == (20, [])
    assert "en has 0 of 1 clarify rows" in first.notes[0]
    assert build(path, stage="snapshot", only=True).snapshot == first.snapshot


def test_a_build_without_a_test_split_says_how_to_get_one(recipe, build):
    by_tool = build(recipe(operations=3, split={"test_share": 0.01}))
    by_row = build(recipe(operations=3, split={"by": "row", "test_share": 0.5}))

    assert load_snapshot(by_tool.snapshot).splits == ["train"]
    assert any('split.by = "row"' in note for note in by_tool.notes)
    assert "test" in load_snapshot(by_row.snapshot).splits
    assert not any("split" in note for note in by_row.notes)


def test_an_edited_split_leaves_no_held_out_tool_in_a_train_row(recipe, build):
    build(recipe(operations=30, rows=12, split={"test_share": 0.01}))
    snapshot = load_snapshot(build(recipe(operations=30, rows=12, split={"test_share": 0.4})).snapshot)

    held_out = {tool.name for tool in snapshot.tools() if tool.split == "test"}
    offered = {tool["function"]["name"] for row in snapshot.rows("train") for tool in row["tools"]}
    assert min(len(held_out), len(offered)) >= 5
    assert held_out.isdisjoint(offered)


def test_a_damaged_latest_version_is_superseded(recipe, build):
    first = build(path := recipe())
    (first.snapshot / "manifest.json").write_text("{")

    assert build(path).version == first.version[:-1] + "2"


def test_a_newly_private_host_makes_a_version_and_other_ways_of_running_do_not(recipe, build, models):
    first = build(recipe())
    elsewhere = models.roles(concurrency=3)
    elsewhere["writer"]["base_url"] = models.url.replace("127.0.0.1", "localhost") + "/v1"
    same = build(recipe(schedule="0 5 * * *", http={"host_concurrency": 1}, **elsewhere))
    hidden = build(path := recipe(http={"private_hosts": ["staging.acme.example"]}))

    assert (same.unchanged, hidden.unchanged, build(path).unchanged) == (True, False, True)
    before, after = (load_snapshot(run.snapshot).manifest for run in (first, hidden))
    assert (after.digest, after.parent) == (before.digest, before.version)
