import json

import handmade
import pytest
from handmade import WEATHER, call, row, tool

from toolglot import export
from toolglot.conversation import Dependency, call_message, result_message, text_message
from toolglot.records import Reject


def played(one, result):
    return [call_message([one]), result_message(one, result)]


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """Each row's id says what it shows."""
    unit = {"type": "string", "enum": ["C", "F"], "default": "C"}
    weather = tool(properties=WEATHER.parameters["properties"] | {"unit": unit}, split="train")
    tools = [weather, tool("reset", {"from": {"type": "integer"}}, ["from"], description="Restart a meter.")]
    oslo, rome = call(), call(arguments={"city": "Rome"})
    twin = call(
        arguments={"city": "Nice"}, depends_on=[Dependency(argument="city", call=oslo.id, pointer="/twin")]
    )
    ask, done = text_message("user", "Weather?"), text_message("assistant", "Mild.")
    where = [ask, text_message("assistant", "Where?"), text_message("user", "Oslo")]
    rows = {
        "single": {},
        "accepted": {"calls": [call(accepted={"city": ["Christiania"]})]},
        "meter": {"calls": [call("reset", {"from": 7})]},
        "repeated": {"calls": [oslo, rome]},
        "in turn": {"calls": [oslo, rome], "messages": [ask, *played(oslo, 1), *played(rome, 2), done]},
        "nested": {
            "calls": [oslo, twin],
            "messages": [ask, *played(oslo, {"twin": "Nice"}), *played(twin, 20), done],
        },
        "clarify": {"shape": "clarify", "messages": [*where, *played(oslo, 12), done]},
        "no tool": {"calls": [], "shape": "no_tool", "query": "Sing!", "reply": "I cannot."},
    }
    answers = {
        "invalid": call_message([call(arguments={"town": "Oslo"})]),
        "invented": call_message([call("forecast")]),
        "as text": text_message("assistant", 'weather(city="Oslo")'),
        "other value": call_message([rome]),
        "question": text_message("assistant", "Which Oslo?"),
    }
    known = {
        "tool": "weather",
        "language": "en",
        "shape": "single",
        "calls": [oslo.model_dump()],
        "tools": [weather.definition],
    }
    rejects = [
        ("answer", Reject(id=id, reason="solver_disagreed", detail="", messages=[ask, answer], **known))
        for id, answer in answers.items()
    ]
    made = [row(id, tools=tools, **columns) for id, columns in rows.items()]
    return handmade.snapshot(tmp_path_factory.mktemp("training") / "small", made, tools, rejects)


@pytest.fixture
def lines(tmp_path):
    def exported(snapshot, name, **options):
        export(snapshot, name, tmp_path / name, **options)
        return [
            json.loads(line)
            for file in (tmp_path / name).glob("*.jsonl")
            for line in file.read_bytes().splitlines()
        ]

    return exported
