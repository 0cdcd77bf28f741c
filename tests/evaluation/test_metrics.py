import json
from dataclasses import replace

import handmade
import numpy as np
import pytest

from toolglot.errors import ToolglotError
from toolglot.evaluation.page import comparison_page
from toolglot.evaluation.tally import rate
from toolglot.metrics.gold import Predicted, Prediction, ToolIndex, gold_rows
from toolglot.metrics.table import score_row
from toolglot.metrics.text import rouge_l
from toolglot.rows import Row
from toolglot.storage.parquet import to_table

FIND = {"name": "find", "arguments": {"city": "Rome"}}
BOOK = {"name": "book", "arguments": {"inn": "Sole", "nights": 2}}
FORECAST = {"name": "forecast", "arguments": {"city": "Rome"}}


def three(metric, precision, recall, f1):
    return {f"{metric}_precision": precision, f"{metric}_recall": recall, f"{metric}_f1": f1}


ONE_CALL_WRONG = {"call_accuracy": 2 / 3, **three("invocation", 2 / 3, 2 / 3, 2 / 3), "success": 0}


# The row has 3 calls and 4 arguments. Each case lists every metric that falls below 1.
@pytest.mark.parametrize(
    ("calls", "lowered", "errors"),
    [
        ([FIND, BOOK, FORECAST], {}, {}),
        ([FIND, BOOK | {"arguments": '{"nights": 2.0, "inn": " Ｓole", "note": null}'}, FORECAST], {}, {}),
        ([FIND | {"turn": 7}, BOOK, FORECAST], {}, {}),
        ([FORECAST, FIND, BOOK], {"lcs_f1": 2 / 3}, {}),
        ([BOOK, FIND, FORECAST], {"lcs_f1": 2 / 3, "success": 0}, {"wrong_order": 1}),
        ([FIND, BOOK, FORECAST | {"app": "Inns"}], {"app_f1": 2 / 3, "success": 0}, {"wrong_app": 1}),
        (
            [FIND, BOOK | {"arguments": {"inn": "Luna", "nights": 2}}, FORECAST],
            ONE_CALL_WRONG | {"parameter_f1": 6 / 8},
            {"wrong_argument": 1},
        ),
        (
            [FIND, BOOK | {"arguments": {"inn": "", "nights": 2}}, FORECAST],
            ONE_CALL_WRONG | {"parameter_f1": 6 / 7},
            {"missing_argument": 1},
        ),
        (
            [FIND | {"arguments": {"city": "Rome", "stars": 4}}, BOOK, FORECAST],
            ONE_CALL_WRONG | {"parameter_f1": 8 / 9},
            {"extra_argument": 1},
        ),
        (
            [FIND, BOOK],
            dict.fromkeys(["api_f1", "app_f1", "lcs_f1", "selection_f1", "invocation_f1"], 4 / 5)
            | dict.fromkeys(["selection_recall", "invocation_recall", "call_accuracy"], 2 / 3)
            | {"parameter_f1": 6 / 7, "success": 0},
            {"absent_call": 1},
        ),
        (
            [FIND, BOOK, FORECAST, FORECAST],
            dict.fromkeys(["api_f1", "app_f1", "lcs_f1", "invocation_f1"], 6 / 7)
            | {"invocation_precision": 3 / 4, "parameter_f1": 8 / 9, "success": 0},
            {"needless_call": 1},
        ),
        (
            [FIND, BOOK, FORECAST | {"name": "rain"}],
            ONE_CALL_WRONG
            | dict.fromkeys(["api_f1", "app_f1", "lcs_f1"], 2 / 3)
            | three("selection", 2 / 3, 2 / 3, 2 / 3)
            | {"parameter_f1": 6 / 8},
            {"invented_tool": 1},
        ),
        (
            [FIND, BOOK, FIND],
            ONE_CALL_WRONG
            | dict.fromkeys(["api_f1", "app_f1", "lcs_f1", "selection_recall"], 2 / 3)
            | {"selection_f1": 4 / 5, "parameter_f1": 6 / 8},
            {"wrong_tool": 1},
        ),
    ],
)
def test_each_mistake_lowers_exactly_its_metrics(trip, score, calls, lowered, errors):
    found = score(trip, [{"id": "trip-0", "calls": calls}])
    assert {name: value for name, value in found["overall"].items() if value != 1} == pytest.approx(lowered)
    assert found["errors"] == errors


def test_a_search_where_none_is_offered_is_an_invented_tool(trip, score):
    calls = [{"name": "search_tools", "arguments": {}}, FIND, BOOK, FORECAST]
    assert score(trip, [{"id": "trip-0", "calls": calls}])["errors"] == {"invented_tool": 1}


