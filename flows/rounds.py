"""Filling each cell of the plan: generate, score and answer, shard by shard, in rounds until it is full.

No stage waits for another to finish. A shard moves on as soon as it can, so all endpoints work at once.
"""

import asyncio
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from prefect import Task

from toolglot.checks.audit import REPLY_DEFECTS
from toolglot.concurrency import all_finished
from toolglot.errors import Stopped, ToolglotError
from toolglot.flows.dispatch import ROWS_PER_SHARD, Dispatcher
from toolglot.planning.draws import Cell, next_round
from toolglot.records import Reason
from toolglot.reports import AuditResult, Shortfall, StageStatus, top_reasons
from toolglot.runs.planner import Planner
from toolglot.runs.run import Run
from toolglot.runs.shards import Shard, Slice, count
from toolglot.shapes.table import SHAPES
from toolglot.snapshots.snapshot import load_snapshot
from toolglot.stages import Stage
from toolglot.tasks.answer import answer
from toolglot.tasks.audit import audit_queries, audit_replies
from toolglot.tasks.generate import generate
from toolglot.tasks.score import score

# A stage that has kept nothing of this many rows, in every language, will not do better on the rest.
_FAIR_SAMPLE = 200


@dataclass
class _Progress:
    drawn: int = 0
    accepted: int = 0
    shards: list[Shard] = field(default_factory=list)
    generated: list[Shard] = field(default_factory=list)  # in plan order
    # Both locks are fair, so a cell's shards pass them in plan order.
    entering: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(4))
    ordering: asyncio.Lock = field(default_factory=asyncio.Lock)


class Filled(NamedTuple):
    quotas: dict[Cell, int]
    shortfalls: list[Shortfall]
    audit: list[AuditResult]
    notes: list[str]


