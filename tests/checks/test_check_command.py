"""`toolglot check` on people's own conversations."""

import json

import pytest
from harness import ROOT, write_recipe

HARD_CASES = ROOT / "tests" / "cases" / "hard-conversations.jsonl"
STOCK = {
    "name": "check_stock",
    "description": "Count an article's stock.",
    "parameters": {"type": "object", "properties": {"article": {"type": "string"}}, "required": ["article"]},
}


def conversation(name, reply, arguments='{"article": "lamps"}'):
    call = {"id": "1", "type": "function", "function": {"name": "check_stock", "arguments": arguments}}
    messages = [
        {"role": "user", "content": "How many lamps do we have left?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": '{"count": 17}'},
        {"role": "assistant", "content": reply},
    ]
    tools = [{"type": "function", "function": STOCK}]
    return json.dumps({"id": name, "language": "en", "tools": tools, "messages": messages})


@pytest.fixture
def mixed(tmp_path):
    lines = [
        conversation("right", "We have 17 lamps in stock."),
        '{"id": "cut", "messages": [',
        "",
        conversation("wrong", "We have 5 lamps in stock."),
        conversation("copy", "We have 17 lamps in stock."),
        conversation("unfit", "We have 17 lamps.", arguments='{"article": 3}'),
        '{"id": "empty"}',
    ]
    (path := tmp_path / "mixed.jsonl").write_text("\n".join(lines))
    return path


def test_only_certain_faults_reject_and_a_bad_line_stops_nothing(mixed, toolglot):
    found = {line["id"]: line for line in toolglot("check", mixed, "--json").lines}

    assert {name: line["reason"] for name, line in found.items()} == {
        "right": None,
        "line 2": "unreadable_source",
        "wrong": None,
        "copy": "duplicate",
        "unfit": "invalid_call",
        "empty": "unreadable_source",
    }
    assert found["empty"]["detail"] == "line 7: it has no list of messages"
    assert found["right"]["doubts"] == []
    assert "the reply's 5 is not in the results" in found["wrong"]["doubts"]


def test_a_judge_settles_doubts_and_is_paid_once(mixed, toolglot, models, tmp_path):
    verdict = json.dumps({"reason": "It is 17.", "fault": "statement", "passes": False})
    refusal = 200, {"choices": [{"message": {"content": verdict}}]}, {}
    models.fault = lambda request: refusal if "5 is not in the results" in str(request["body"]) else None
    path = write_recipe(tmp_path / "judge.toml", judges=models.roles()["judges"])

    first, second = (toolglot("check", mixed, "--recipe", path, "--json").lines for _ in range(2))

    assert [line["id"] for line in first if line["kept"]] == ["right"]
    assert (first[2]["reason"], first[2]["detail"]) == ("unfaithful_reply", "the judge: It is 17.")
    assert (second, sum("dialogue" in str(request["body"]) for request in models.requests)) == (first, 2)


def test_no_right_hard_case_is_rejected_without_a_judge(toolglot):
    labels = [json.loads(line) for line in HARD_CASES.read_text().splitlines()]

    checked = toolglot("check", HARD_CASES, "--json").lines

    rejected = [label for label, line in zip(labels, checked, strict=True) if not line["kept"]]
    assert [label["right"] for label in rejected] == [False] * 4