@pytest.mark.parametrize(("error", "success"), [(False, 1), (None, 1), ("", 1), ("timed out", 0)])
def test_only_a_text_is_an_error(trip, score, error, success):
    found = score(trip, [{"id": "trip-0", "calls": [FIND, BOOK, FORECAST], "error": error}])
    assert found["overall"]["success"] == success


def test_a_number_as_text_is_right_only_where_the_source_writes_it_so(trip, questions, score):
    book = BOOK | {"arguments": {"inn": "Sole", "nights": "2"}}
    assert score(trip, [{"id": "trip-0", "calls": [FIND, book, FORECAST]}])["errors"] == {}
    area = {"name": "geo.area", "arguments": {"n": "1"}}
    assert score(questions, [{"id": "q_0", "calls": [area]}])["errors"]["wrong_argument"] == 1


def test_a_name_that_apps_share_means_the_rows_own_tool(exam_of, score, tmp_path):
    def record(*calls):
        output = {
            "used_app": [app for app, _ in calls],
            "used_api": [{"find": {"what": what}} for _, what in calls],
            "result_arguments": [[]] * len(calls),
            "api_results": [""] * len(calls),
        }
        return {"input": "Find", "output": output}

    rows = [[("Films", "Up")], [("Songs", "Help")], [("Songs", "Help"), ("Films", "Up")]]
    (tmp_path / "r.json").write_text(json.dumps([record(*calls) for calls in rows]))
    predictions = [
        {"id": f"r-{number}", "calls": [{"name": "find", "arguments": {"what": what}} for _, what in calls]}
        for number, calls in enumerate(rows)
    ]
    exam = exam_of("appbench", tmp_path / "r.json")
    assert score(exam, predictions)["overall"]["success"] == 1
    predictions[0]["calls"][0]["app"] = "Songs"
    assert score(exam, predictions)["errors"] == {"wrong_tool": 1}


def test_a_call_that_two_gold_calls_accept_goes_to_the_one_that_needs_it(exam_of, score, tmp_path):
    function = {"name": "f", "parameters": {"properties": {"u": {"type": "string"}}, "required": ["u"]}}
    asked = {"id": "q", "question": [[{"role": "user", "content": "Both"}]], "function": [function]}
    answer = {"id": "q", "ground_truth": [{"f": {"u": ["a", "b"]}}, {"f": {"u": ["a"]}}]}
    (tmp_path / "q.json").write_text(json.dumps([asked, answer]))
    exam = exam_of("bfcl", tmp_path / "q.json")
    for values, errors in {"ab": {}, "ba": {}, "aa": {}, "bb": {"wrong_argument": 1}}.items():
        calls = [{"name": "f", "arguments": {"u": value}} for value in values]
        assert score(exam, [{"id": "q", "calls": calls}])["errors"] == errors


def test_toolqas_steps_keep_their_order(exam_of, score, tmp_path):
    (tmp_path / "q.json").write_text(json.dumps({"input": "?", "apis": ["Load[x]", "Filter[x]"]}))
    exam = exam_of("toolqa", tmp_path / "q.json")
    calls = [{"name": name, "arguments": {"input": "x"}} for name in ("Load", "Filter")]
    assert score(exam, [{"id": "q-0", "calls": calls}])["errors"] == {}
    assert score(exam, [{"id": "q-0", "calls": calls[::-1]}])["errors"] == {"wrong_order": 1}


def test_a_splits_predictions_may_use_ids_that_another_split_has_too(exam_of, score, tmp_path):
    for split in ("dev", "test"):
        (tmp_path / "set" / split).mkdir(parents=True)
        (tmp_path / "set" / split / "q.json").write_text(
            json.dumps({"input": "?", "apis": [f"Load[{split}]"]})
        )
    exam = replace(exam_of("toolqa", tmp_path / "set"), split="test")
    for id in ("q-0", "test:q-0"):
        found = score(exam, [{"id": id, "calls": [{"name": "Load", "arguments": {"input": "test"}}]}])
        assert (found["overall"]["success"], found["warnings"]) == (1, [])


@pytest.fixture
def questions(exam_of, tmp_path):
    """`q_0` accepts several answers, and `irrelevance_0` wants no call."""
    properties = {"n": {"type": "integer"}, "unit": {"type": "string"}}
    function = {"name": "geo.area", "parameters": {"properties": properties, "required": ["n"]}}
    asked = {"question": [[{"role": "user", "content": "Area?"}]], "function": [function]}
    (tmp_path / "q.json").write_text(json.dumps([{"id": "q_0", **asked}, {"id": "irrelevance_0", **asked}]))
    answer = {"id": "q_0", "ground_truth": [{"geo.area": {"n": [1, 2], "unit": ["m", ""]}}]}
    (tmp_path / "a.json").write_text(json.dumps(answer))
    return exam_of("bfcl", tmp_path / "q.json", tmp_path / "a.json")


