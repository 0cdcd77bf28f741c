"""probe: call each tool, and keep those that can make rows."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from toolglot.apis.executors import Executors
from toolglot.canonical import digest
from toolglot.planning.toolbox import UsableTool
from toolglot.probing.prober import probe_tools
from toolglot.probing.question_routing import route_questions
from toolglot.recipes.recipe import Recipe
from toolglot.records import Reason, Reject
from toolglot.runs.job import Job
from toolglot.runs.runtime import runtime_for
from toolglot.runs.shards import Shard, write_shard
from toolglot.shapes.table import SHAPES
from toolglot.sources.questions import read_questions
from toolglot.tools import Probe, Tool, Verdict


@task(name="probe", task_run_name="probe", cache_policy=NO_CACHE)
def probe(job: Job, collected: Shard, fresh: bool) -> Shard:
    runtime = runtime_for(job)
    tools = list(collected.read(job.workspace, Tool))
    writer, shapes = runtime.models.get("writer", "probe"), job.recipe.shapes
    uses_links = not shapes or any(shapes.get(name) for name, shape in SHAPES.items() if shape.follows_links)
    questions = job.recipe.questions
    asked = read_questions(questions.file, job.recipe.sources, job.workspace.mask_key()) if questions else []
    probing = probe_tools(
        tools,
        runtime.apis.executors,
        runtime.history,
        job.recipe.probe,
        writer,
        fresh=fresh,
        vetter=writer if uses_links and not writer.role.is_compact else None,
        on_progress=lambda: runtime.done.update(["probe"]),
    )
    probes = runtime.run(probing)
    outcomes = [
        outcome(job.recipe, runtime.apis.executors, *pair) for pair in zip(tools, probes, strict=True)
    ]
    usable = [kept.tool for kept in outcomes if isinstance(kept, UsableTool)]
    routed = runtime.run(route_questions(asked if usable else [], usable, writer, runtime.embeddings))
    outcomes = [
        kept.with_questions(routed.get(kept.tool.name, [])) if isinstance(kept, UsableTool) else kept
        for kept in outcomes
    ]
    content = digest([digest(kept.content) for kept in outcomes if isinstance(kept, UsableTool)])
    shard = write_shard(job, "probe", job.run, outcomes, UsableTool, content=content)
    return shard.updated(unserved=[question.text for question in routed.get(None, [])])


def outcome(recipe: Recipe, executors: Executors, tool: Tool, probe: Probe) -> UsableTool | Reject:
    if probe.usable:
        return UsableTool(
            tool=tool, probe=probe, verification="executed", is_resettable=executors.is_resettable(tool)
        )
    uncallable = next(source.fallback for source in recipe.sources if source.name == tool.source)
    # A drafted operation counts only once a call has confirmed it.
    is_documented = "operation" not in tool.model_written
    if uncallable and is_documented and probe.verdict in (Verdict.NEEDS_KEY, Verdict.NOT_PROBED):
        return UsableTool(tool=tool, probe=probe, verification=uncallable)
    if probe.verdict is Verdict.ALIVE:
        detail = f"its record is too short; it can qualify at {probe.qualifies_at}"
        return Reject(id=tool.name, tool=tool.name, reason=Reason.ON_PROBATION, detail=detail)
    return Reject(id=tool.name, tool=tool.name, reason=Reason(probe.verdict.value), detail=probe.evidence)
