import json

import pytest
from handmade import call, row, snapshot, tool

from toolglot.conversation import Call, call_message, result_message, text_message
from toolglot.errors import ToolglotError
from toolglot.evaluation.evaluating import Evaluation
from toolglot.models.clients import standalone_models
from toolglot.operations import Binding, Operation
from toolglot.recipes.recipe import Recipe
from toolglot.recipes.roles import Role
from toolglot.rows import Row
from toolglot.shapes.assembly import assemble_row
from toolglot.snapshots.manifest import ListedTool, Provenance
from toolglot.snapshots.writing import Contents, add_version
from toolglot.storage.parquet import to_table
from toolglot.storage.workspace import Workspace
from toolglot.tools import SEARCH_TOOL, search_result


def scripted(models, reply):
    """A model whose message is `reply(messages)`: text, or calls as pairs of a name and arguments."""

    def answer(request):
        is_proof = request["body"]["tools"][0]["function"]["name"] == "get_population"
        given = [("get_population", {})] if is_proof else reply(request["body"]["messages"])
        message = {"content": given}
        if not isinstance(given, str):
            message = {
                "tool_calls": [{"function": {"name": n, "arguments": json.dumps(a)}} for n, a in given]
            }
        return 200, {"choices": [{"message": message, "finish_reason": "stop"}]}, {}

    models.fault = answer
    return Role(model="scripted", base_url=models.url)


def test_a_dependent_call_is_made_from_the_recorded_result(trip, models):
    def reply(messages):
        if results := [json.loads(message["content"]) for message in messages if message["role"] == "tool"]:
            return [("book", {"inn": results[1]["inn"], "nights": 2})]
        return [("forecast", {"city": "Rome"}), ("find", {"city": "Rome"})]

    assert trip.score_model(scripted(models, reply)).summary()["overall"]["success"] == 1


def test_a_call_written_as_text_fails_the_format(trip, models):
    found = trip.score_model(scripted(models, lambda _: '{"name": "find", "arguments": {}}')).summary()
    assert (found["overall"]["format_match"], found["errors"]) == (0, {"unreadable_prediction": 1})


def test_a_model_that_never_calls_gets_a_score_and_a_hint_but_still_cannot_build(trip, models):
    message = {"choices": [{"message": {"content": "About a million."}, "finish_reason": "stop"}]}
    models.fault = lambda _: (200, message, {})
    role = Role(model="weak", base_url=models.url)
    found = trip.score_model(role).summary()
    assert (found["overall"]["success"], found["errors"]) == (0, {"absent_call": 3})
    assert "tool parser" in found["warnings"][0]
    building = standalone_models({"solver": role}, trip.workspace, "run", "answer")
    with building as (built, loop, _), pytest.raises(ToolglotError, match="a tool call was due"):
        loop.run(built.get("solver", "answer").backend.prove("answer"))


def test_new_weights_under_an_old_name_are_asked_again_with_fresh(trip, models):
    def api_f1(role, **options):
        found = trip.score_model(role, **options).summary()
        return found["overall"]["api_f1"], any("came from the cache" in one for one in found["warnings"])

    assert api_f1(scripted(models, lambda _: "No.")) == (0, False)
    trained = scripted(models, lambda _: [(name, {}) for name in ("find", "book", "forecast")])
    assert api_f1(trained) == (0, True)
    assert api_f1(trained, fresh=True) == (1, False)
    assert api_f1(trained) == (1, True)


def test_any_key_of_a_role_can_be_set(toolglot, trip, models):
    scripted(models, lambda _: "No.")
    options = "eval", trip.snapshot.path, "--split", "all", "--model", "m", "--base-url", models.url
    done = toolglot(*options, "--set", 'omit = ["max_tokens"]', "--set", "extra_body.max_completion_tokens=9")
    assert done.returncode == 0
    assert {
        ("max_tokens" in one["body"], one["body"]["max_completion_tokens"]) for one in models.requests
    } == {(False, 9)}
    toolglot(*options)
    assert {scores.model for scores in trip.kept_scores()} == {
        "m",
        'm (omit = ["max_tokens"], extra_body = {"max_completion_tokens": 9})',
    }
    refused = toolglot(*options, "--set", "omit=seed")
    assert (refused.returncode, "line of TOML" in refused.stderr) == (2, True)


def searching_exam(workspace, embedding_model="", *, has_responses=True):
    """A row that searches for `weather`, calls it, and does the same with `trains`. `forecast` is weather's twin."""
    about = "Get tomorrow's weather in a town."
    weather, twin = tool("weather", description=about), tool("forecast", description=about, app="Sky")
    trains = tool("trains", description="Find train connections.")
    others = [tool(name, description=f"List all {name}.") for name in ("recipes", "films", "coins")]
    calls, messages = [], [text_message("user", "Weather and trains in Oslo?")]
    for one in (weather, trains):
        search, then = call("search_tools", {"keywords": one.name}), call(one.name)
        calls += [search, then]
        messages += [
            call_message([search]),
            result_message(search, search_result([one])),
            call_message([then]),
            result_message(then, 1),
        ]
    kept = messages if has_responses else messages[:4]
    rows = [row("r", calls=calls, tools=[SEARCH_TOOL], messages=kept, shape="plan", split="test")]
    recipe = {"embedding_model": embedding_model}
    written = snapshot(workspace / "set", rows, [weather, twin, trains, *others], recipe=recipe)
    return Evaluation(Workspace(workspace), written)


