"""Score the embedded model on fixed samples: python benchmarks/embedded_eval.py APPBENCH_FOLDER XSID_FOLDER

Replies are cached in the workspace, so a second run sends nothing, and a larger sample pays only for its new rows.
"""

import argparse
import time
from pathlib import Path

from toolglot.evaluation.evaluating import Evaluation
from toolglot.importers.importing import Import, run_import
from toolglot.recipes.roles import Role
from toolglot.runs.run import Run, RunRecorder
from toolglot.snapshots.snapshot import open_snapshot
from toolglot.storage.workspace import Workspace

CLASSES = ("ss", "sm", "ms", "mm")
LANGUAGES = ("en", "de", "zh")
METRICS = ("success", "api_f1", "parameter_f1", "app_f1")


def table_line(label: str, asked: Import, rows: int, role: Role, workspace: Workspace) -> str:
    run = Run(dataset=asked.dataset, recipe=None, workspace=workspace.root)
    with workspace.dataset_lock(run.dataset):
        run_import(asked, recorder := RunRecorder(run))
    start = time.perf_counter()
    scores = Evaluation(workspace, open_snapshot(recorder.run.snapshot), "all", rows).score_model(role)
    rates = (scores.groups[0].metrics[metric] for metric in METRICS)
    cells = [f"{100 * rate.value:.0f} ({100 * rate.low:.0f}–{100 * rate.high:.0f})" for rate in rates]
    seconds = time.perf_counter() - start
    return f"| {label} | {scores.groups[0].rows} | {' | '.join(cells)} | {scores.model_requests} | {seconds:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("appbench", type=Path)
    parser.add_argument("xsid", type=Path)
    parser.add_argument("--model", default="embedded")
    parser.add_argument("--workspace", default="data")
    parser.add_argument("--classes", nargs="*", default=CLASSES)
    parser.add_argument("--languages", nargs="*", default=LANGUAGES)
    parser.add_argument("--per-class", type=int, default=3)
    parser.add_argument("--per-language", type=int, default=10)
    options = parser.parse_args()
    role, workspace = Role(model=options.model, concurrency=1), Workspace.at(options.workspace)
    print(f"| Rows of | Rows | {' | '.join(METRICS)} | Requests | Seconds |\n{'|---' * (len(METRICS) + 4)}|")
    for name in options.classes:
        asked = Import(format="appbench", paths=[options.appbench / f"test_{name}.json"])
        print(table_line(f"AppBench {name.upper()}", asked, options.per_class, role, workspace), flush=True)
    for tag in options.languages:
        asked = Import(format="iob", paths=[options.xsid / f"{tag}.valid.conll"])
        print(table_line(f"xSID {tag}", asked, options.per_language, role, workspace), flush=True)


if __name__ == "__main__":
    main()
