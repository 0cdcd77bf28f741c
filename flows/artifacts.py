"""What a run's page in the Prefect UI shows. All are tables, which escape outside text; markdown does not."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from prefect.artifacts import create_table_artifact

from toolglot.runs.run import Run
from toolglot.snapshots.samples import sample_rows
from toolglot.snapshots.snapshot import open_snapshot
from toolglot.storage.parquet import read_dicts
from toolglot.storage.workspace import Workspace

Table = Iterator[dict[str, Any]]

_MOST_ROWS = 300


def _funnel(run: Run) -> Table:
    for stage in run.stages:
        by_language = {
            tag: f"{count.kept} of {count.kept + count.rejected}" for tag, count in stage.languages.items()
        }
        tags = {tag: "" for other in run.stages for tag in other.languages}
        counts = {"kept": stage.kept, "rejected": stage.rejected}
        yield {"stage": stage.name, "status": stage.status, **counts, **tags, **by_language}


def _rejects(run: Run) -> Table:
    for stage in run.stages:
        for reason, rows in stage.reasons.items():
            holders = (shard for shard in run.shards_of(stage.name) if reason in shard.reasons)
            rejects = (reject for shard in holders for reject in shard.rejects(Workspace(run.workspace)))
            example = next((reject.detail for reject in rejects if reject.reason == reason), "")
            yield {"stage": stage.name, "reason": reason, "rows": rows, "example": example}


def _verdicts(run: Run) -> Table:
    """The tools with a problem come first."""
    workspace = Workspace(run.workspace)
    for shard in run.shards_of("probe"):
        for reject in shard.rejects(workspace):
            yield {"tool": reject.id, "verdict": str(reject.reason), "used": False, "evidence": reject.detail}
        probes = [usable["probe"] for usable in read_dicts(shard.path(workspace), ["probe"])]
        for one in sorted(probes, key=lambda probe: (probe["verdict"] == "alive", not probe["drifted"])):
            yield {"tool": one["tool"], "verdict": one["verdict"], "used": True, "evidence": one["evidence"]}


def _samples(run: Run) -> Table:
    if run.snapshot:
        yield from sample_rows(open_snapshot(run.snapshot), 12)


def _spending(run: Run) -> Table:
    for entry in run.spending:
        yield entry.model_dump() | {"cost": round(entry.cost, 4)}
    if not run.spending:
        yield {"requests": 0, "input_tokens": 0, "output_tokens": 0, "cost": 0}


def _changes(run: Run) -> Table:
    if run.version:
        outcome = "unchanged" if run.unchanged else "new version"
        yield {"snapshot": run.version, "outcome": outcome, "rows": run.rows, **dict(run.change or {})}


def _audit(run: Run) -> Table:
    yield from (catch.model_dump() for catch in run.audit)


def _notes(run: Run) -> Table:
    yield from ({"note": str(note)} for note in (*run.shortfalls, *run.notes))


_TABLES = {
    "funnel": (_funnel, "Rows kept per stage and language"),
    "reject-reasons": (_rejects, "Why rows were rejected"),
    "probe-verdicts": (_verdicts, "Each tool's verdict, problems first"),
    "sample-rows": (_samples, "A few rows of the snapshot"),
    "tokens-and-cost": (_spending, "What this run sent to models"),
    "changes": (_changes, "What changed since the last snapshot"),
    "judge-audit": (_audit, "Planted bad rows that each judge refused"),
    "notes": (_notes, "Shortfalls and warnings"),
}


def show_outcome(run: Run) -> None:
    for key, (table, description) in _TABLES.items():
        if rows := list(islice(table(run), _MOST_ROWS)):
            create_table_artifact(rows, key=key, description=description)
