"""The rows of every shape, read as a trainer would."""

import json
from collections import Counter

import jsonschema
import pytest
from harness import ModelServer, rows_of, write_recipe

from toolglot import load_snapshot
from toolglot.canonical import at_pointer
from toolglot.conversation import results_in
from toolglot.languages.detection import is_surely_other
from toolglot.planning.draws import apportion
from toolglot.shapes.table import SHAPES
from toolglot.tools import SEARCH

LANGUAGES = ["en", "es", "de", "ja", "ar"]


def check_rows(snapshot):
    opened = load_snapshot(snapshot)
    schemas = {tool.name: tool.parameters for tool in opened.tools()}
    held_out = {tool.name for tool in opened.tools() if tool.split == "test"}
    called = {"train": set(), "test": set()}
    for row in opened.rows():
        results = results_in(row["messages"])
        in_messages = [call["id"] for message in row["messages"] for call in message.get("tool_calls", ())]
        assert in_messages == [call["id"] for call in row["calls"]] == list(results)
        known = {tool["function"]["name"] for tool in row["tools"]}
        for call in row["calls"]:
            assert call["name"] in known
            if call["name"] == SEARCH:
                known |= {tool["name"] for tool in results[call["id"]]["tools"]}
                continue
            jsonschema.validate(call["arguments"], schemas[call["name"]])
            called[row["split"]].add(call["name"])
            for link in call["depends_on"]:
                assert (
                    at_pointer(results[link["call"]], link["pointer"]) == call["arguments"][link["argument"]]
                )
        assert row["split"] == "test" or not known & held_out
        assert not is_surely_other(row["thought"], row["language"])
        assert row["messages"][-1]["role"] == "assistant"
    assert called["test"] <= held_out
    assert not called["train"] & held_out


def test_rows_are_consistent_and_no_held_out_tool_leaks(sandbox_snapshot):
    check_rows(sandbox_snapshot)


def test_each_shape_teaches_what_it_should(sandbox_snapshot):
    rows = rows_of(sandbox_snapshot).values()
    assert {row["shape"] for row in rows} == SHAPES.keys()
    for row in rows:
        names = [call["name"] for call in row["calls"]]
        roles = [message["role"] for message in row["messages"] if message["role"] != "system"]
        offered = [tool["function"]["name"] for tool in row["tools"]]
        graph = row["parallel_width"], row["sequential_size"]
        match row["shape"]:
            case "single":
                assert (len(names), row["appbench_class"], row["difficulty"]) == (1, "SS", "easy")
                assert 3 <= len(offered) <= 7
            case "repeated":
                assert (len(set(names)), row["appbench_class"], graph) == (1, "SM", (len(names), 1))
            case "parallel":
                assert len(set(names)) == len(names) == graph[0] > 1
            case "nested":
                assert (graph, row["difficulty"]) == ((1, len(names)), "hard")
            case "permission":
                named = [name for name in offered if f"({name})" in row["messages"][0]["content"]]
                assert names[0] in named and len(named) > 1
            case "no_tool":
                assert (names, roles) == ([], ["user", "assistant"]) and 3 <= len(offered) <= 7
            case "clarify":
                assert roles == ["user", "assistant", "user", "assistant", "tool", "assistant"]
            case "retrieve":
                assert (offered, names[0], len(names)) == ([SEARCH], SEARCH, 2)
            case "dialogue":
                assert 2 <= roles.count("user") <= 8 and names
            case "recover":
                assert any(
                    result.get("status") in (404, 409) for result in results_in(row["messages"]).values()
                )
            case "refuse":
                assert not names and any(name in row["messages"][0]["content"] for name in offered)
            case "plan":
                assert (offered, names.count(SEARCH), len(names)) == ([SEARCH], 2, 4)


def test_the_audit_finds_a_blind_judge_and_plants_nothing_in_the_dataset(recipe, build, models):
    marks = dict.fromkeys(["relevance", "practicality", "fluency", "clarity", "specificity"], 5) | {
        "reason": "fine",
        "passes": True,
    }
    lenient = 200, {"choices": [{"message": {"content": json.dumps(marks)}}]}, {}
    models.fault = lambda request: lenient if request["body"]["model"] == "blind" else None
    [sharp] = models.roles()["judges"]

    run = build(recipe(judges=[sharp, sharp | {"model": "blind"}], score={"audit": 4, "threshold": 4.6}))

    refused = Counter()
    for catch in run.audit:
        refused[catch.judge, catch.defect] += catch.refused
    defects = ["shuffled_words", "wrong_tool", "wrong_value", "wrong_language", "other_reply"]
    assert [refused["judge 1", defect] for defect in defects] == [8] * 5
    assert [refused["judge 2", defect] for defect in defects] == [0] * 5
    blindness, six_tools = run.notes
    assert blindness.startswith("The judge 2 is blind to")
    assert six_tools.startswith("There is no test split")
    assert run.stage("generate").kept == run.stage("score").kept + run.stage("score").rejected
    quality = load_snapshot(run.snapshot).manifest.quality
    passed = run.stage("score").kept / run.stage("generate").kept
    assert quality["judge_agreement"][0]["agreement"] == round(passed, 3)
    assert quality["yield_by_threshold"]["ja"]["4.0"] == 1 > quality["yield_by_threshold"]["ja"]["5.0"]


