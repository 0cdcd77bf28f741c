"""A build's account of how its rows came to be."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa

from toolglot.canonical import JsonObject
from toolglot.checks.audit import blind_spots
from toolglot.recipes.recipe import Recipe
from toolglot.reviews.store import query_digest
from toolglot.rows import Score
from toolglot.runs.job import Job
from toolglot.runs.run import Run
from toolglot.runs.shards import REJECTS
from toolglot.runs.warnings import model_warnings
from toolglot.snapshots.manifest import Provenance
from toolglot.storage.parquet import from_table, read_dicts

_SAMPLE_PER_LANGUAGE = 1000
_PASSED_ON = {"headers", "query"}
_MAY_HOLD_SECRETS: Any = {
    "webhook": True,
    "publish": True,
    "writer": _PASSED_ON,
    "solver": _PASSED_ON,
    "user": _PASSED_ON,
    "judges": {"__all__": _PASSED_ON},
    "language": {"__all__": {"writer": _PASSED_ON}},
    "sources": {"__all__": {"headers"}},
}


def provenance_of(
    job: Job, run: Run, rows: Callable[[list[str]], Iterable[pa.Table]], tools: int, notes: list[str]
) -> Provenance:
    """`rows` gives the named columns of the generated rows."""
    from toolglot.snapshots.quality import diversity, judging  # pandas takes half a second to load

    recipe = job.recipe
    quality = judging(recipe, _judged(job, run)) | {
        "diversity": diversity(_samples(rows(["language", "query", "calls"]), recipe), tools),
        "review": _review_figures(job, run),
    }
    return Provenance(
        run=run.id,
        recipe=recipe.model_dump(mode="json", exclude=_MAY_HOLD_SECRETS),
        models={name: role.model_id for name, role in recipe.roles.items()},
        prompt_hashes=job.prompt_hashes,
        stages=run.stages,
        spending=run.spending,
        shortfalls=run.shortfalls,
        audit=run.audit,
        quality=quality,
        unserved_questions=[text for shard in run.shards_of("probe") for text in shard.unserved],
        notes=[*model_warnings(recipe), *blind_spots(run.audit), *notes],
    )


def _judged(job: Job, run: Run) -> Iterator[JsonObject]:
    for shard in run.shards_of("score"):
        for kept in read_dicts(shard.path(job.workspace), ["id", "language", "turns", "scores"]):
            yield kept | {"query": kept["turns"][0]["text"]}
        yield from read_dicts(shard.path(job.workspace, REJECTS), ["id", "language", "query", "scores"])


def _review_figures(job: Job, run: Run) -> JsonObject | None:
    """People's verdicts against the judges', on the candidates of this run that both saw."""
    seen = {(r.row, r.query): r.accepted for r in job.reviews.all() if r.accepted is not None}
    verdicts = [
        (accepted, all(job.recipe.passes(Score(**score), row["language"]) for score in row["scores"]))
        for row in (_judged(job, run) if seen else ())
        if row["scores"] and (accepted := seen.get((row["id"], query_digest(row["query"])))) is not None
    ]
    if not verdicts:
        return None
    return {
        "rows": len(verdicts),
        "accepted": sum(people for people, _ in verdicts),
        "passed": sum(judges for _, judges in verdicts),
        "agreed": sum(people == judges for people, judges in verdicts),
    }


def _samples(tables: Iterable[pa.Table], recipe: Recipe) -> dict[str, list[JsonObject]]:
    step = max(1, recipe.rows // (_SAMPLE_PER_LANGUAGE * len(recipe.languages)))
    samples = defaultdict(list)
    for table in tables:
        for row in from_table(table.take(pa.array(range(0, len(table), step), pa.int64()))):
            samples[row["language"]].append(row)
    return samples
