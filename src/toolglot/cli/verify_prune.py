"""The commands that look after a workspace."""

from typing import Annotated

import typer

from toolglot.cli.console import print_json, remark, say
from toolglot.cli.options import DEFAULT_WORKSPACE, AsJson, SnapshotName, WorkspaceFolder
from toolglot.errors import ToolglotError, UsageError


def verify(
    snapshot: SnapshotName, workspace: WorkspaceFolder = DEFAULT_WORKSPACE, as_json: AsJson = False
) -> None:
    """Check a snapshot's checksums and schema."""
    from toolglot.snapshots.snapshot import load_snapshot
    from toolglot.snapshots.verifying import faults_in

    opened = load_snapshot(snapshot, workspace)
    faults = faults_in(opened)
    if as_json:
        print_json({"snapshot": str(opened.path), "intact": not faults, "faults": faults})
    if faults:
        raise ToolglotError(f"{opened} is damaged: {'; '.join(faults)}")
    if not as_json:
        say(f"{opened} is intact: {opened.manifest.rows} rows, {len(opened.manifest.checksums)} files.")


def prune(
    keep: Annotated[int, typer.Option(min=1, help="Keep this many runs and snapshots of each dataset.")] = 7,
    days: Annotated[float, typer.Option(min=0, max=36500, help="Also keep those younger than this.")] = 0,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only forget all that is cached from this source.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would go.")] = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Free old runs and snapshots, never the latest. The cache stays, unless a source is named."""
    from toolglot.runs.pruning import datasets_in, expired, purge_source
    from toolglot.runs.run import has_damaged_records
    from toolglot.storage.files import remove
    from toolglot.storage.workspace import Workspace

    folder = Workspace.at(workspace)
    if source:
        if dry_run:
            raise UsageError("--source has no dry run")
        forgotten = purge_source(folder, source)
        remark(
            f"Forgot {forgotten} entries from {source}. Snapshots are immutable, and still hold their rows."
        )
        return
    if spares_shards := has_damaged_records(folder):
        remark("No shard is freed while a run's record is damaged, since that run may need any.", "yellow")
    removed = 0
    for dataset in datasets_in(folder):
        with folder.dataset_lock(dataset):
            for path in list(expired(folder, dataset, keep, days, shards=not spares_shards)):
                removed += 1
                if not dry_run:
                    remove(path)
                if as_json:
                    print_json({"removed": str(path)})
                elif folder.stages(dataset) not in path.parents:
                    say(path)
    remark(f"{'Would remove' if dry_run else 'Removed'} {removed} snapshots, run records and shards.")
