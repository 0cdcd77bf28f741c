"""score: apply the cheap checks, and then the judges."""

from dataclasses import dataclass
from functools import partial

from prefect import task
from prefect.cache_policies import NO_CACHE

from toolglot.checks.candidates import check_candidate, similarity
from toolglot.checks.grounding import needs_today
from toolglot.concurrency import all_finished
from toolglot.models.embeddings import Embeddings
from toolglot.models.model import Model
from toolglot.planning.toolbox import Toolbox
from toolglot.recipes.recipe import Recipe
from toolglot.records import Reason, Rejected
from toolglot.reviews.store import Reviews
from toolglot.roles.compact_prompts import prompts_for
from toolglot.roles.full_prompts import FullPrompts
from toolglot.roles.judge import judge_candidate
from toolglot.roles.system_messages import is_dated_anyway, today_message
from toolglot.rows import Candidate, Score
from toolglot.runs.job import Job
from toolglot.runs.overlaps import Overlaps
from toolglot.runs.planner import Planner
from toolglot.runs.runtime import Runtime, runtime_for
from toolglot.runs.shards import KEPT, Shard, Slice, write_shard
from toolglot.storage.parquet import read_records


@task(name="score", task_run_name="score {slice}", cache_policy=NO_CACHE)
def score(job: Job, probed: Shard, slice: Slice, fingerprint: str, generated: list[str]) -> Shard:
    """`generated` holds the folders of the cell's shards, up to this slice's."""
    runtime = runtime_for(job)
    step = partial(
        scoring_step(job, runtime, runtime.planner(probed)), overlaps=runtime.overlaps.in_last(generated)
    )
    outcomes, exchanges = runtime.each(
        "score", read_records(job.root / generated[-1] / KEPT, Candidate), step
    )
    return write_shard(job, "score", fingerprint, outcomes, Candidate, slice, exchanges)


def scoring_step(job: Job, runtime: Runtime, planner: Planner) -> "ScoringStep":
    judges = [runtime.models.get(name, "score") for name in job.recipe.judge_roles]
    return ScoringStep(job.recipe, job.reviews, planner.toolbox, judges, runtime.embeddings)


@dataclass(frozen=True)
class ScoringStep:
    recipe: Recipe
    reviews: Reviews
    toolbox: Toolbox
    judges: list[Model]
    embeddings: Embeddings

    async def __call__(self, written: Candidate, overlaps: Overlaps) -> Candidate:
        candidate = self.finished(written)
        try:
            candidate = self.checked(candidate)
            if candidate.id in overlaps:
                raise overlaps[candidate.id]
            if candidate.doubts and not self.recipe.score.filter:
                raise Rejected(Reason.UNGROUNDED, f"no judge settles this doubt: {candidate.doubts[0]}")
            if await self.is_off_topic(candidate):
                raise Rejected(Reason.OFF_TOPIC, "the query is far in meaning from its tool's description")
            scores = list(
                filter(None, await all_finished(self._score(judge, candidate) for judge in self.judges))
            )
            candidate = candidate.updated(scores=scores)
            for score in scores if self.recipe.score.filter else ():
                if not self.recipe.passes(score, candidate.language):
                    raise Rejected(Reason.LOW_SCORE, f"the {score.judge} gave {score}")
        except Rejected as rejected:
            rejected.evidence |= candidate.evidence
            raise
        return candidate

    def finished(self, written: Candidate) -> Candidate:
        """With a reviewer's correction, and with today's date if its words then need it, or by chance."""
        candidate, today = (
            written.with_query(self.reviews.corrected(written.id, written.query)),
            self.recipe.today,
        )
        is_needed = any(
            needs_today(self.toolbox[call.name], call.arguments, candidate.spoken, today)
            for call in candidate.calls
        )
        # A user's own system prompt is added to only where it must be.
        is_varied = self._prompts(candidate).is_varied and not self.recipe.agent.system_prompt
        if is_needed or (is_varied and is_dated_anyway(candidate.id)):
            lines = [candidate.system, today_message(today, candidate.id)]
            return candidate.updated(system="\n".join(filter(None, lines)))
        return candidate

    def checked(self, candidate: Candidate) -> Candidate:
        is_literal = self._prompts(candidate).is_literal
        return check_candidate(candidate, self.toolbox, self.recipe.today, literal=is_literal)

    def _prompts(self, candidate: Candidate) -> FullPrompts:
        return prompts_for(self.recipe.roles[self.recipe.writer_name(candidate.language)])

    async def is_off_topic(self, candidate: Candidate) -> bool:
        least = self.recipe.score.min_similarity
        return least is not None and await similarity(candidate, self.toolbox, self.embeddings) < least

    async def _score(self, judge: Model, candidate: Candidate) -> Score | None:
        try:
            return await judge_candidate(judge, self.toolbox, candidate, self.recipe.today)
        except Rejected:
            if self.recipe.score.filter:
                raise
            return None  # scores that decide nothing are not worth a row
