import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from toolglot.exports.exporting import export
from toolglot.exports.format import gold_of
from toolglot.importers.table import convert, start_reading
from toolglot.metrics.comparison import compare
from toolglot.metrics.gold import Predicted, Prediction, ToolIndex
from toolglot.rows import Row

pytestmark = pytest.mark.slow


@pytest.fixture
def consumers():
    if not os.environ.get("TOOLGLOT_CONSUMERS"):
        pytest.skip("TOOLGLOT_CONSUMERS does not name a folder that .ci/consumers has made")
    return Path(os.environ["TOOLGLOT_CONSUMERS"])


@pytest.fixture(params=["awkward", "generated"])
def snapshot(request, consumers):
    return request.getfixturevalue(request.param)


def run_consumer(consumers, name, folder, given):
    done = subprocess.run(
        [consumers / "bin" / "python", Path(__file__).with_name("consumers.py"), name, folder],
        input=json.dumps(given),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
        env=os.environ | {"HF_HOME": f"{folder}-cache", "HF_HUB_OFFLINE": "1"},
    )
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture
def consume(consumers, snapshot, tmp_path):
    def run(name, given=None):
        outcome = export(snapshot, name, tmp_path / "out")
        return run_consumer(consumers, name, tmp_path / "out", given), outcome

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


def test_bfcls_checker_accepts_the_gold_calls_and_no_others(consume, snapshot, one_step_examples):
    attempts, examples = {}, one_step_examples(snapshot)
    for row in (row for row in examples.values() if row.calls):
        gold, first = [{call.name: call.arguments} for call in row.calls], row.calls[0]
        wrong = [
            {first.name: first.arguments | {name: altered(value)}} for name, value in first.arguments.items()
        ]
        wrong += [{f"{first.name}x": first.arguments}, {first.name: first.arguments | {"unknown": 1}}]
        attempts[row.id] = [gold, gold[1:], *([call, *gold[1:]] for call in wrong)]
    verdicts, outcome = consume("bfcl", attempts)
    assert len(verdicts) == outcome.examples - (len(examples) - len(attempts))
    assert verdicts == {row: [True] + [False] * (len(attempts[row]) - 1) for row in verdicts}


def spellings(value):
    """Other values, of which BFCL takes some for the same."""
    yield from (altered(value), str(value), [value], None, "")
    if isinstance(value, str):
        yield from (value.upper(), f"{value}.", value.replace(" ", "_"), f"{value}!")
    elif isinstance(value, int | float):
        yield from (float(value), int(value))
    elif isinstance(value, list) and value:
        yield from (value[::-1], *([other, *value[1:]] for other in spellings(value[0])))
    elif isinstance(value, dict):
        yield from (value | {name: other} for name in list(value)[:1] for other in spellings(value[name]))


def attempts_at(row):
    first, *others = ((call.name, call.arguments) for call in row.calls)
    name, arguments = first
    properties = next(tool["function"] for tool in row.tools if tool["function"]["name"] == name)[
        "parameters"
    ]["properties"]
    changes = [{key: other} for key, value in arguments.items() for other in spellings(value)]
    changes += [{key: other} for key, accepted in row.calls[0].accepted.items() for other in accepted]
    changes += [{key: schema["default"]} for key, schema in properties.items() if "default" in schema]
    varied = [arguments | change for change in changes]
    varied += [{key: value for key, value in arguments.items() if key != absent} for absent in arguments]
    return [
        [first, *others],
        [*others, first],
        others,
        [first, first, *others],
        *([(name, one), *others] for one in varied),
    ]


def test_eval_agrees_with_bfcls_checker_on_its_own_questions(consumers, tmp_path):
    [data] = consumers.glob("lib/*/site-packages/bfcl_eval/data")
    (tmp_path / "possible_answer").mkdir()
    for category in ("simple_python", "multiple", "parallel", "parallel_multiple", "live_simple"):
        for name in (f"BFCL_v4_{category}.json", f"possible_answer/BFCL_v4_{category}.json"):
            shutil.copy(data / name, tmp_path / name)
    rows = [row for row in convert(start_reading("bfcl", [tmp_path])) if isinstance(row, Row)]
    index, attempts = ToolIndex(), {row.id: attempts_at(row) for row in rows}
    questions = (
        json.loads(line) for file in tmp_path.glob("*.json") for line in file.read_bytes().splitlines()
    )
    offered = {question["id"]: question["function"] for question in questions}

    def in_their_names(row):
        names = {
            tool["function"]["name"]: own["name"]
            for tool, own in zip(row.tools, offered[row.id], strict=True)
        }
        return [[{names[name]: given} for name, given in calls] for calls in attempts[row.id]]

    theirs = run_consumer(consumers, "bfcl", tmp_path, {row.id: in_their_names(row) for row in rows})
    verdicts = [
        (not compare(gold, Prediction([Predicted(*call) for call in calls])).errors, valid, gold.id, calls)
        for gold in (gold_of(row, index) for row in rows)
        for calls, valid in zip(attempts[gold.id], theirs[gold.id], strict=True)
    ]
    differing = [verdict for verdict in verdicts if verdict[0] != verdict[1]]
    assert len(verdicts) > 37_000 and 13_000 < sum(verdict[1] for verdict in verdicts) < 14_000
    # BFCL pairs parallel calls greedily, and so fails this right answer in one of its orders.
    assert [verdict[:3] for verdict in differing] == [(True, False, "parallel_178")]
