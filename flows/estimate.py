"""A dry run: walk the plan through the cache, send nothing, and count what is missing."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from toolglot.canonical import to_json
from toolglot.checks.audit import DEFECTS
from toolglot.errors import UsageError
from toolglot.models.backends import unsent
from toolglot.models.endpoint import TYPICAL_OUTPUT_TOKENS, count_tokens
from toolglot.planning.draws import Cell, Draw, next_round
from toolglot.planning.toolbox import UsableTool
from toolglot.records import NotCached, Record, Reject, Rejected
from toolglot.runs.job import Job
from toolglot.runs.planner import Planner
from toolglot.runs.preflight import check_ready, roles_of
from toolglot.runs.request import BuildRequest
from toolglot.runs.run import runs_in
from toolglot.runs.runtime import Runtime
from toolglot.runs.warnings import idle_settings, spending_warnings
from toolglot.shapes.table import SHAPES
from toolglot.sources.collection import collect_tools
from toolglot.stages import ROW_STAGES, Stage
from toolglot.storage.ledger import Spending, Usage
from toolglot.tasks.answer import answering_step
from toolglot.tasks.generate import writing_step
from toolglot.tasks.probe import outcome
from toolglot.tasks.score import scoring_step
from toolglot.tools import Tool, Verdict

_BATCH = 250
_QUERY_TOKENS = 60


class Estimate(Record):
    spending: list[Spending]
    assumed_yield: float
    hosts: list[str]
    writes: list[str]
    notes: list[str]


def estimate(request: BuildRequest) -> Estimate:
    job = request.job("dry-run", request.load_recipe())
    with closing(Runtime(job, dry_run=True)) as runtime:
        return runtime.run(_Estimator(job, runtime, request.stages).estimate())


class _Estimator:
    def __init__(self, job: Job, runtime: Runtime, stages: tuple[Stage, ...]) -> None:
        self._job, self._runtime, self._recipe, self._stages = job, runtime, job.recipe, stages
        self._usage: defaultdict[tuple[Stage, str], tuple[float, float]] = defaultdict(lambda: (0, 0))
        self._yield = self._last_yield()

    def _last_yield(self) -> float:
        for run in runs_in(self._job.workspace):
            drawn = run.stage("generate").kept + run.stage("generate").rejected
            if run.dataset == self._recipe.name and run.version and drawn:
                return run.stage("answer").kept / drawn
        return 1.0

    def _add(self, stage: Stage, role: str, tokens: float, requests: float = 1) -> None:
        if stage in self._stages:
            counted, input_tokens = self._usage[stage, role]
            self._usage[stage, role] = counted + requests, input_tokens + requests * tokens

    async def estimate(self) -> Estimate:
        runtime, recipe = self._runtime, self._recipe
        unsent.set(asked := list[tuple[str, int]]())
        tools, rejects = await collect_tools(
            recipe.sources, recipe.tools, runtime.apis.web, runtime.models.get("writer", "collect")
        )
        for role, tokens in asked:
            self._add("collect", role, tokens)
        called = [tool for tool in tools if runtime.apis.executors.may_call(tool)]
        if usable := self._usable(tools):
            planner = Planner(recipe, usable, runtime.embeddings)
            for cell, quota in planner.quotas().items():
                if planner.leaders(cell):
                    await self._walk(planner, cell, quota)
        for stage in ROW_STAGES:
            for role in roles_of(recipe, stage):
                unsent.set(asked := [])
                await runtime.models.get(role, stage).backend.prove(stage)
                self._add(stage, role, _QUERY_TOKENS, requests=len(asked))
        spending = [self._priced(*key, *usage) for key, usage in self._usage.items() if usage[0]]
        writes = [tool.operation for tool in called if tool.effect == "write"]
        return Estimate(
            spending=spending,
            notes=[
                *idle_settings(recipe, tools, rejects),
                *spending_warnings(recipe, spending),
                *self._obstacles(),
            ],
            assumed_yield=round(self._yield, 3),
            hosts=sorted({tool.server.netloc.decode() for tool in called}),
            writes=[f"{write.method} {write.url}" for write in writes if write],
        )

    def _obstacles(self) -> Iterator[str]:
        try:
            check_ready(self._recipe, self._stages, connect=False)
        except UsageError as error:
            yield f"The build would not start: {error}"

    def _usable(self, tools: list[Tool]) -> list[UsableTool]:
        """By the last probe. A tool that has had none is taken to work."""
        probes = [
            probe.updated(usable=True)
            if probe.verdict is Verdict.NOT_PROBED
            and probe.uptime is None
            and self._runtime.apis.executors.may_call(tool)
            else probe
            for tool, probe in zip(tools, self._runtime.history.latest(tools), strict=True)
        ]
        outcomes = map(partial(outcome, self._recipe), tools, probes)
        return [kept for kept in outcomes if isinstance(kept, UsableTool)]

    def _priced(self, stage: Stage, role: str, requests: float, input_tokens: float) -> Spending:
        tokens = round(input_tokens), round(requests * TYPICAL_OUTPUT_TOKENS)
        usage = Usage(math.ceil(requests), *tokens, self._recipe.roles[role].cost(*tokens))
        return Spending(stage=stage, role=role, **usage._asdict())

    async def _walk(self, planner: Planner, cell: Cell, quota: int) -> None:
        """Draw in the rounds that a build would, counting an unknown row as the last build's yield."""
        drawn, accepted = 0, 0.0
        attempts, is_serial = self._recipe.max_attempts, self._recipe.is_serial
        while more := next_round(quota, drawn, round(accepted), attempts, is_serial=is_serial):
            stop, unwritten = drawn + more, 0
            while drawn < stop:
                # After a long stretch that the cache has never seen, one draw stands for many.
                weight = min(stop - drawn, 1 + unwritten // _BATCH * 20)
                [draw] = planner.plan(cell).draws(drawn, drawn + 1)
                rows, missing_from = await self._follow(planner, draw, weight)
                if not drawn and missing_from == "generate" and cell.shape == "single":
                    self._add_scoring(
                        planner, draw, (len(DEFECTS) - 1) * min(quota, self._recipe.score.audit)
                    )
                unwritten = unwritten + 1 if missing_from == "generate" else 0
                drawn, accepted = drawn + weight, accepted + rows

    async def _follow(self, planner: Planner, draw: Draw, weight: int) -> tuple[float, str]:
        """The rows that the draw gives, and the stage from which its replies are missing."""
        unsent.set(asked := list[tuple[str, int]]())
        stage: Stage = "generate"
        parts = self._job, self._runtime, planner
        try:
            written = await writing_step(*parts, draw.language)(draw)
            stage = "score"
            candidate = await scoring_step(*parts)(written, self._runtime.overlaps.among([written]))
            if asked:
                raise NotCached
            if isinstance(candidate, Reject):
                return 0, ""
            stage = "answer"
            await answering_step(*parts)(candidate)
            return 1, ""
        except NotCached:
            pass
        except Rejected:
            return 0, ""
        for role, tokens in asked if stage != "answer" else ():
            self._add(stage, role, tokens, weight)
        if stage == "generate":
            self._add_scoring(planner, draw, weight)
        self._add_answering(planner, draw, weight)
        return weight * self._yield, stage

    def _add_scoring(self, planner: Planner, draw: Draw, weight: int) -> None:
        for judge in scoring_step(self._job, self._runtime, planner).judges:
            prompt = judge.prompts.render("score/judge", facts=[draw.tool.description])
            self._add("score", judge.name, count_tokens(to_json(prompt)) + 3 * _QUERY_TOKENS, weight)

    def _add_answering(self, planner: Planner, draw: Draw, weight: int) -> None:
        shape, toolbox = SHAPES[draw.shape], planner.toolbox
        brief = shape.brief(planner.pool(draw.language), draw)
        needed = [step.tool for step in brief.steps]
        distractors = toolbox.distractors([draw.tool.name], self._recipe.answer.distractors, draw.id)
        samples = [sample.result for tool in needed for sample in toolbox.probe(tool.name).samples[:1]]
        offered, called = ([tool.definition for tool in tools] for tools in (needed + distractors, needed))
        turns = len(brief.goals) + any(step.takes for step in brief.steps) + bool(shape.searches)
        calling = sum(goal.expects == "call" for goal in brief.goals)
        self._add("answer", "solver", count_tokens(to_json(offered)) + 2 * _QUERY_TOKENS, turns * weight)
        for judge in self._recipe.judge_roles if self._recipe.score.filter else ():
            self._add("answer", judge, 4 * _QUERY_TOKENS, weight * (len(brief.goals) - calling))
        if calling:
            self._add(
                "answer", "solver", count_tokens(to_json([called, samples])) + 3 * _QUERY_TOKENS, weight
            )
