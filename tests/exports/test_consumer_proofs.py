import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from toolglot.exports.exporting import export
from toolglot.rows import Row

pytestmark = pytest.mark.slow


@pytest.fixture(params=["awkward", "generated"])
def snapshot(request):
    if not os.environ.get("TOOLGLOT_CONSUMERS"):
        pytest.skip("TOOLGLOT_CONSUMERS does not name a folder that .ci/consumers has made")
    return request.getfixturevalue(request.param)


@pytest.fixture
def consume(snapshot, tmp_path):
    def run(name, given=None):
        outcome = export(snapshot, name, tmp_path / "out")
        python = Path(os.environ["TOOLGLOT_CONSUMERS"]) / "bin" / "python"
        done = subprocess.run(
            [python, Path(__file__).with_name("consumers.py"), name, tmp_path / "out"],
            input=json.dumps(given),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            env=os.environ | {"HF_HOME": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"},
        )
        return json.loads(done.stdout.splitlines()[-1]), outcome

    return run


def test_openais_types_take_every_row_unchanged(consume, tmp_path):
    seen, outcome = consume("openai")
    files = sorted((tmp_path / "out").glob("*.jsonl"))
    assert seen == [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    assert len(seen) == outcome.splits.total()


@pytest.mark.parametrize("name", ["trl", "sharegpt"])
def test_a_trainer_renders_every_row_with_its_tools_and_calls(consume, snapshot, name):
    prompts, outcome = consume(name)
    assert len(prompts) == outcome.splits.total()
    for row in (row for row in map(Row.model_validate, snapshot.rows()) if row.id in prompts):
        prompt = prompts[row.id]
        offered = re.search(r"<tools>\n(.*?)\n</tools>", prompt, re.DOTALL)[1].split("\n")
        for shown, tool in zip(map(json.loads, offered), row.tools, strict=True):
            assert shown["function"]["name"] == tool["function"]["name"]
            assert shown["function"]["parameters"].items() >= tool["function"]["parameters"].items()
        calls = re.findall(r'<tool_call>\n(\{"name": "[^\n]*)\n</tool_call>', prompt)
        assert list(map(json.loads, calls)) == [
            call.model_dump(include={"name", "arguments"}) for call in row.calls
        ]
        assert all(message["content"] in prompt for message in row.messages[:-1])


def altered(value):
    match value:
        case bool():
            return not value
        case dict() if value:
            return value | {next(iter(value)): altered(next(iter(value.values())))}
        case list() if value:
            return [altered(value[0]), *value[1:]]
        case int() | float():
            return value + 1000
    return f"{value}x"


def test_bfcls_checker_accepts_the_gold_calls_and_no_others(consume, snapshot):
    attempts = {}
    for row in (row for row in map(Row.model_validate, snapshot.rows()) if row.calls):
        gold, first = [{call.name: call.arguments} for call in row.calls], row.calls[0]
        wrong = [
            {first.name: first.arguments | {name: altered(value)}} for name, value in first.arguments.items()
        ]
        wrong += [{f"{first.name}x": first.arguments}, {first.name: first.arguments | {"unknown": 1}}]
        attempts[row.id] = [gold, gold[1:], *([call, *gold[1:]] for call in wrong)]
    verdicts, outcome = consume("bfcl", attempts)
    assert len(verdicts) == outcome.splits.total() - (snapshot.manifest.rows - len(attempts))
    assert verdicts == {row: [True] + [False] * (len(attempts[row]) - 1) for row in verdicts}
