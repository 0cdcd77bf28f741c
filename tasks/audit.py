"""The audit of the judges: spoil the first sound candidates and rows in each way, and count the refusals."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from prefect import task
from prefect.cache_policies import NO_CACHE

from toolglot.checks.audit import DEFECTS, EMBEDDING, REPLY_DEFECTS, spoiled_replies
from toolglot.checks.conversations import Conversation, check_conversation
from toolglot.concurrency import all_finished
from toolglot.models.model import Model
from toolglot.records import UNUSABLE_REPLY, Rejected
from toolglot.reports import AuditResult
from toolglot.roles.judge import judge_candidate, settle
from toolglot.rows import Candidate, Row
from toolglot.runs.job import Job
from toolglot.runs.runtime import runtime_for
from toolglot.runs.shards import Shard
from toolglot.tasks.score import ScoringStep, scoring_step
from toolglot.tools import SEARCH_TOOL, sources_of


@task(name="score", task_run_name="score: audit the judges in {language}", cache_policy=NO_CACHE)
def audit_queries(job: Job, probed: Shard, language: str, generated: Shard) -> list[AuditResult]:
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
            yield scoring.checked(scoring.finished(candidate))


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
    return _result(judge.name if judge else EMBEDDING, language, defect, verdicts)


@task(name="answer", task_run_name="answer: audit the judges in {language}", cache_policy=NO_CACHE)
def audit_replies(job: Job, probed: Shard, language: str, answered: Shard) -> list[AuditResult]:
    runtime = runtime_for(job)
    toolbox = runtime.planner(probed).toolbox
    rows = list(islice(answered.read(job.workspace, Row), job.recipe.score.audit))

    async def refuses(judge: Model, row: Row) -> bool | None:
        tools = {call.name: SEARCH_TOOL if call.is_search else toolbox[call.name] for call in row.calls}
        conversation = Conversation(language, tools, row.messages)
        try:
            doubts = check_conversation(conversation, from_user=False)
        except Rejected:
            return None  # no judge would have seen it
        try:
            await settle([judge], conversation, doubts, sources_of(tools.values()))
        except Rejected as rejected:
            return None if rejected.reason in UNUSABLE_REPLY else True
        return False

    async def audit(judge: Model, defect: str) -> AuditResult:
        verdicts = await all_finished(refuses(judge, row) for row in spoiled_replies(rows, defect))
        return _result(judge.name, language, defect, verdicts)

    judges = [runtime.models.get(name, "answer") for name in job.recipe.judge_roles]
    return runtime.run(all_finished(audit(judge, defect) for judge in judges for defect in REPLY_DEFECTS))


def _result(judge: str, language: str, defect: str, refusals: list[bool | None]) -> AuditResult:
    """None stands for a row on which the judge gave no verdict."""
    planted = len(refusals) - refusals.count(None)
    return AuditResult(
        judge=judge, language=language, defect=defect, planted=planted, refused=refusals.count(True)
    )