class Rounds:
    def __init__(
        self, dispatcher: Dispatcher, planner: Planner, stages: list[Stage], given: Run | None
    ) -> None:
        """With `given`, only the last stage runs, on that run's shards, and nothing is topped up."""
        self._dispatcher, self._planner, self._stages, self._given = dispatcher, planner, stages, given
        self._job, self._audited = dispatcher.job, list[AuditResult]()
        self._quotas = planner.quotas()
        self._benchmarks = [
            load_snapshot(name, self._job.root).manifest.digest
            for name in self._job.recipe.score.keep_away_from
        ]
        # Each language's first cell, `single` as a rule, which is the fairest test of a stage or a judge.
        self._plainest = {cell.language: cell for cell in reversed(self._quotas) if planner.leaders(cell)}
        self._cells: dict[Cell, _Progress] = {}
        self._owed: Counter[Stage] = Counter()

    def status(self, stage: Stage) -> StageStatus:
        failure = self._dispatcher.failure
        if failure and failure[0] == stage:
            return "failed"
        if not self._cells or self._owed[stage] or (failure and not self._dispatcher.shards_of(stage)):
            return "not_run"
        return "completed" if stage in self._dispatcher.worked else "reused"

    async def fill(self) -> Filled:
        notes, is_answered = [], "answer" in self._stages
        try:
            await all_finished(map(self._fill, self._quotas))
            if is_answered and not self._job.recipe.shapes:
                notes = await all_finished(map(self._make_up_with_singles, self._job.recipe.languages))
        except Exception as error:
            raise (self._dispatcher.failure or (None, error))[1] from None
        shortfalls = [self._shortfall(cell) for cell in self._quotas if is_answered and self._lack(cell)]
        audited = sorted(
            self._audited, key=lambda result: (result.judge, result.language, result.defect in REPLY_DEFECTS)
        )
        return Filled(self._quotas, shortfalls, audited, list(chain(*notes)))

    def _lack(self, cell: Cell) -> int:
        return max(0, self._quotas[cell] - self._cells[cell].accepted)

    async def _make_up_with_singles(self, language: str) -> list[str]:
        """The default mix promises rows, not shapes. Returns notes on what was made up for."""
        single = Cell(language, "single")
        short = [
            cell for cell in self._quotas if cell.language == language and cell != single and self._lack(cell)
        ]
        if not short:
            return []
        notes = [f"{self._shortfall(cell)}. Single rows take their place." for cell in short]
        for cell in short:
            self._quotas[single] = self._quotas.get(single, 0) + self._lack(cell)
            self._quotas[cell] = self._cells[cell].accepted
        await self._fill(single)
        return [] if self._lack(single) else notes

    async def _fill(self, cell: Cell) -> None:
        progress = self._cells.setdefault(cell, _Progress())
        while slices := self._next_slices(cell, progress):
            self._owed.update(dict.fromkeys(self._stages, len(slices)))
            await all_finished(self._carry(slice, progress) for slice in slices)

    def _next_slices(self, cell: Cell, progress: _Progress) -> list[Slice]:
        may_top_up = "answer" in self._stages and not self._given
        if (progress.drawn and not may_top_up) or not self._planner.leaders(cell):
            return []
        if self._given:
            drawn = (shard.slice for shard in self._given.shards_of("generate"))
            slices = [slice for slice in drawn if slice and slice.cell == cell]
            progress.drawn = max((slice.stop for slice in slices), default=0)
            return sorted(slices, key=lambda slice: slice.start)
        first = progress.drawn
        recipe, quota = self._job.recipe, self._quotas[cell]
        declined = count(progress.generated).reasons.get(Reason.DECLINED, 0)
        progress.drawn += next_round(
            quota,
            first,
            progress.accepted,
            recipe.max_attempts,
            declined=declined,
            is_serial=recipe.is_serial,
        )
        return [
            Slice(**cell._asdict(), start=start, stop=min(start + ROWS_PER_SHARD, progress.drawn))
            for start in range(first, progress.drawn, ROWS_PER_SHARD)
        ]

    async def _carry(self, slice: Slice, progress: _Progress) -> None:
        """Take one slice through the stages."""
        generating = asyncio.ensure_future(self._generate(slice, progress))
        async with progress.ordering:
            generated = self._finished(await generating, progress)
            progress.generated.append(generated)
            # A duplicate is nearly an earlier candidate of its cell, so all those are inputs too.
            inputs = [self._benchmarks, [shard.content for shard in progress.generated]]
            folders = [shard.folder for shard in progress.generated]
        if "score" not in self._stages:
            return
        scoring = self._dispatcher.shard("score", score, slice, inputs, generated=folders)
        scored = self._finished(await scoring, progress)
        await all_finished(
            [
                self._answer(slice, scored, progress),
                self._audit("score", audit_queries, slice, generated=generated),
            ]
        )

    async def _generate(self, slice: Slice, progress: _Progress) -> Shard:
        # So that a large cell does not keep the other languages waiting. A batch has room for all.
        async with nullcontext() if self._job.recipe.is_batched else progress.entering:
            return await self._dispatcher.shard("generate", generate, slice, None)

    async def _answer(self, slice: Slice, scored: Shard, progress: _Progress) -> None:
        if "answer" in self._stages:
            answered = await self._dispatcher.shard("answer", answer, slice, scored.content, scored=scored)
            progress.accepted += self._finished(answered, progress).kept
            if self._job.recipe.score.filter:
                await self._audit("answer", audit_replies, slice, answered=answered)

    async def _audit(
        self, stage: Stage, audit: Task[..., list[AuditResult]], slice: Slice, **shard: Shard
    ) -> None:
        is_first = not slice.start and self._plainest.get(slice.language) == slice.cell
        if self._job.recipe.score.audit and is_first:
            self._audited.extend(
                await self._dispatcher.submit(stage, audit, 1, language=slice.language, **shard)
            )

    def _finished(self, shard: Shard, progress: _Progress) -> Shard:
        progress.shards.append(shard)
        self._owed[shard.stage] -= 1
        if not shard.kept:
            self._stop_if_hopeless(shard.stage)
        return shard

    def _stop_if_hopeless(self, stage: Stage) -> None:
        shards = self._dispatcher.shards_of(stage)
        seen, tried = count(shards), {s.slice.cell for s in shards if s.slice and s.rejected}
        if not seen.kept and seen.rejected >= _FAIR_SAMPLE and tried >= set(self._plainest.values()):
            example = next(reject for shard in shards for reject in shard.rejects(self._job.workspace))
            cause = f"it kept 0 of {seen.rejected} rows ({top_reasons(seen.reasons)})"
            self._dispatcher.fail(stage, ToolglotError(f"{cause}, such as: {example.detail}"))
            raise Stopped

    def _shortfall(self, cell: Cell) -> Shortfall:
        progress = self._cells[cell]
        cause = f"{progress.drawn} were drawn, and rejected as {top_reasons(count(progress.shards).reasons)}"
        if not self._planner.leaders(cell):
            cause = f"this shape needs {SHAPES[cell.shape].needs}"
        return Shortfall(**cell._asdict(), wanted=self._quotas[cell], made=progress.accepted, cause=cause)
