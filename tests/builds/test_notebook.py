"""The Python API, where an event loop is running already."""

import ast
import os

from harness import rows_of
from jupyter_client.manager import run_kernel

CELL = """
import asyncio, toolglot

asyncio.get_running_loop()
first, second = toolglot.build("toolglot.toml"), toolglot.build("more.toml")
scores = toolglot.evaluate("shop", model="tested", base_url={url!r}, split="all")
exported = toolglot.export(toolglot.load_snapshot("shop"), "trl", "trl", language="ja")
changes = toolglot.diff(first.snapshot, second.snapshot)
try:
    toolglot.build("broken.toml")
except toolglot.RunFailed as failure:
    failed = failure.run.resume_stage
found = str(second.snapshot), scores.summary()["overall"], exported.summary()["rows"], changes.summary(), failed
"""


def test_a_kernel_builds_evaluates_exports_and_compares(recipe, models, tmp_path):
    shapes = {"single": 1, "retrieve": 1}
    recipe(rows=12, shapes=shapes).rename(tmp_path / "more.toml")
    recipe(tools={"names": ["nothing"]}).rename(tmp_path / "broken.toml")
    recipe(rows=8, shapes=shapes)
    env = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}

    with run_kernel(cwd=tmp_path, env=env) as kernel:
        cell = CELL.format(url=f"{models.url}/v1")
        reply = kernel.execute_interactive(cell, user_expressions={"found": "found"}, timeout=240)["content"]

    assert reply["status"] == "ok", reply["evalue"]
    snapshot, overall, exported, changes, failed = ast.literal_eval(
        reply["user_expressions"]["found"]["data"]["text/plain"]
    )
    assert (len(rows_of(snapshot)), overall["success"], exported) == (12, 1, 6)
    assert (changes["rows_added"], changes["rows_removed"], failed) == (4, 0, "collect")
