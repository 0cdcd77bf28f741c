"""A dry run: walk the plan through the cache, send nothing, and count what is missing."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice

from toolglot.apis.mcp.commands import is_command
from toolglot.apis.mcp.servers import McpServer
from toolglot.canonical import to_json
from toolglot.checks.audit import DEFECTS, REPLY_DEFECTS
from toolglot.errors import UsageError
from toolglot.extensions import DIALOGUE_SHAPES
from toolglot.models.endpoint import TYPICAL_OUTPUT_TOKENS
from toolglot.models.trace import Exchange, start_trace
from toolglot.models.wire import count_tokens
from toolglot.planning.draws import Cell, Draw, next_round
from toolglot.planning.toolbox import UsableTool
from toolglot.probing.argument_finder import MOST_PROBING_CALLS
from toolglot.probing.argument_sets import MOST_SAMPLES
from toolglot.prompts import Prompts
from toolglot.recipes.apis import Source
from toolglot.records import NotCached, Reason, Record, Rejected
from toolglot.roles.briefing import MOST_TRIES
from toolglot.runs.job import Job
from toolglot.runs.planner import Planner
from toolglot.runs.preflight import check_ready, roles_of
from toolglot.runs.request import BuildRequest
from toolglot.runs.run import runs_in
from toolglot.runs.runtime import Runtime
from toolglot.runs.warnings import idle_settings, prompt_changes, spending_warnings
from toolglot.shapes.table import SHAPES
from toolglot.sources.collection import collect_tools
from toolglot.sources.documents import Found
from toolglot.stages import ROW_STAGES, Stage
from toolglot.storage.ledger import Spending, Usage
from toolglot.tasks.answer import answering_step
from toolglot.tasks.generate import writing_step
from toolglot.tasks.probe import outcome
from toolglot.tasks.score import scoring_step
from toolglot.tools import Tool, Verdict

_BATCH = 250
_QUERY_TOKENS = 60
_BUILT_IN = Prompts()  # stands for a recipe's own templates too, which may need facts that are not known yet


class Estimate(Record):
    spending: list[Spending]
    assumed_yield: float
    hosts: list[str]
    writes: list[str]
    commands: list[str] = []
    batch_saving: float = 0
    batch_waits: int = 0
    most_writes: int = 0  # requests that may be sent, replays included
    most_resets: int = 0
    notes: list[str]


def estimate(request: BuildRequest) -> Estimate:
    job = request.job("dry-run", request.load_recipe())
    with closing(Runtime(job, dry_run=True)) as runtime:
        return runtime.run(_Estimator(job, runtime, request.stages).estimate())


class _Estimator:
    def __init__(self, job: Job, runtime: Runtime, stages: tuple[Stage, ...]) -> None:
        self._job, self._runtime, self._recipe, self._stages = job, runtime, job.recipe, stages
        self._usage: defaultdict[tuple[Stage, str], tuple[float, float]] = defaultdict(lambda: (0, 0))
        self._writes = self._resets = 0
        self._most_turns: Counter[str] = Counter()  # of one conversation, by role
        self._commands, self._unlisted = list[str](), list[Source]()
        self._declined: Counter[Cell] = Counter()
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

    def _add_writes(self, tool: Tool, calls: int, *, replayed: int = 1, once: int) -> None:
        """With a reset, each of these calls replays some writes and is undone. Without, `once` writes are sent."""
        executors = self._runtime.apis.executors
        if executors.is_resettable(tool):
            self._writes, self._resets = self._writes + calls * replayed, self._resets + calls
        elif executors.may_call(tool):
            self._writes += once

    def _add_unsent(self, stage: Stage, asked: list[Exchange], weight: int) -> bool:
        """Whether any of these requests is not in the cache."""
        unsent = [exchange for exchange in asked if exchange.reply is None]
        for exchange in unsent:
            self._add(
                stage, exchange.role, count_tokens(to_json([exchange.messages, exchange.tools])), weight
            )
        return bool(unsent)

    async def _last_listed(self, source: Source, servers: list[McpServer]) -> Found:
        """A dry run starts nothing, so a server's tools are those of the last run."""
        self._commands += [str(server) for server in servers if server.command]
        self._commands += [source.reset] if source.reset and is_command(source.reset) else []
        runs = (run for run in runs_in(self._job.workspace) if run.dataset == self._recipe.name)
        shards = (
            shard
            for run in runs
            for shard in run.shards_of("collect")
            if shard.is_intact(self._job.workspace)
        )
        tools = [tool for shard in islice(shards, 1) for tool in shard.read(self._job.workspace, Tool)]
        if not (own := [tool for tool in tools if tool.source == source.name]):
            self._unlisted.append(source)
        return list(own)

    async def estimate(self) -> Estimate:
        runtime, recipe = self._runtime, self._recipe
        start_trace("", asked := list[Exchange]())
        tools, rejects = await collect_tools(
            recipe.sources,
            recipe.tools,
            runtime.apis.web,
            runtime.models.get("writer", "collect"),
            self._last_listed,
        )
        self._add_unsent("collect", asked, 1)
        called = [tool for tool in tools if runtime.apis.executors.may_call(tool)]
        if usable := self._usable(tools):
            planner = Planner(recipe, usable, runtime.embeddings, self._job.policy)
            for cell, quota in planner.quotas().items():
                if planner.leaders(cell):
                    await self._walk(planner, cell, quota)
        for stage in ROW_STAGES:
            for role in roles_of(recipe, stage):
                try:
                    await runtime.models.get(role, stage).backend.prove(stage)
                except NotCached:
                    self._add(stage, role, _QUERY_TOKENS)
        spending = [self._priced(*key, *usage) for key, usage in self._usage.items() if usage[0]]
        writes = [tool.operation for tool in called if tool.effect == "write"]
        for tool, probe in zip(called, runtime.history.latest(called), strict=True):
            if tool.effect == "write" and probe.verdict is Verdict.NOT_PROBED and probe.uptime is None:
                self._add_writes(tool, MOST_PROBING_CALLS, once=MOST_SAMPLES)
        return Estimate(
            commands=self._commands,
            batch_saving=round(sum(one.cost for one in spending if self._is_batched(one.stage, one.role)), 6),
            batch_waits=self._waits(spending),
            most_writes=self._writes,
            most_resets=self._resets and self._resets + 1 + (recipe.dask.workers if recipe.dask else 0),
            spending=spending,
            notes=[
                *([] if self._unlisted else idle_settings(recipe, tools, rejects)),
                *(
                    f"Source '{source.name}' is left out: a dry run starts no server. Run --until collect first."
                    for source in self._unlisted
                ),
                *spending_warnings(recipe, spending),
                *self._obstacles(),
                *filter(None, [prompt_changes(self._job)]),
            ],
            assumed_yield=round(self._yield, 3),
            hosts=sorted({tool.server.netloc.decode() for tool in called if tool.server.scheme != "mcp"}),
            writes=[
                f"{write.method} {write.url}" if write.executor == "http" else str(write)
                for write in writes
                if write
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
            probe.updated(usable=True)
            if probe.verdict is Verdict.NOT_PROBED
            and probe.uptime is None
            and self._runtime.apis.executors.may_call(tool)
            else probe
            for tool, probe in zip(tools, self._runtime.history.latest(tools), strict=True)
        ]
        outcomes = map(partial(outcome, self._recipe, self._runtime.apis.executors), tools, probes)
        return [kept for kept in outcomes if isinstance(kept, UsableTool)]

    def _is_batched(self, stage: str, role: str) -> bool:
        return stage in ROW_STAGES and self._recipe.roles[role].batch

    def _waits(self, spending: list[Spending]) -> int:
        """The batches that follow one another: those of the longest conversation, in each round."""
        batched = [entry for entry in spending if self._is_batched(entry.stage, entry.role)]
        steps = {(entry.stage, entry.role.partition(" ")[0]) for entry in batched}
        turns = sum(self._most_turns.get(role, 1) if stage == "answer" else 1 for stage, role in steps)
        return turns * (1 if self._yield >= 1 or self._recipe.max_attempts == 1 else 2)

    def _priced(self, stage: Stage, role: str, requests: float, input_tokens: float) -> Spending:
        tokens = round(input_tokens), round(requests * TYPICAL_OUTPUT_TOKENS)
        usage = Usage(
            math.ceil(requests),
            *tokens,
            self._recipe.roles[role].cost(*tokens, in_batch=self._is_batched(stage, role)),
        )
        return Spending(stage=stage, role=role, **usage._asdict())

    async def _walk(self, planner: Planner, cell: Cell, quota: int) -> None:
        """Draw in the rounds that a build would, counting an unknown row as the last build's yield."""
        drawn, accepted = 0, 0.0
        attempts, is_serial = self._recipe.max_attempts, self._recipe.is_serial
        while more := next_round(
            quota, drawn, round(accepted), attempts, declined=self._declined[cell], is_serial=is_serial
        ):
            stop, unwritten = drawn + more, 0
            while drawn < stop:
                # After a long stretch that the cache has never seen, one draw stands for many.
                weight = min(stop - drawn, 1 + unwritten // _BATCH * 20)
                [draw] = planner.plan(cell).draws(drawn, drawn + 1)
                rows, missing = await self._follow(planner, draw, weight)
                if not drawn and cell.shape == "single":
                    self._add_audit(planner, draw, min(quota, self._recipe.score.audit), missing)
                unwritten = unwritten + 1 if "generate" in missing else 0
                drawn, accepted = drawn + weight, accepted + rows

    async def _follow(self, planner: Planner, draw: Draw, weight: int) -> tuple[float, tuple[Stage, ...]]:
        """The rows that the draw gives, and the stages for which the cache lacks replies."""
        parts, missing = (self._job, self._runtime, planner), tuple[Stage, ...]()
        start_trace(draw.id, asked := list[Exchange]())
        try:
            written = await writing_step(*parts, draw.language)(draw)
        except Rejected as rejected:
            if not self._add_unsent("generate", asked, weight):
                self._declined[Cell(draw.language, draw.shape)] += rejected.reason is Reason.DECLINED
                return 0, ()
            self._add_scoring(planner, draw, weight)
            self._add_solving(planner, draw, weight)
            return weight * self._yield, ROW_STAGES
        scoring = scoring_step(*parts)
        try:
            candidate = await scoring(written, self._runtime.overlaps.among([written]))
        except NotCached:
            candidate = scoring.finished(written)  # if it passes, the solver's replies may be known
        except Rejected:
            return 0, ()
        if self._add_unsent("score", asked, weight):
            missing = ("score",)
        start_trace(draw.id, asked := [])
        try:
            await answering_step(*parts)(candidate)
        except NotCached:
            if asked[-1].reply is None and asked[-1].role in self._recipe.judge_roles:
                self._add_unsent("answer", asked, weight)
                return weight, (*missing, "answer")
            self._add_solving(planner, draw, weight)
            return weight * self._yield, (*missing, "answer")
        except Rejected:
            return 0, missing
        return weight, missing

    def _add_audit(self, planner: Planner, draw: Draw, rows: int, missing: tuple[Stage, ...]) -> None:
        if "score" in missing:
            self._add_scoring(planner, draw, (len(DEFECTS) - 1) * rows)
        if "answer" in missing:
            self._add_judging(0, len(REPLY_DEFECTS) * rows)

    def _add_judging(self, tokens: int, weight: int) -> None:
        for name in self._recipe.judge_roles if self._recipe.score.filter else ():
            prompt = _BUILT_IN.render("answer/judge_conversation", facts={})
            self._add("answer", name, count_tokens(to_json(prompt)) + tokens + 3 * _QUERY_TOKENS, weight)

    def _add_scoring(self, planner: Planner, draw: Draw, weight: int) -> None:
        prompt = _BUILT_IN.render("score/judge", facts={"calls": draw.tool.description})
        for name in self._recipe.judge_roles:
            self._add("score", name, count_tokens(to_json(prompt)) + 3 * _QUERY_TOKENS, weight)

    def _add_solving(self, planner: Planner, draw: Draw, weight: int) -> None:
        shape, toolbox = SHAPES[draw.shape], planner.toolbox
        brief = shape.brief(planner.pool(draw.language), draw)
        needed = [step.tool for step in brief.steps]
        distractors = toolbox.distractors([draw.tool.name], self._recipe.answer.distractors, draw.id)
        samples = [sample.result for tool in needed for sample in toolbox.probe(tool.name).samples[:1]]
        offered, called = ([tool.definition for tool in tools] for tools in (needed + distractors, needed))
        writes = [step.tool for step in brief.steps if step.tool.effect == "write" and step.wants != "any"]
        for tool in writes:
            # The records that are tried for the writer, the row's own calls, and two looks at the state.
            self._add_writes(
                tool, (MOST_TRIES + len(brief.steps) + 3) * weight, replayed=len(writes), once=weight
            )
        turns = len(brief.goals) + any(step.takes for step in brief.steps) + bool(shape.searches)
        if draw.shape in DIALOGUE_SHAPES:
            later = len(brief.goals) - 1 + len(writes) * self._recipe.agent.confirm_writes
            turns = 1 + later + sum(len(goal.steps) for goal in brief.goals if goal.expects != "refuse")
            self._most_turns |= Counter({self._recipe.user_name(draw.language).partition(" ")[0]: later})
            self._add("answer", self._recipe.user_name(draw.language), 8 * _QUERY_TOKENS, later * weight)
        self._most_turns |= Counter(solver=turns + (draw.shape not in DIALOGUE_SHAPES))
        self._add("answer", "solver", count_tokens(to_json(offered)) + 2 * _QUERY_TOKENS, turns * weight)
        finished = count_tokens(to_json([called, samples]))
        if brief.goals[-1].expects == "call" and draw.shape not in DIALOGUE_SHAPES:
            self._add("answer", "solver", finished + 3 * _QUERY_TOKENS, weight)
        self._add_judging(finished, weight)
