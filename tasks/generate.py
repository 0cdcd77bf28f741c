"""generate: have the writer compose a conversation, with the calls that it intends, for each place in the plan."""

from collections.abc import Awaitable, Callable
from functools import partial

from prefect import task
from prefect.cache_policies import NO_CACHE

from toolglot.planning.draws import Draw
from toolglot.roles.writer import write_candidate
from toolglot.rows import Candidate
from toolglot.runs.job import Job
from toolglot.runs.planner import Planner
from toolglot.runs.runtime import Runtime, runtime_for
from toolglot.runs.shards import Shard, Slice, write_shard


@task(name="generate", task_run_name="generate {slice}", cache_policy=NO_CACHE)
def generate(job: Job, probed: Shard, slice: Slice, fingerprint: str) -> Shard:
    runtime = runtime_for(job)
    planner = runtime.planner(probed)
    draws = planner.plan(slice.cell).draws(slice.start, slice.stop)
    outcomes, exchanges = runtime.each("generate", draws, writing_step(job, runtime, planner, slice.language))
    return write_shard(job, "generate", fingerprint, outcomes, Candidate, slice, exchanges)


def writing_step(
    job: Job, runtime: Runtime, planner: Planner, language: str
) -> Callable[[Draw], Awaitable[Candidate]]:
    writer = runtime.models.get(job.recipe.writer_name(language), "generate")
    return partial(
        write_candidate, writer, planner.pool(language), runtime.results(planner), today=job.recipe.today
    )
