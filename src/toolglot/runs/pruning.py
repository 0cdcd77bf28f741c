"""Freeing old runs and snapshots, and forgetting what one source returned."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from toolglot.errors import UsageError
from toolglot.probing.history import History
from toolglot.runs.run import runs_in
from toolglot.snapshots.snapshot import latest_version, readable_snapshot, versions
from toolglot.stages import ROW_STAGES
from toolglot.storage.cache import Cache
from toolglot.storage.database import database_of
from toolglot.storage.files import UNFINISHED, remove
from toolglot.storage.workspace import Workspace


def datasets_in(workspace: Workspace) -> list[str]:
    with_snapshots = {folder.name for folder in workspace.snapshots.glob("*") if folder.is_dir()}
    return sorted(with_snapshots | {run.dataset for run in runs_in(workspace)})


def expired(workspace: Workspace, dataset: str, keep: int, days: float, *, shards: bool) -> Iterator[Path]:
    """What is neither among the `keep` newest nor younger than `days`. The caller holds the dataset's lock."""
    cutoff = datetime.now(UTC) - timedelta(days=days)
    folder = workspace.snapshots / dataset
    for version in versions(folder)[:-keep]:
        if version != latest_version(folder) and _is_older(folder, version, cutoff):
            yield folder / version
    yield from folder.glob(f"{UNFINISHED}*")

    runs = [run for run in runs_in(workspace) if run.dataset == dataset]
    # The last good run's shards are what makes the next rebuild quick.
    last_good = next((run for run in runs if run.version), None)
    old = {run.id for run in runs[keep:] if run.started < cutoff and run is not last_good}
    yield from (workspace.runs / f"{run}.json" for run in sorted(old))
    if shards:
        used = {workspace.root / shard.folder for run in runs if run.id not in old for shard in run.shards}
        yield from (shard for shard in workspace.stages(dataset).glob("*/*") if shard not in used)


def _is_older(dataset: Path, version: str, cutoff: datetime) -> bool:
    """A version without a readable manifest is dated by the day in its name."""
    snapshot = readable_snapshot(dataset, version)
    return snapshot.manifest.created < cutoff if snapshot else version.partition(".")[0] <= f"{cutoff:%F}"


def purge_source(workspace: Workspace, source: str) -> int:
    """Forget a source's responses, the replies that saw them, and the stage files that hold either."""
    every = list(runs_in(workspace))
    runs = [run for run in every if source in run.sources]
    if not runs:
        known = ", ".join(sorted({name for run in every for name in run.sources})) or "none"
        raise UsageError(f"no run in this workspace used a source named '{source}'; those used are: {known}")
    forgotten = 0
    for dataset, variable in {(run.dataset, run.database_url_env) for run in runs}:
        with workspace.dataset_lock(dataset):
            with database_of(workspace, variable) as database, closing(Cache(database)) as cache:
                forgotten += cache.purge(source) + History(database).purge(source)
            for stage in ("probe", *ROW_STAGES):
                remove(workspace.stages(dataset) / stage)
    return forgotten