def found_for(keywords, exam, models):
    exam.score_model(
        scripted(
            models, lambda said: [("search_tools", {"keywords": keywords})] if len(said) == 2 else "Done"
        )
    )
    return [
        one["name"] for one in json.loads(models.requests[-1]["body"]["messages"][-1]["content"])["tools"]
    ]


def test_a_search_hides_the_twin_of_the_rows_tool(workspace, models):
    assert found_for("tomorrow town", searching_exam(workspace), models) == ["weather"]


@pytest.mark.slow
def test_a_search_works_across_languages_as_the_builds_did(workspace, models):
    exam = searching_exam(workspace, Recipe().embedding_model)
    assert found_for("明日の天気予報", exam, models)[0] == "weather"


def test_a_plan_is_scored_on_a_copy_without_responses(workspace, score):
    exam = searching_exam(workspace, has_responses=False)
    overall = score(exam, exam.snapshot.rows(columns=["id", "calls"]))["overall"]
    assert (overall["success"], overall["call_accuracy"]) == (1, 1)


def test_api_bank_asks_for_each_call_after_the_gold_history(exam_of, models, tmp_path):
    def api(name, arguments, output):
        return {"role": "API", "api_name": name, "param_dict": arguments, "result": {"output": output}}

    turns = [
        {"role": "User", "text": "Wake me"},
        api("ToolSearcher", {"keywords": "wake"}, {"name": "AddAlarm"}),
        api("AddAlarm", {"at": "7"}, "ok"),
        {"role": "AI", "text": "It is set for seven"},
        {"role": "User", "text": "And later"},
        api("AddAlarm", {"at": "9"}, "ok"),
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, turns)))
    # By the length of the history. Both alarms are gold calls, but of the other turn.
    script = {
        2: [("search_tools", {"keywords": "an alarm"})],
        4: [("AddAlarm", {"at": "9"})],
        6: "It is set",
        8: [("AddAlarm", {"at": "7"})],
    }
    role = scripted(models, lambda messages: script[len(messages)])
    overall = exam_of("api-bank", tmp_path / "a.jsonl").score_model(role).summary()["overall"]
    assert (overall["call_accuracy"], overall["rouge_l"]) == pytest.approx((1 / 3, 2 * 3 / (5 + 3)))


def test_the_solver_repeats_its_own_dataset_with_a_warning_and_then_from_the_cache(
    toolglot, sandbox_snapshot, models
):
    options = "--model", "solver", "--base-url", f"{models.url}/v1", "--split", "all", "--json"
    first = toolglot("eval", sandbox_snapshot, *options)
    assert first.json["overall"].pop("rows") == 120
    assert {"execution", "rouge_l", "call_accuracy"} < first.json["overall"].keys()
    assert set(first.json["overall"].values()) == {1}
    assert "solver helped to build this dataset" in first.stderr
    sent = len(models.requests)
    second = toolglot("eval", sandbox_snapshot, *options).json
    assert (first.json["model_requests"], second["model_requests"], len(models.requests)) == (sent, 0, sent)
    assert second["groups"] == first.json["groups"]


def test_another_call_that_gives_the_same_result_is_credited(shop, workspace, score, tmp_path):
    """The shop's result depends on a key's length and its last three letters."""
    operation = Operation(
        method="GET",
        base_url=shop.url,
        path="/things/1",
        bindings=[Binding(argument="key1", name="key1", location="query")],
    )
    parameters = {"type": "object", "properties": {"key1": {"type": "string"}}}
    tool = ListedTool(
        name="find",
        description="",
        parameters=parameters,
        app="shop",
        operation=operation,
        source="shop",
        verification="executed",
    )
    guesses = {"a-one": "a-one", "b-one": "a-one", "a-two": "z-two", "a-six": "a-one"}
    rows = []
    for key in guesses:
        call = Call(id="1", app="shop", name="find", arguments={"key1": key})
        messages = [
            text_message("user", key),
            call_message([call]),
            result_message(call, {"size": 6, "key2": f"K1{key[-3:]}"}),
        ]
        labels = dict.fromkeys(["id", "query", "country", "category", "shape", "source", "thought"], key)
        checks = {"verification": "executed", "language_checked": False, "scores": []}
        own = {"tools": [tool.definition], "messages": messages, "calls": [call]}
        rows.append(assemble_row(**labels, **checks, **own, language="en", split="test"))
    table = to_table(rows, Row)
    contents = Contents(lambda _: [table], [tool], tuple, lambda: Provenance(run=""))
    exam = Evaluation(Workspace(workspace), add_version(workspace / "shop", contents)[0])
    predictions = [
        {"id": key, "calls": [{"name": "find", "arguments": {"key1": guess}}]}
        for key, guess in guesses.items()
    ]
    overall = score(exam, predictions)["overall"]
    assert (overall["success"], overall["execution"], shop.requests) == (1 / 4, 2 / 4, [])
    recipe = Recipe(sources=[{"location": "shop.json", "name": "shop", "base_url": shop.url}])
    assert (
        exam.score_file(tmp_path / "predictions.jsonl", recipe).summary()["overall"]["live_execution"]
        == 3 / 4
    )
