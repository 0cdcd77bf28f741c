"""collect: read the sources into tools."""

from functools import partial

from prefect import task
from prefect.cache_policies import NO_CACHE

from toolglot.runs.job import Job
from toolglot.runs.runtime import runtime_for
from toolglot.runs.shards import Shard, write_shard
from toolglot.sources.collection import collect_tools
from toolglot.sources.mcp_servers import live_tools
from toolglot.tools import Tool


@task(name="collect", task_run_name="collect", cache_policy=NO_CACHE)
def collect(job: Job) -> Shard:
    runtime, recipe = runtime_for(job), job.recipe
    writer = runtime.models.get("writer", "collect")
    live = partial(live_tools, executor=runtime.apis.mcp)
    tools, rejects = runtime.run(collect_tools(recipe.sources, recipe.tools, runtime.apis.web, writer, live))
    return write_shard(job, "collect", job.run, [*tools, *rejects], Tool)
