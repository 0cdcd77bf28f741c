"""The commands that compare, export and publish snapshots."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from toolglot.canonical import to_json
from toolglot.cli.console import print_json, print_table, say
from toolglot.cli.options import DEFAULT_WORKSPACE, AsJson, SnapshotName, WorkspaceFolder, either
from toolglot.extensions import EXPORT_NAMES

_BYTES_PER_TOKEN = 3  # of JSON, roughly
_MOST_LINES = 40


def export(
    snapshot: SnapshotName,
    format_name: Annotated[str, typer.Option("--format", help=either(EXPORT_NAMES))],
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder to write to.")],
    language: Annotated[
        list[str] | None, typer.Option(help="Keep only this language. May be repeated.")
    ] = None,
    shape: Annotated[list[str] | None, typer.Option(help="Keep only this shape. May be repeated.")] = None,
    verification: Annotated[
        list[str] | None, typer.Option(help="Keep only rows verified like this. May be repeated.")
    ] = None,
    per_turn: Annotated[
        bool, typer.Option("--per-turn", help="Write an example for each of the assistant's turns.")
    ] = False,
    sequential_calls: Annotated[
        bool,
        typer.Option(
            "--sequential-calls", help="Make parallel calls one at a time, for gpt-oss and Llama 3."
        ),
    ] = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Write a snapshot in the format of a trainer or a benchmark."""
    from toolglot.exports import exporting

    outcome = exporting.export(
        snapshot,
        format_name,
        out,
        language=language,
        shape=shape,
        verification=verification,
        per_turn=per_turn,
        sequential_calls=sequential_calls,
        workspace=workspace,
    )
    if as_json:
        print_json(outcome.summary())
        return
    cut = f", in {outcome.examples} examples" if outcome.examples != outcome.splits.total() else ""
    say(f"Wrote {outcome.splits.total()} rows as {format_name}{cut}.")
    print_table(["file", "lines"], [(out / name, lines) for name, lines in sorted(outcome.files.items())])
    if outcome.filtered:
        say(f"Filtered out {outcome.filtered} rows.")
    for cause, rows in outcome.skipped.most_common():
        say(f"Skipped {rows} rows that {format_name} cannot express: {cause}.", "yellow")
    for part, rows in outcome.left_out.most_common():
        say(f"Left {part} out of {rows} rows: {format_name} has no place for that.")
    for warning, rows in outcome.warnings.most_common():
        say(f"In {rows} rows, {warning}.", "yellow")
    tokens = outcome.longest_bytes // _BYTES_PER_TOKEN
    say(
        f"The longest row has roughly {tokens} tokens. "
        "A trainer with a lower max_length or cutoff_len cuts its answer off."
    )


def diff(
    old: SnapshotName,
    new: SnapshotName,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Show the rows and tools that were added, removed or changed, and why."""
    from toolglot.snapshots import diffing

    found = diffing.diff(old, new, workspace=workspace)
    summary = found.summary()
    if as_json:
        for line in (summary, *(difference.model_dump() for difference in found.differences)):
            print_json(line)
        return
    say(f"From {found.old} to {found.new}", "bold")
    for kind in ("tools", "rows"):
        counts = (f"{summary[f'{kind}_{change}']} {change}" for change in ("added", "removed", "changed"))
        say(f"{kind.title()}: {', '.join(counts)}")
    tools = [(d.id, d.change, d.why, d.detail) for d in found.differences if d.kind == "tool"]
    rows = [difference for difference in found.differences if difference.kind == "row"]
    examples = {(row.change, row.why): row.id for row in reversed(rows)}
    causes = Counter((row.change, row.why) for row in rows).most_common()
    _show(["setting", "old", "new"], [(s.key, to_json(s.old), to_json(s.new)) for s in found.settings])
    _show(["tool", "change", "why", "detail"], tools)
    _show(["rows", "change", "why", "such as"], [(count, *cause, examples[cause]) for cause, count in causes])


def _show(headers: list[str], lines: Sequence[Sequence[object]]) -> None:
    if lines:
        say("")
        print_table(headers, lines[:_MOST_LINES])
    if len(lines) > _MOST_LINES:
        say(f"and {len(lines) - _MOST_LINES} more, which --json lists")


def publish(
    snapshot: SnapshotName,
    url: Annotated[
        str,
        typer.Argument(
            help="A folder, hf://datasets/OWNER/NAME, or an fsspec address such as s3://bucket/datasets."
        ),
    ],
    public: Annotated[
        bool, typer.Option("--public", help="Leave out rejects and internal addresses.")
    ] = False,
    responses: Annotated[bool, typer.Option(help="Whether a public copy holds the APIs' responses.")] = True,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Verify a snapshot and copy it to URL/NAME/VERSION, and then point URL/NAME/latest at it."""
    from toolglot.snapshots import publishing
    from toolglot.snapshots.snapshot import load_snapshot

    opened = load_snapshot(snapshot, workspace)
    address = publishing.publish(opened, url, public=public, responses=responses)
    if as_json:
        print_json({"snapshot": str(opened.path), "published": address, "public": public})
    else:
        say(f"Published {opened} at {address}")
