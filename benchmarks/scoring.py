"""Time `toolglot eval` on a file of predictions: python benchmarks/scoring.py [--rows N]

Each row offers six of 300 tools and has one to three calls, some dependent. A third of the predictions are wrong.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

_REPORT_PEAK = """
import atexit, resource, sys
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, file=sys.stderr))
from toolglot.cli.app import main
main()
"""


def prepare(folder: Path, rows: int) -> None:
    from toolglot.conversation import Call, Dependency, call_message, result_message, text_message
    from toolglot.operations import Operation
    from toolglot.rows import Row
    from toolglot.shapes.assembly import assemble_row
    from toolglot.snapshots.manifest import ListedTool, Provenance
    from toolglot.snapshots.writing import Contents, add_version
    from toolglot.storage.parquet import to_table

    properties = {
        "city": {"type": "string", "description": "The city's name, in any language."},
        "days": {"type": "integer", "description": "How many days to cover.", "default": 1},
        "unit": {"type": "string", "enum": ["metric", "imperial"]},
    }
    tools = [
        ListedTool(
            name=f"tool_{number}",
            description=f"Look up fact number {number} about a city, over a number of days.",
            parameters={"type": "object", "properties": properties, "required": ["city"]},
            app=f"app_{number % 30}",
            operation=Operation(method="GET", base_url=None, path=f"/{number}"),
            verification="executed",
        )
        for number in range(300)
    ]
    chance = random.Random(0)

    def row(number: int) -> Row:
        offered, calls = chance.sample(tools, 6), []
        for step, tool in enumerate(offered[: chance.randint(1, 3)]):
            arguments = {"city": f"東京 {number}", "days": chance.randint(1, 9), "unit": "metric"}
            needs = [Dependency(argument="city", call="0", pointer="/city")] if step == 2 else []
            calls.append(
                Call(id=str(step), app=tool.app, name=tool.name, arguments=arguments, depends_on=needs)
            )
        played = [
            turn for call in calls for turn in (call_message([call]), result_message(call, call.arguments))
        ]
        return assemble_row(
            id=str(number),
            language=chance.choice(["en", "ja", "ar", "pt-BR", "de"]),
            country=chance.choice(["global", "JP", "SA", "BR", "DE"]),
            category=f"category {number % 20}",
            shape=("single", "parallel", "nested")[len(calls) - 1],
            query="What is known?",
            thought=None,
            tools=[tool.definition for tool in offered],
            messages=[
                text_message("user", "What is known?"),
                *played,
                text_message("assistant", "This is known."),
            ],
            calls=calls,
            verification="executed",
            split="test",
            language_checked=False,
            scores=[],
            source="benchmark",
        )

    def predicted(gold: Row) -> str:
        calls = [call.model_dump(include={"app", "name", "arguments"}) for call in gold.calls]
        match chance.randrange(9):
            case 0:
                calls.pop()
            case 1:
                calls[0]["arguments"]["city"] = "Osaka"
            case 2:
                calls[0]["name"] = "invented"
        return json.dumps({"id": gold.id, "calls": calls}) + "\n"

    tables = []
    with (folder / "predictions.jsonl").open("w") as file:
        for start in range(0, rows, 2000):
            piece = [row(number) for number in range(start, min(start + 2000, rows))]
            file.writelines(map(predicted, piece))
            tables.append(to_table(piece, Row))
    contents = Contents(
        rows=lambda columns: (table.select(columns or table.column_names) for table in tables),
        tools=tools,
        rejects=tuple,
        provenance=lambda: Provenance(run="benchmark"),
    )
    add_version(folder / "snapshots" / "scored", contents)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(prepare, Path(folder), rows).result()
        command = [sys.executable, "-c", _REPORT_PEAK, "eval", "scored", "--predictions", "predictions.jsonl"]
        start = time.perf_counter()
        done = subprocess.run(
            [*command, "--workspace", ".", "--json"], cwd=folder, capture_output=True, check=True
        )
        seconds = time.perf_counter() - start
    overall, megabytes = json.loads(done.stdout)["overall"], int(done.stderr.split()[-1]) // 1024
    print("| Predictions | Seconds | Peak memory | Success |\n|---|---|---|---|")
    print(f"| {overall['rows']:,} | {seconds:.1f} | {megabytes} MB | {overall['success']:.3f} |")


if __name__ == "__main__":
    main()