@pytest.mark.parametrize(
    ("arguments", "right"), [({"n": 2}, True), ({"n": 3}, False), ({"unit": "m"}, False)]
)
def test_accepted_answers_count_under_the_tools_first_name(questions, score, arguments, right):
    predictions = [{"id": "q_0", "calls": [{"name": "geo.area", "arguments": arguments}]}]
    overall = score(questions, [*predictions, {"id": "irrelevance_0", "calls": []}])["overall"]
    assert (overall["api_f1"], overall["success"] == 1, overall["parameter_f1"] == 1) == (1, right, right)


def test_missing_and_unreadable_predictions_are_wrong_even_where_no_call_is_due(questions, score):
    unreadable = {"id": "q_0", "calls": [{"name": "geo_area", "arguments": "{"}]}
    found = score(questions, ["{oops", unreadable, {"id": "q_0", "calls": []}, {"id": "other", "calls": []}])
    assert [found["overall"][name] for name in ("rows", "success", "format_match", "api_f1")] == [2, 0, 0, 0]
    assert found["errors"] == {"unreadable_prediction": 1, "missing_prediction": 1}
    assert found["unknown_ids"] == ["other"]
    assert [warning.rpartition(": ")[2] for warning in found["warnings"][:3]] == ["other", "q_0", "1"]
    assert "The first is q_0: " in found["warnings"][-1]


def test_an_itc_answer_is_judged_for_format_and_language(questions, score):
    english = {
        "Thought": "The user wants to know the area, so I will work it out.",
        "Action": "[geo.area(n=1)]",
    }
    japanese = {"Thought": "使えるツールがありません。", "Action": "[]"}
    answers = {"q_0": english, "irrelevance_0": japanese}
    overall = score(questions, [{"id": id, "output": json.dumps(answer)} for id, answer in answers.items()])[
        "overall"
    ]
    assert (overall["success"], overall["format_match"], overall["language_match"]) == (1, 1, 0.5)


def test_the_page_compares_models_and_keeps_their_names_as_text(trip, tmp_path):
    for name, calls in {"<b>one": [FIND, BOOK, FORECAST], "two": [FIND, BOOK]}.items():
        (tmp_path / name).write_text(json.dumps({"id": "trip-0", "calls": calls}))
        trip.score_file(tmp_path / name)
    page = comparison_page(trip.kept_scores(), [])
    assert page.index("&lt;b&gt;one") < page.index("/two")
    assert "<b>80.0</b>" in page
    assert "<b>one" not in page


def test_scores_of_a_later_format_are_refused(trip, tmp_path):
    (tmp_path / "mine").write_text(json.dumps({"id": "trip-0", "calls": [FIND]}))
    trip.score_file(tmp_path / "mine")
    [kept] = trip.workspace.root.glob("evaluations/*/*.json")
    kept.write_text(json.dumps(json.loads(kept.read_text()) | {"format": 2}))
    with pytest.raises(ToolglotError, match="has format 2"):
        trip.kept_scores()


def test_rouge_in_scripts_with_and_without_spaces():
    assert rouge_l("The alarm is set for nine.", "alarm set, for TEN") == pytest.approx(2 * 3 / (6 + 4))
    assert rouge_l("今天北京天气很好。", "今天北京天气不好") == pytest.approx(7 / 8)
    assert rouge_l("आज मौसम अच्छा है", "आज मौसम खराब है") == pytest.approx(3 / 4)


def test_the_interval_is_wilsons_and_calls_that_fail_together_count_once():
    rows = np.array([1.0] * 8 + [0.0] * 2)
    for calls in (1, 5):
        found = rate(rows * calls, np.full(10, float(calls)))
        assert (found.low, found.high) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_a_row_is_scored_with_no_snapshot_database_or_event_loop():
    [gold] = gold_rows(to_table([handmade.row("one")], Row), ToolIndex())

    right, _ = score_row(gold, Prediction([Predicted("weather", {"city": "Oslo"})]))
    wrong, ratios = score_row(gold, Prediction([Predicted("weather", {"city": "Bergen"})]))

    assert (right.errors, wrong.errors) == ([], ["wrong_argument"])
    assert (ratios["success"], ratios["api_f1"], ratios["parameter_f1"]) == ((0, 1), (2, 2), (0, 2))
