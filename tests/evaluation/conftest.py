import json

import pytest

from toolglot import load_snapshot
from toolglot.evaluation.evaluating import Evaluation
from toolglot.importers.importing import Import, run_import
from toolglot.runs.run import Run, RunRecorder
from toolglot.storage.workspace import Workspace


@pytest.fixture
def exam_of(workspace):
    """Imports files, and gives the exam of all their rows."""

    def imported(format, *paths):
        run = Run(dataset=format, recipe=None, workspace=workspace)
        run_import(Import(format=format, paths=paths), recorder := RunRecorder(run))
        return Evaluation(Workspace(workspace), load_snapshot(recorder.run.snapshot), "all")

    return imported


@pytest.fixture
def score(tmp_path):
    """Scores records, or lines of text, and gives what `--json` would print."""

    def scored(exam, predictions):
        file = tmp_path / "predictions.jsonl"
        file.write_text(
            "\n".join(line if isinstance(line, str) else json.dumps(line) for line in predictions)
        )
        return exam.score_file(file).summary()

    return scored


@pytest.fixture
def trip(exam_of, tmp_path):
    """One row: find(city) and book(inn, nights), which uses its result, in one app, and forecast(city) in another."""
    output = {
        "used_app": ["Inns", "Inns", "Sky"],
        "used_api": [
            {"find": {"city": "Rome"}},
            {"book": {"inn": "Sole", "nights": 2}},
            {"forecast": {"city": "Rome"}},
        ],
        "result_arguments": [["inn"], [], []],
        "api_results": [
            "inn = find(#city='Rome')",
            " = book(#inn=inn, #nights='2')",
            " = forecast(#city='Rome')",
        ],
    }
    (tmp_path / "trip.json").write_text(json.dumps([{"input": "Plan Rome", "output": output}]))
    return exam_of("appbench", tmp_path / "trip.json")