@pytest.mark.parametrize("verification", ["simulated", "schema"])
def test_operations_that_cannot_be_called_make_labelled_rows_on_request(recipe, build, shop, verification):
    shop.fault = lambda request: (
        (401, {"error": "an API key is required"}, {}) if request["path"][-1] in "012" else None
    )

    rows = rows_of(
        build(recipe(shapes={"single": 1, "parallel": 1}, source={"uncallable": verification})).snapshot
    )

    for row in rows.values():
        is_keyed = {call["name"][-1] in "012" for call in row["calls"]}
        assert is_keyed == {row["verification"] == verification}
        assert ("tool_calls" in row["messages"][-1]) == (row["verification"] == "schema")
    assert {row["verification"] for row in rows.values()} == {"executed", verification}


def test_invented_apis_are_marked_and_their_dialogues_tested(recipe, build, models):
    run = build(recipe(sources=[{"location": "invented", "domains": 3}], rows=6))

    snapshot = load_snapshot(run.snapshot)
    assert (snapshot.manifest.counts["verification"], snapshot.manifest.live_tools) == ({"simulated": 6}, 0)
    assert len({tool.app for tool in snapshot.tools()}) == 3
    assert all("parameters" in tool.model_written for tool in snapshot.tools())
    assert sum('\\"dialogue\\"' in request for request in models.asked("judge")) == 6


def test_rows_writer_and_threshold_can_be_set_per_language(recipe, build, models):
    with ModelServer() as japanese:
        own = {"rows": 6, "threshold": 4.8, "writer": japanese.roles()["writer"] | {"model": "native"}}
        run = build(recipe(language={"ja": own}))

    assert load_snapshot(run.snapshot).manifest.counts["language"] == {"en": 14, "ja": 6}
    assert {tag: bool(count.rejected) for tag, count in run.stage("score").languages.items()} == {
        "en": False,
        "ja": True,
    }
    assert not any("Japanese" in request for request in models.asked("writer"))


def test_a_blend_adds_rows_and_a_benchmark_keeps_its_queries_out(recipe, build):
    benchmark = rows_of(build(recipe(name="benchmark", rows=6)).snapshot)

    run = build(
        recipe(
            score={"audit": 0, "keep_away_from": ["benchmark"]},
            blend=[{"snapshot": "benchmark", "weight": 0.2}],
        )
    )

    rows = rows_of(run.snapshot)
    assert run.stage("score").reasons == {"near_benchmark": 6}
    assert (len(rows), sum(name.startswith("benchmark:") for name in rows)) == (24, 4)
    assert not rows.keys() & benchmark.keys()


def test_a_preview_is_the_start_of_the_build_and_an_own_prompt_is_noticed(recipe, build, models, tmp_path):
    preview = build(recipe(), preview=4)
    assert (preview.snapshot, preview.stage("answer").kept) == (None, 4)
    assert build(recipe()).model_requests == 16 * 5

    (tmp_path / "mine" / "score").mkdir(parents=True)
    (tmp_path / "mine" / "score" / "judge.j2").write_text(
        '{% call turn("user") %}{{ facts | json }}{% endcall %}'
    )
    run = build(recipe(prompts="mine", publish={"url": "out"}))
    assert [(entry.role, entry.requests) for entry in run.spending] == [("judge", 20)]
    assert rows_of(tmp_path / "out" / "shop") == rows_of(run.snapshot)


@pytest.mark.slow
def test_two_thousand_sandbox_rows_fill_every_cell(build, standin, tmp_path):
    roles = {role: {"model": role, "base_url": standin} for role in ("writer", "judges", "solver")}
    path = write_recipe(
        tmp_path / "r.toml", languages=LANGUAGES, rows=2000, **roles | {"judges": [roles["judges"]]}
    )

    run = build(path)

    check_rows(run.snapshot)
    made = Counter((row["language"], row["shape"]) for row in rows_of(run.snapshot).values())
    for shape, quota in apportion(400, {name: shape.weight for name, shape in SHAPES.items()}).items():
        assert [made[language, shape] for language in LANGUAGES] == pytest.approx([quota] * 5, rel=0.1)


def test_a_judge_that_names_no_fault_rejects_by_what_was_due(recipe, build, models):
    failing = 200, {"choices": [{"message": {"content": '{"reason": "it answers", "passes": false}'}}]}, {}
    models.fault = lambda request: (
        failing if '"dialogue"' in request["body"]["messages"][-1]["content"] else None
    )

    run = build(recipe(rows=6, max_attempts=1, shapes={"single": 1, "no_tool": 1, "clarify": 1}))

    assert run.stage("answer").reasons == {"solver_disagreed": 4, "unfaithful_reply": 2}
