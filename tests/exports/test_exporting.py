import json

import handmade
import pytest
from handmade import call, row, tool

from toolglot.errors import ToolglotError, UsageError
from toolglot.exports.exporting import FORMATS, export
from toolglot.importers.table import convert, start_reading

ONE_ANSWER = {"nested", "search", "dialogue"}


def lines(*files):
    return [json.loads(line) for file in files for line in file.read_text(encoding="utf-8").splitlines()]


def exported(snapshot, name, out):
    export(snapshot, name, out)
    return {line["id"]: line for line in lines(*out.glob("*.jsonl"))}


@pytest.mark.parametrize(
    ("name", "skipped"),
    [
        ("openai", {"no result"}),
        ("trl", set()),
        ("sharegpt", {"no result"}),
        ("xlam", {*ONE_ANSWER, "system", "clarify"}),
        ("itc", ONE_ANSWER),
        ("bfcl", {*ONE_ANSWER, "empty"}),
    ],
)
def test_every_row_is_written_or_explained(awkward, tmp_path, name, skipped):
    outcome = export(awkward, name, tmp_path)
    written = lines(*tmp_path.glob("*.jsonl"), *tmp_path.glob("*/*.json"))
    assert outcome.skipped.total() == len(skipped)
    assert outcome.splits == {"test": 1, "train": len(written) - 1}
    assert len(written) + len(skipped) == awkward.manifest.rows
    assert not skipped & {line.get("row", line.get("id")) for line in written}
    assert ("the thought" in outcome.left_out) == (name != "itc")


@pytest.mark.parametrize("name", ["itc", "bfcl"])
@pytest.mark.parametrize("source", ["awkward", pytest.param("generated", marks=pytest.mark.slow)])
def test_importing_an_export_gives_the_same_calls(request, tmp_path, name, source, one_step_examples):
    snapshot = request.getfixturevalue(source)
    outcome = export(snapshot, name, tmp_path)
    originals = one_step_examples(snapshot)
    own_ids = {line["id"]: line["row"] for line in lines(*tmp_path.glob("*/*.json"))}
    imported = list(convert(start_reading(name, [tmp_path])))
    assert len(imported) == outcome.examples
    for back in imported:
        original = originals[own_ids.get(back.id, back.id)]
        assert [(c.name, c.arguments) for c in back.calls] == [(c.name, c.arguments) for c in original.calls]
        assert back.split == original.split


def test_xlam_has_flat_python_types(awkward, tmp_path):
    line = exported(awkward, "xlam", tmp_path)["values"]
    parameters = json.loads(line["tools"])[0]["parameters"]
    assert [parameters[name]["type"] for name in ("from", "max.price", "stops", "tags")] == [
        "str",
        "float, optional",
        "List[Dict], optional",
        "List[Any], optional",
    ]
    assert parameters["class"]["description"] == "One of: first, second."
    assert parameters["seats"]["default"] == 1
    assert json.loads(line["answers"])[0]["arguments"]["to"] == {"city": "Åre", "floor": 2}
    assert "東京" in line["answers"]


def test_itc_asks_with_an_empty_action(awkward, tmp_path):
    messages = exported(awkward, "itc", tmp_path)["clarify"]["messages"]
    assert [json.loads(message["content"]) for message in messages[2::2]] == [
        {"Thought": "No city. Where?", "Action": "[]"},
        {"Thought": "", "Action": "[weather(city='Oslo')]"},
    ]


def test_bfcl_accepts_defaults_and_alternatives(tmp_path):
    days = tool("days", {name: {"type": "integer", "default": 1} for name in "abcd"}, [])
    gold = call("days", {"a": 1, "b": 2, "c": 3}, accepted={"c": [4]})
    export(
        handmade.snapshot(tmp_path / "set", [row("r", calls=[gold], tools=[days])]),
        "bfcl",
        tmp_path / "out",
    )
    [answer] = lines(tmp_path / "out/train/possible_answer/BFCL_v4_simple_python.json")
    assert answer["ground_truth"] == [{"days": {"a": [1, ""], "b": [2], "c": [3, 4], "d": ["", 1]}}]


def test_openai_skips_what_its_api_refuses(tmp_path):
    rows = [row("name", tools=[tool("a b")]), row("many", tools=[tool(f"t{n}") for n in range(129)])]
    with pytest.raises(ToolglotError, match=r"a tool's name .* \(1\); it offers more than 128 tools \(1\)"):
        export(handmade.snapshot(tmp_path / "set", rows), "openai", tmp_path / "out")


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        ({"language": ["PT"]}, {"values"}),
        ({"shape": ["no_tool,repeated"], "language": []}, {"no tool", "parallel"}),
        ({"verification": ["schema"], "language": ["en", "pt_br"]}, {"ends at the call"}),
    ],
)
def test_filters_and_that_an_export_replaces_the_last(awkward, tmp_path, filters, ids):
    export(awkward, "sharegpt", tmp_path)
    assert export(awkward, "trl", tmp_path, **filters).filtered == awkward.manifest.rows - len(ids)
    assert {line["id"] for line in lines(tmp_path / "train.jsonl")} == ids
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"train.jsonl", "README.md"}


def test_refusals_change_nothing(awkward, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    for name, out, filters, cause in [
        ("trl", tmp_path, {}, "README.md exists"),
        ("csv", tmp_path, {}, ", ".join(FORMATS)),
        ("xlam", tmp_path, {"language": ["fr"]}, "it has en, pt-BR"),
        ("xlam", awkward.path / "data", {}, "inside the snapshot"),
        ("xlam", tmp_path / "train.jsonl", {}, "names a folder"),
    ]:
        with pytest.raises(UsageError, match=cause):
            export(awkward, name, out, **filters)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("README.md", "mine")]


def test_the_command_accounts_for_every_row(awkward, toolglot):
    arguments = "export", str(awkward.path), "--format", "xlam", "--out", "out", "--language", "en"
    said = toolglot(*arguments, "--json").json
    assert (said["rows"], said["filtered"], sum(said["skipped"].values())) == (8, 1, 5)
    assert (
        "Skipped 1 rows that xlam cannot express: it searches for its tools." in toolglot(*arguments).stdout
    )


def test_the_summary_warns_of_what_trainers_get_wrong(workspace, tmp_path, toolglot):
    odd = tool("get-days", {"days": {"type": "integer", "enum": [1, 7], "default": 1}}, ["days"])
    rows = [
        row("plain"),
        row("parallel", calls=[call(), call(arguments={"city": "Rome"})]),
        row("odd", calls=[call("get-days", {"days": 7})], tools=[odd]),
    ]
    snapshot = handmade.snapshot(workspace / "snapshots" / "set", rows)
    said = " ".join(toolglot("export", "set", "--format", "trl", "--out", "a").stdout.split())
    assert "In 1 rows, calls are parallel" in said and "In 1 rows, get-days's days is an enum" in said
    (left,) = export(snapshot, "trl", tmp_path / "b", sequential_calls=True).summary()["warnings"]
    assert "get-days" in left
    assert list(export(snapshot, "sharegpt", tmp_path / "c").warnings.values()) == [1, 1]
