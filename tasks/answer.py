"""answer: have the solver make the calls blind, run them, and word the reply."""

from collections.abc import Awaitable, Callable
from functools import partial

from prefect import task
from prefect.cache_policies import NO_CACHE

from toolglot.records import Reason, Rejected
from toolglot.roles.solver import solve
from toolglot.roles.solving import Solver
from toolglot.rows import Candidate, Row
from toolglot.runs.job import Job
from toolglot.runs.planner import Planner
from toolglot.runs.runtime import Runtime, runtime_for
from toolglot.runs.shards import Shard, Slice, write_shard


@task(name="answer", task_run_name="answer {slice}", cache_policy=NO_CACHE)
def answer(job: Job, probed: Shard, slice: Slice, fingerprint: str, scored: Shard) -> Shard:
    runtime = runtime_for(job)
    step = answering_step(job, runtime, runtime.planner(probed))
    outcomes, exchanges = runtime.each("answer", scored.read(job.workspace, Candidate), step)
    return write_shard(job, "answer", fingerprint, outcomes, Row, slice, exchanges)


def answering_step(job: Job, runtime: Runtime, planner: Planner) -> Callable[[Candidate], Awaitable[Row]]:
    recipe, model = job.recipe, partial(runtime.models.get, stage="answer")
    judges = list(map(model, recipe.judge_roles)) if recipe.score.filter else []
    solver = Solver(
        model("solver"),
        lambda language: model(recipe.user_name(language)),
        judges,
        planner.toolbox,
        planner.pool,
        planner.search,
        runtime.results(planner),
        recipe.answer,
        recipe.agent,
    )

    async def step(candidate: Candidate) -> Row:
        row = await solve(solver, candidate)
        if refusal := job.reviews.refusal(row.id, row.messages):
            raise Rejected(
                Reason.REVIEWED,
                refusal.note or "a reviewer rejected it",
                tools=row.tools,
                messages=row.messages,
            )
        return row

    return step
