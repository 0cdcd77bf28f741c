import json

import pytest

from toolglot import load_snapshot
from toolglot.errors import ToolglotError
from toolglot.importers.blending import blended
from toolglot.importers.importing import Import, run_import
from toolglot.recipes.roles import Role
from toolglot.runs.run import Run, RunRecorder
from toolglot.storage.parquet import from_table, read_dicts
from toolglot.storage.workspace import Workspace


def imported(workspace, **asked):
    run = Run(dataset="d", recipe=None, workspace=workspace)
    run_import(Import(**asked), recorder := RunRecorder(run))
    return recorder.run


def questions(path, count):
    path.write_text(
        "".join(json.dumps({"input": f"Q{n}", "apis": [f"T{n % 2}[x]"]}) + "\n" for n in range(count))
    )
    return path


def test_the_command_writes_a_snapshot_with_its_rejects_and_credit(toolglot, tmp_path, workspace):
    file = questions(tmp_path / "train.jsonl", 3)
    file.write_text(file.read_text() + "oops\n")
    (tmp_path / "LICENSE").write_text("\nMIT License\n\nText")
    done = toolglot("import", "toolqa", file.name, "--name", "d", "--json")
    assert (done.returncode, done.json["rows"], done.json["model_requests"]) == (0, 3, 0)
    stages = [(stage["name"], stage["kept"], stage["rejected"]) for stage in done.json["stages"]]
    assert [stage for stage in stages if stage[1]] == [("collect", 3, 1), ("snapshot", 3, 0)]
    snapshot = load_snapshot("d", workspace)
    assert [reject["id"] for reject in read_dicts(snapshot.path / "rejects.parquet")] == [
        f"{tmp_path.name}/train.jsonl:4"
    ]
    assert "MIT License" in (snapshot.path / "README.md").read_text()
    assert json.loads((workspace / "runs" / f"{done.json['run']}.json").read_text())["status"] == "completed"
    again = imported(workspace, format="toolqa", paths=[file])
    assert (again.unchanged, again.snapshot) == (True, snapshot.path)


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("de.projectedTrain.jsonl", "train"),
        ("train1.jsonl", "train"),
        ("DEV_set.jsonl", "dev"),
        ("train/en/a.jsonl", "train"),
        ("constraints.jsonl", "test"),
    ],
)
def test_a_split_is_read_from_names_up_to_the_given_folder(tmp_path, workspace, name, split):
    file = tmp_path / "dev" / "set" / name
    file.parent.mkdir(parents=True)
    questions(file, 1)
    run = imported(workspace, format="toolqa", paths=[tmp_path / "dev" / "set"])
    assert (load_snapshot(run.snapshot).manifest.counts["split"], run.notes) == ({split: 1}, [])


def test_ids_that_repeat_get_their_split_or_folder(tmp_path, workspace):
    for folder in ("dev/de", "test/de", "test/en", "test/fr"):
        (tmp_path / "set" / folder).mkdir(parents=True)
        questions(tmp_path / "set" / folder / "q.jsonl", 1)
    run = imported(workspace, format="toolqa", paths=[tmp_path / "set"])
    assert [row["id"] for row in load_snapshot(run.snapshot).rows()] == [
        "q-0",
        "test:q-0",
        "en:q-0",
        "fr:q-0",
    ]


def test_a_name_that_misleads_gets_a_warning_which_an_option_answers(tmp_path, workspace):
    record = {"input": "How late was the last flight from Boston on that day?", "apis": ["T[x]"]}
    paths = [tmp_path / "it.train.jsonl", tmp_path / "more.jsonl"]
    for path in paths:
        path.write_text(json.dumps([record] * 3))
    language, split = imported(workspace, format="toolqa", paths=paths).notes
    assert ": it.train.jsonl as Italian. Give --language" in language
    assert "test rows: more.jsonl." in split
    run = imported(workspace, format="toolqa", paths=paths, language="en", split="train")
    counts = load_snapshot(run.snapshot).manifest.counts
    assert (run.notes, counts["language"], counts["split"]) == ([], {"en": 6}, {"train": 6})


def test_an_import_without_a_row_fails_with_the_first_cause(tmp_path, workspace):
    with pytest.raises(ToolglotError, match=r"q\.jsonl:1: dialogue_id"):
        imported(workspace, format="sgd", paths=[questions(tmp_path / "q.jsonl", 2)])
    assert not (workspace / "snapshots").exists()


def test_a_writer_words_a_dialogue_once(tmp_path, workspace, models):
    state = {"active_intent": "Find", "slot_values": {"city": ["Rome"]}}
    turn = {"speaker": "USER", "utterance": "Rome", "frames": [{"service": "Inn", "state": state}]}
    (tmp_path / "d.json").write_text(json.dumps([{"dialogue_id": "1", "turns": [turn]}]))
    message = {"role": "assistant", "content": '{"request": "Find an inn in Rome."}'}
    models.fault = lambda _: (200, {"choices": [{"message": message, "finish_reason": "stop"}]}, {})
    asked = {"format": "sgd", "paths": [tmp_path / "d.json"], "writer": Role(model="w", base_url=models.url)}
    first, second = imported(workspace, **asked), imported(workspace, **asked)
    [row] = load_snapshot(first.snapshot).rows()
    assert row["query"] == row["messages"][0]["content"] == "Find an inn in Rome."
    assert "Rome" in models.requests[-1]["body"]["messages"][-1]["content"]
    assert (first.model_requests, second.model_requests, second.unchanged) == (len(models.requests), 0, True)


def test_a_blend_is_a_stable_sample_under_ids_of_its_own(tmp_path, workspace):
    imported(workspace, format="toolqa", paths=[questions(tmp_path / "dev.jsonl", 40)])

    def rows(count, seed=0):
        blend = blended(Workspace(workspace), "d", count, seed)
        return {
            (row["id"], row["split"]) for table in blend.rows(["id", "split"]) for row in from_table(table)
        }

    assert len(rows(10)) == 10
    assert rows(10) < rows(20) != rows(20, seed=1)
    assert rows(99) == {(f"d:dev-{number}", "dev") for number in range(40)}
    blend = blended(Workspace(workspace), "d", 5, 0)
    assert blend.note.startswith("5 of the 40 rows of d@")
    assert [tool.name for tool in blend.tools] == ["T0", "T1"]
