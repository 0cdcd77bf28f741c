"""The history of one row or reject, from the files that its run left. Nothing is asked or called."""

from itertools import chain
from pathlib import Path

from toolglot.canonical import Json, JsonObject
from toolglot.errors import UsageError
from toolglot.models.trace import Exchange
from toolglot.records import Record
from toolglot.rows import Candidate
from toolglot.runs.run import Run, runs_in
from toolglot.runs.shards import REJECTS, TRACE, Shard
from toolglot.snapshots.snapshot import readable_snapshot, versions
from toolglot.stages import ROW_STAGES, Stage
from toolglot.storage.parquet import read_dicts, read_table
from toolglot.storage.workspace import Workspace


class Explanation(Record):
    id: str
    dataset: str
    run: str
    verdict: str
    candidate: Candidate | None = None  # the plan, as the writer worded it
    exchanges: dict[Stage, list[Exchange]] = {}
    outcome: JsonObject  # the row or the reject


def explain_row(row: str, workspace: Workspace) -> Explanation:
    """From the newest run that drew it, or else from a snapshot, which holds no prompts."""
    searched: set[str] = set()
    for run in runs_in(workspace):
        for shard in run.shards_of("generate"):
            if shard.folder not in searched and shard.path(workspace, TRACE).is_file():
                searched.add(shard.folder)
                if _with_id(shard.path(workspace, TRACE), row):
                    return _from_run(row, run, shard, workspace)
    for dataset in sorted(workspace.snapshots.glob("*")):
        for snapshot in filter(
            None, (readable_snapshot(dataset, version) for version in reversed(versions(dataset)))
        ):
            for outcome in chain(snapshot.rows_with([row]), _with_id(snapshot.path / "rejects.parquet", row)):
                verdict = (
                    _rejection(outcome["stage"], outcome) if "reason" in outcome else f"kept, in {snapshot}"
                )
                return Explanation(
                    id=row, dataset=dataset.name, run=snapshot.manifest.run, verdict=verdict, outcome=outcome
                )
    raise UsageError(
        f"the workspace {workspace.root} has no row or reject {row}; `toolglot show` lists their ids"
    )


def _from_run(row: str, run: Run, generated: Shard, workspace: Workspace) -> Explanation:
    own = {shard.stage: shard for shard in run.shards if shard.slice == generated.slice}
    candidate, exchanges, outcome, verdict = None, {}, dict[str, Json](), ""
    for stage in ROW_STAGES:
        if stage not in own or not own[stage].path(workspace, TRACE).is_file():
            break
        exchanges[stage] = [Exchange(**found) for found in _with_id(own[stage].path(workspace, TRACE), row)]
        if rejects := _with_id(own[stage].path(workspace, REJECTS), row):
            outcome, verdict = rejects[0], _rejection(stage, rejects[0])
            break
        [outcome] = _with_id(own[stage].path(workspace), row)
        verdict = f"kept by {stage}, after which the run ended"
        if stage != "answer":
            candidate = Candidate(**outcome)
            outcome = candidate.evidence
        elif run.snapshot and (snapshot := readable_snapshot(run.snapshot.parent, run.version)):
            is_taken = any(snapshot.rows_with([row]))
            verdict = (
                f"kept, in {snapshot}" if is_taken else "sound, but surplus: there were enough such rows"
            )
    return Explanation(
        id=row,
        dataset=run.dataset,
        run=run.id,
        verdict=verdict,
        candidate=candidate,
        exchanges=exchanges,
        outcome=outcome,
    )


def _with_id(path: Path, row: str) -> list[JsonObject]:
    is_there = row in read_table(path, ["id"])["id"].to_pylist()
    return [found for found in read_dicts(path) if found["id"] == row] if is_there else []


def _rejection(stage: str, reject: JsonObject) -> str:
    return f"rejected by {stage} as {reject['reason']}: {reject['detail']}"
