"""A dry run: walk the plan through the cache, send nothing, and count what is missing."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextvars import ContextVar
from functools import partial

from toolglot.calling.caller import base_of
from toolglot.calling.recorder import Recorder
from toolglot.canonical import Json, JsonObject, to_json
from toolglot.checks.audit import DEFECTS
from toolglot.checks.duplicates import DuplicateIndex
from toolglot.checks.overlaps import benchmark_index, find_overlaps
from toolglot.errors import UsageError
from toolglot.models.endpoint import TYPICAL_OUTPUT_TOKENS, count_tokens
from toolglot.models.model import Model, Question
from toolglot.planning.plan import Cell, Draw, next_round
from toolglot.planning.quotas import Planner
from toolglot.planning.toolbox import UsableTool
from toolglot.probing.records import Probe
from toolglot.records import Reason, Record, Reject, Rejected
from toolglot.rows import Candidate
from toolglot.running.doubts import idle_settings, spending_doubts
from toolglot.running.preflight import check_ready, roles_of
from toolglot.running.request import Request
from toolglot.running.runs import runs_in
from toolglot.running.session import Session
from toolglot.shapes.table import SHAPES
from toolglot.sources.collection import collect_tools
from toolglot.stages import ROW_STAGES, Stage
from toolglot.storage.ledger import Spending, Usage
from toolglot.tasks.answer import solve
from toolglot.tasks.generate import write
from toolglot.tasks.probe import outcome
from toolglot.tasks.score import assess
from toolglot.tools import Tool, Verdict

_BATCH = 250
_QUERY_TOKENS = 60


class Estimate(Record):
    spending: list[Spending]
    assumed_yield: float
    hosts: list[str]
    writes: list[str]  # the operations other than GET
    notes: list[str]


class _Unpaid(Rejected):
    def __init__(self) -> None:
        super().__init__(Reason.NOT_PROBED, "it is not in the cache")


_Asked = list[tuple[str, int]]  # each missing request's role and tokens
_asked: ContextVar[_Asked] = ContextVar("asked")


class _RememberingModel(Model):
    async def _buy(self, body: JsonObject, question: Question) -> JsonObject:
        _asked.get().append((self.name, count_tokens(to_json(body))))
        raise _Unpaid


class _RememberingRecorder(Recorder):
    async def result(self, tool: Tool, probe: Probe, arguments: JsonObject) -> Json:
        if (result := self.recorded(tool, probe, arguments)) is None:
            raise _Unpaid
        return result


def estimate(request: Request) -> Estimate:
    session = Session(request.job("dry-run", request.load_recipe()), _RememberingModel)
    try:
        session.recorder = _RememberingRecorder(session.caller, session.cache, session.job.epochs["answer"])
        return session.run(_Estimator(session, request.stages).estimate())
    finally:
        session.close()


class _Estimator:
    def __init__(self, session: Session, stages: tuple[Stage, ...]) -> None:
        self._session, self._recipe, self._stages = session, session.recipe, stages
        self._usage: defaultdict[tuple[Stage, str], tuple[float, float]] = defaultdict(lambda: (0, 0))
        self._benchmarks = benchmark_index(self._recipe.score.keep_away_from, session.workspace)
        self._yield = self._last_yield()

    def _last_yield(self) -> float:
        for run in runs_in(self._session.workspace):
            drawn = run.stage("generate").kept + run.stage("generate").rejected
            if run.dataset == self._recipe.name and run.version and drawn:
                return run.stage("answer").kept / drawn
        return 1.0

    def _add(self, stage: Stage, role: str, tokens: float, requests: float = 1) -> None:
        if stage in self._stages:
            counted, input_tokens = self._usage[stage, role]
            self._usage[stage, role] = counted + requests, input_tokens + requests * tokens

    async def estimate(self) -> Estimate:
        session, recipe = self._session, self._recipe
        _asked.set(asked := _Asked())
        tools, rejects = await collect_tools(
            recipe.sources, recipe.tools, session.web, session.model("writer", "collect")
        )
        for role, tokens in asked:
            self._add("collect", role, tokens)
        called = [tool for tool in tools if session.caller.may_call(tool)]
        if usable := self._usable(tools):
            planner = session.plan_with(usable)
            for cell, quota in planner.quotas().items():
                if planner.leaders(cell):
                    await self._walk(planner, cell, quota)
        for stage in ROW_STAGES:
            for role in roles_of(recipe, stage):
                self._add(stage, role, _QUERY_TOKENS, requests=not session.model(role, stage).is_proven)
        spending = [self._priced(*key, *usage) for key, usage in self._usage.items() if usage[0]]
        return Estimate(
            spending=spending,
            notes=[
                *idle_settings(recipe, tools, rejects),
                *spending_doubts(recipe, spending),
                *self._obstacles(),
            ],
            assumed_yield=round(self._yield, 3),
            hosts=sorted({base_of(tool).netloc.decode() for tool in called}),
            writes=[
                f"{operation.method} {operation.url}"
                for tool in called
                if (operation := tool.operation) and operation.method != "GET"
            ],
        )

    def _obstacles(self) -> Iterator[str]:
        try:
            check_ready(self._recipe, self._stages, connect=False)
        except UsageError as error:
            yield f"The build would not start: {error}"

    def _usable(self, tools: list[Tool]) -> list[UsableTool]:
        """By the last probe. A tool that has had none is taken to work."""
        probes = [
            probe.model_copy(update={"usable": True})
            if probe.verdict is Verdict.NOT_PROBED
            and probe.uptime is None
            and self._session.caller.may_call(tool)
            else probe
            for tool, probe in zip(tools, self._session.history.latest(tools), strict=True)
        ]
        outcomes = map(partial(outcome, self._recipe), tools, probes)
        return [kept for kept in outcomes if isinstance(kept, UsableTool)]

    def _priced(self, stage: Stage, role: str, requests: float, input_tokens: float) -> Spending:
        tokens = round(input_tokens), round(requests * TYPICAL_OUTPUT_TOKENS)
        usage = Usage(math.ceil(requests), *tokens, self._recipe.roles[role].cost(*tokens))
        return Spending(stage=stage, role=role, **usage._asdict())

    async def _walk(self, planner: Planner, cell: Cell, quota: int) -> None:
        """Draw in the rounds that a build would, counting an unknown row as the last build's yield."""
        drawn, accepted, seen = 0, 0.0, DuplicateIndex()
        attempts, is_serial = self._recipe.max_attempts, self._recipe.is_serial
        while more := next_round(quota, drawn, round(accepted), attempts, is_serial=is_serial):
            stop, unwritten = drawn + more, 0
            while drawn < stop:
                # After a long stretch that the cache has never seen, one draw stands for many.
                weight = min(stop - drawn, 1 + unwritten // _BATCH * 20)
                [draw] = planner.plan(cell).draws(drawn, drawn + 1)
                rows, missing_from = await self._follow(planner, draw, seen, weight)
                if not drawn and missing_from == "generate" and cell.shape == "single":
                    self._add_scoring(
                        planner, draw, (len(DEFECTS) - 1) * min(quota, self._recipe.score.audit)
                    )
                unwritten = unwritten + 1 if missing_from == "generate" else 0
                drawn, accepted = drawn + weight, accepted + rows

    async def _follow(
        self, planner: Planner, draw: Draw, seen: DuplicateIndex, weight: int
    ) -> tuple[float, str]:
        """The rows that the draw gives, and the stage from which its replies are missing."""
        _asked.set(asked := _Asked())
        stage: Stage = "generate"
        try:
            candidate: Candidate | Reject = await write(self._session, planner, draw)
            assert isinstance(candidate, Candidate)
            stage, overlaps = "score", find_overlaps([candidate], seen, self._benchmarks)
            candidate = await assess(self._session, planner, overlaps, candidate)
            if asked:
                raise _Unpaid
            if isinstance(candidate, Reject):
                return 0, ""
            stage = "answer"
            await solve(self._session, planner, candidate)
            return 1, ""
        except _Unpaid:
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
        for judge in self._session.judges("score"):
            prompt = judge.prompts.render("score/judge", facts=[draw.tool.description])
            self._add("score", judge.name, count_tokens(to_json(prompt)) + 3 * _QUERY_TOKENS, weight)

    def _add_answering(self, planner: Planner, draw: Draw, weight: int) -> None:
        shape, toolbox = SHAPES[draw.shape], planner.toolbox
        brief = shape.brief(planner.pool(draw.language), draw)
        needed = [step.tool for step in brief.steps]
        distractors = toolbox.distractors([draw.tool.name], self._recipe.answer.distractors, draw.id)
        samples = [sample.result for tool in needed for sample in toolbox.probe(tool.name).samples[:1]]
        offered, called = ([tool.definition for tool in tools] for tools in (needed + distractors, needed))
        turns = 1 + any(step.takes for step in brief.steps) + bool(brief.withheld) + bool(shape.searches)
        self._add("answer", "solver", count_tokens(to_json(offered)) + 2 * _QUERY_TOKENS, turns * weight)
        for judge in self._recipe.judge_roles if self._recipe.score.filter else ():
            self._add("answer", judge, 4 * _QUERY_TOKENS, weight * bool(shape.hides_tool or brief.withheld))
        if not shape.hides_tool:
            self._add(
                "answer", "solver", count_tokens(to_json([called, samples])) + 3 * _QUERY_TOKENS, weight
            )
