"""snapshot: take each cell's first accepted rows in plan order, and write them as a version."""

import logging
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain

import pyarrow as pa
from prefect import task
from prefect.cache_policies import NO_CACHE

from toolglot.errors import Dropped, ToolglotError
from toolglot.importers.blending import blended
from toolglot.planning.draws import Cell
from toolglot.planning.toolbox import UsableTool, held_out
from toolglot.records import Reason, Reject
from toolglot.reports import top_reasons
from toolglot.runs.job import Job
from toolglot.runs.provenance import provenance_of
from toolglot.runs.run import NewSnapshot, Run
from toolglot.runs.shards import REJECTS, Shard, count, stage_report
from toolglot.snapshots.manifest import ListedTool
from toolglot.snapshots.publishing import publish
from toolglot.snapshots.snapshot import latest_snapshot
from toolglot.snapshots.writing import Contents, add_version
from toolglot.stages import ROW_STAGES
from toolglot.storage.parquet import read_dicts, read_table, to_table, with_defaults

log = logging.getLogger(__name__)

_KEPT_OF_SURPLUS = ["id", "language", "shape", "query", "scores", "calls", "tools", "messages"]


@task(name="snapshot", task_run_name="snapshot", cache_policy=NO_CACHE)
def snapshot(job: Job, run: Run, quotas: dict[Cell, int], accept_drop: bool) -> NewSnapshot:
    taken = _first_rows(run.shards_of("answer"), quotas)
    report = stage_report("snapshot", "completed", taken)
    if not report.kept:
        rejected = count(shard for shard in run.shards if shard.stage in ROW_STAGES)
        causes = top_reasons(rejected.reasons) or "; ".join(map(str, run.shortfalls[:3]))
        commonest = next(iter(rejected.reasons), None)
        rejects = (
            one for shard in run.shards if shard.stage in ROW_STAGES for one in shard.rejects(job.workspace)
        )
        example = next(
            (f", such as: {reject.detail}" for reject in rejects if reject.reason == commonest), ""
        )
        raise ToolglotError(f"no row was accepted: {causes}{example}")
    recipe = job.recipe
    blends = [
        blended(job.workspace, mix.snapshot, round(mix.weight * recipe.rows), recipe.seed)
        for mix in recipe.blend
    ]
    total = report.kept + sum(blend.count for blend in blends)
    if not accept_drop:
        guard_against_drop(job, "rows", total)
    run = run.model_copy(update={"stages": [*run.stages[:-1], report]})
    tools = list(_listed_tools(job, run.shards_of("probe")[0]))
    contents = Contents(
        rows=lambda columns: chain(_rows(job, taken, columns), *(blend.rows(columns) for blend in blends)),
        tools=[*tools, *(tool for blend in blends for tool in blend.tools)],
        rejects=partial(_rejects, job, run, taken),
        provenance=lambda: provenance_of(
            job, run, partial(_rows, job, taken), len(tools), [blend.note for blend in blends]
        ),
    )
    written, is_new = add_version(job.workspace.snapshots / recipe.name, contents)
    if target := recipe.publish:
        log.info("Published to %s", publish(written, **target.model_dump()))
    return NewSnapshot(report, written, is_new)


def _first_rows(answered: list[Shard], quotas: dict[Cell, int]) -> list[Shard]:
    """The shards of `answer` as this stage counts them: rows beyond a cell's quota are rejected."""
    taken = []
    for cell, room in quotas.items():
        own = {s.slice.start: s for s in answered if s.slice and s.slice.cell == cell}
        for _, shard in sorted(own.items()):
            kept = min(shard.kept, room)
            taken.append(
                shard.updated(stage="snapshot", kept=kept, reasons=+Counter(surplus=shard.kept - kept))
            )
            room -= kept
    return taken


def guard_against_drop(job: Job, measure: str, now: int) -> None:
    """A bad night must not replace a good dataset. `measure` names a count in the manifest."""
    latest = latest_snapshot(job.workspace.snapshots / job.recipe.name)
    if latest and now < (before := getattr(latest.manifest, measure)) * (1 - job.recipe.max_drop):
        raise Dropped(
            f"{measure.replace('_', ' ')} fell from {before} to {now}, which is more than "
            f"max_drop = {job.recipe.max_drop:g} allows, so {latest} stays the latest"
        )


def _rows(job: Job, taken: list[Shard], columns: list[str] | None) -> Iterator[pa.Table]:
    return (read_table(shard.path(job.workspace), columns)[: shard.kept] for shard in taken if shard.kept)


def _listed_tools(job: Job, probed: Shard) -> Iterator[ListedTool]:
    every = list(probed.read(job.workspace, UsableTool))
    tested = held_out([usable.tool.name for usable in every], job.recipe.split, job.recipe.seed)
    for usable in every:
        side = "test" if usable.tool.name in tested else "train"
        split = side if job.recipe.split.by == "tool" else None
        health = usable.probe.model_dump(include=set(ListedTool.model_fields))
        yield ListedTool(**dict(usable.tool), **health, split=split, verification=usable.verification)


def _rejects(job: Job, run: Run, taken: list[Shard]) -> Iterator[tuple[str, pa.Table]]:
    for shard in run.shards:
        if shard.rejected:
            yield shard.stage, with_defaults(read_table(shard.path(job.workspace, REJECTS)), Reject)
    for shard in taken:
        if shard.rejected:
            left = list(read_dicts(shard.path(job.workspace), _KEPT_OF_SURPLUS))[shard.kept :]
            surplus = [
                Reject(**row, reason=Reason.SURPLUS, detail="there were enough such rows") for row in left
            ]
            yield "snapshot", to_table(surplus, Reject)
