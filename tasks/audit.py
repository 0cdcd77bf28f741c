"""The audit of the judges: spoil the first sound candidates in each way, and count how many each refuses."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from prefect import task
from prefect.cache_policies import NO_CACHE

from toolglot.checks.audit import DEFECTS, EMBEDDING
from toolglot.concurrency import all_finished
from toolglot.models.model import Model
from toolglot.records import Rejected
from toolglot.reports import AuditResult
from toolglot.roles.judge import judge_candidate
from toolglot.rows import Candidate
from toolglot.runs.job import Job
from toolglot.runs.runtime import runtime_for
from toolglot.runs.shards import Shard
from toolglot.tasks.score import ScoringStep, scoring_step


@task(name="score", task_run_name="score: audit the judges in {language}", cache_policy=NO_CACHE)
def audit(job: Job, probed: Shard, language: str, generated: Shard) -> list[AuditResult]:
    runtime = runtime_for(job)
    scoring = scoring_step(job, runtime, runtime.planner(probed))
    originals = list(
        islice(_sound(scoring, generated.read(job.workspace, Candidate)), job.recipe.score.audit)
    )
    judges = [*scoring.judges, *([None] if job.recipe.score.min_similarity else [])] if originals else []
    return runtime.run(
        all_finished(_audit(scoring, judge, defect, originals) for judge in judges for defect in DEFECTS)
    )


def _sound(scoring: ScoringStep, candidates: Iterable[Candidate]) -> Iterable[Candidate]:
    for candidate in candidates:
        with suppress(Rejected):
            yield scoring.checked(candidate)


async def _audit(
    scoring: ScoringStep, judge: Model | None, defect: str, originals: list[Candidate]
) -> AuditResult:
    """Without a judge, the embedding measure is audited."""
    language = originals[0].language

    async def refuses(planted: Candidate) -> bool | None:
        if judge is None:
            return await scoring.is_off_topic(planted)
        with suppress(Rejected):
            return not scoring.recipe.passes(
                await judge_candidate(judge, scoring.toolbox, planted, scoring.recipe.today), language
            )
        return None

    spoiled = (DEFECTS[defect](original, scoring.toolbox) for original in originals)
    verdicts = await all_finished(map(refuses, filter(None, spoiled)))
    counts = {"planted": len(verdicts) - verdicts.count(None), "refused": verdicts.count(True)}
    return AuditResult(judge=judge.name if judge else EMBEDDING, language=language, defect=defect, **counts)
