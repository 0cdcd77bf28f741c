"""The six stages in their order, and the run's record of them."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from toolglot.checks.audit import blind_spots
from toolglot.errors import ToolglotError
from toolglot.flows.dispatch import Dispatcher
from toolglot.flows.progress import showing_progress
from toolglot.flows.rounds import Rounds
from toolglot.planning.toolbox import UsableTool
from toolglot.recipes.recipe import Recipe
from toolglot.records import Reason
from toolglot.running.doubts import ailing_tools, idle_masks, idle_settings
from toolglot.running.preflight import roles_of, settings_of
from toolglot.running.reports import StageStatus, stage_report, top_reasons
from toolglot.running.request import Request
from toolglot.running.runs import Run
from toolglot.running.session import Session, all_finished, close_session, session_for
from toolglot.running.shards import Shard
from toolglot.snapshots.provenance import caveats
from toolglot.stages import ROW_STAGES, STAGES, Stage
from toolglot.storage.tables import read_dicts
from toolglot.tasks.collect import collect
from toolglot.tasks.probe import probe
from toolglot.tasks.snapshot import guard_against_drop, snapshot
from toolglot.tools import Tool

log = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, request: Request, recipe: Recipe, run: Run) -> None:
        self.request, self.recipe, self.run = request, recipe, run

    def run_stages(self) -> None:
        self.request, self.earlier = self.request.checked(self.recipe)
        self.job = self.request.job(self.run.id, self.recipe, advance=True)
        self.run.settings = settings_of(self.job)
        self.run.notes = caveats(self.recipe)
        self.run.save()
        session = session_for(self.job)
        try:
            with showing_progress(self.run, session):
                self._run_stages(session)
        finally:
            session.stop()
            try:
                self.run.spending = session.ledger.spending()
            finally:
                close_session(self.run.id)

    def _run_stages(self, session: Session) -> None:
        stages = self.request.stages
        collected = self._collect()
        if "probe" not in stages:
            return
        probed = self._probe(collected)
        if "generate" not in stages:
            return
        quotas = self._make_rows(session, probed)
        if "snapshot" in stages:
            self.run.spending = session.ledger.spending()
            with self._stage("snapshot"):
                self.run.tasks += 1
                self.run = snapshot(self.job, self.run, quotas, self.request.accept_drop)

    @contextmanager
    def _stage(self, stage: Stage) -> Iterator[None]:
        try:
            yield
        except Exception:
            self._report(stage, "failed")
            raise

    def _report(self, stage: Stage, status: StageStatus) -> None:
        report = stage_report(stage, status, self.run.shards)
        self.run.stages[STAGES.index(stage)] = report
        if status in ("completed", "reused"):
            reasons = f" ({top_reasons(report.reasons)})" if report.reasons else ""
            log.info("%s: %s, %d kept, %d rejected%s", stage, status, report.kept, report.rejected, reasons)
            self.run.save()

    def _reuse(self, stage: Stage) -> Shard | None:
        if not (self.earlier and stage in self.request.reused):
            return None
        self.run.shards += self.earlier.shards_of(stage)
        return self.run.shards[-1]

    def _made(self, shard: Shard) -> Shard:
        self.run.shards.append(shard)
        return shard

    def _collect(self) -> Shard:
        with self._stage("collect"):
            reused = self._reuse("collect")
            self.run.tasks += not reused
            collected = reused or self._made(collect(self.job))
            if not collected.kept:
                raise ToolglotError(f"the sources gave no tool: {self._first_reject(collected)}")
            workspace = self.job.workspace
            tools = list(collected.read(workspace, Tool))
            self.run.notes += idle_settings(self.recipe, tools, collected.rejects(workspace))
        self._report("collect", "reused" if reused else "completed")
        return collected

    def _probe(self, collected: Shard) -> Shard:
        with self._stage("probe"):
            reused = self._reuse("probe")
            self.run.tasks += not reused
            fresh = self.request.fresh and self.request.stage == "probe"
            probed = reused or self._made(probe(self.job, collected, fresh))
            self._note_health(probed)
            if "generate" in self.request.stages:
                self._check_tools(probed)
        self._report("probe", "reused" if reused else "completed")
        return probed

    def _note_health(self, probed: Shard) -> None:
        workspace = self.job.workspace
        usable = [(kept.tool, kept.probe) for kept in probed.read(workspace, UsableTool)]
        self.run.notes += idle_masks(self.recipe.sources, usable)
        self.run.notes += ailing_tools(
            [probe for _, probe in usable], list(probed.rejects(workspace)), self.recipe.probe
        )

    def _check_tools(self, probed: Shard) -> None:
        if not probed.kept:
            raise ToolglotError(
                f"no tool is usable ({top_reasons(probed.reasons)}): {self._first_reject(probed)}"
            )
        if not self.request.accept_drop:
            kept = read_dicts(probed.path(self.job.workspace), ["verification"])
            guard_against_drop(
                self.job, "live_tools", sum(tool["verification"] == "executed" for tool in kept)
            )

    def _first_reject(self, shard: Shard) -> str:
        """The first reject with the commonest reason, or with one that only time will mend."""
        rejects = shard.rejects(self.job.workspace)
        first = max(
            rejects, key=lambda r: (r.reason is Reason.ON_PROBATION, shard.reasons[r.reason]), default=None
        )
        return f"{first.id}: {first.detail}" if first else "they describe no operation"

    def _make_rows(self, session: Session, probed: Shard) -> dict[tuple[str, str], int]:
        stages = [stage for stage in ROW_STAGES if stage in self.request.stages]
        dispatcher = Dispatcher(self.job, self.run, probed, forced=self.request.forced)
        rounds = Rounds(
            dispatcher, session.planner(probed), stages, self.earlier if self.request.only else None
        )
        self._prove_models(session, [stage for stage in stages if stage not in self.request.reused])
        try:
            with dispatcher:
                asyncio.run(rounds.fill())
        finally:
            for stage in stages:
                status = rounds.status(stage)
                is_reused = stage in self.request.reused and status != "failed"
                self._report(stage, "reused" if is_reused else status)
        self.run.notes += blind_spots(self.run.audit)
        return {(cell.language, cell.shape): quota for cell, quota in rounds.quotas.items()}

    def _prove_models(self, session: Session, stages: list[Stage]) -> None:
        """Find a wrong setting of any role before the bulk is paid for."""
        failures: dict[Stage, Exception] = {}

        async def prove(stage: Stage, role: str) -> None:
            try:
                await session.model(role, stage).prove()
            except Exception as error:
                failures.setdefault(stage, error)

        session.run(
            all_finished(prove(stage, role) for stage in stages for role in roles_of(self.recipe, stage))
        )
        for stage in stages:
            with self._stage(stage):
                if stage in failures:
                    raise failures[stage]
