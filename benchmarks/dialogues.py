"""How busy dialogues that write keep a slow endpoint: python benchmarks/dialogues.py

The stand-in has 32 slots and takes 0.5 to 1.5 s a reply. The rows are on the sandbox's library, with its five writes.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from throughput import build, standin

SLOTS, ROWS = 32, 300
SETTINGS = """
[tools]
names = ["*_book", "*_loan", "*_hold", "*_loans", "*_holds", "*_member", "*_members", "search_books"]
[agent]
confirm_writes = true
[shapes]
dialogue = 1
[split]
by = "record"
"""

if __name__ == "__main__":
    with standin("0.5,1.5", SLOTS) as url, TemporaryDirectory() as folder:
        build(url, Path(folder), ROWS, "--until", "probe", slots=SLOTS, more=SETTINGS)
        measured = build(url, Path(folder), ROWS, slots=SLOTS, more=SETTINGS)
    summary = json.loads(measured.output)
    writes = sum(
        rows for name, rows in summary["tool_rows"].items() if not name.startswith(("get", "list", "search"))
    )
    busy = measured.busy_seconds / (SLOTS * measured.span)
    print(
        f"{summary['rows']} dialogues with {writes} writes, {measured.requests} requests, slots {busy:.0%} busy"
    )
