"""What the embedded model can do: its audit as a judge, and its English rows of each shape.

Usage: python benchmarks/embedded_limits.py WORKSPACE [ROWS_PER_SHAPE]

Read the rows that it prints: being accepted is not being right.
"""

import sys
from pathlib import Path

import toolglot
from toolglot.recipes.loading import TRIAL, load_recipe
from toolglot.shapes.table import SHAPES
from toolglot.snapshots.samples import in_brief
from toolglot.storage.parquet import read_dicts
from toolglot.storage.workspace import Workspace


def main(workspace: Path, rows: int) -> None:
    trial = load_recipe(TRIAL).model_dump() | {"name": "limits", "languages": ["en"], "max_attempts": 1}
    audited = toolglot.Recipe(**trial | {"rows": 4, "score": trial["score"] | {"audit": 4}})
    for catch in toolglot.build(audited, workspace=workspace, until="score").audit:
        print(f"{catch.judge}, {catch.defect}: refused {catch.refused} of {catch.planted}", flush=True)

    shapes = {shape: 1 for shape in SHAPES if shape != "single"}
    unfiltered = {"filter": False, "audit": 0}
    shaped = toolglot.Recipe(**trial | {"rows": rows * len(shapes), "shapes": shapes, "score": unfiltered})
    run, folder = toolglot.build(shaped, workspace=workspace, until="answer"), Workspace.at(workspace)
    for shard in (shard for shard in run.shards if shard.slice):
        for reject in shard.rejects(folder):
            print(f"rejected {reject.shape}: {reject.query} | {reject.reason}: {reject.detail}")
        for row in read_dicts(shard.path(folder)) if shard.stage == "answer" else ():
            print("accepted", " | ".join(in_brief(row).values()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 2)
