"""The six stages in their order, and the run's record of them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from toolglot.checks.audit import blind_spots
from toolglot.concurrency import BackgroundLoop, all_finished
from toolglot.errors import ToolglotError
from toolglot.flows.dispatch import Dispatcher
from toolglot.flows.estimate import estimate
from toolglot.flows.progress import Progress, progress_of, showing_progress
from toolglot.flows.rounds import Filled, Rounds
from toolglot.planning.toolbox import UsableTool
from toolglot.recipes.recipe import Recipe
from toolglot.records import Reason
from toolglot.reports import StageStatus, top_reasons
from toolglot.runs.job import stage_settings
from toolglot.runs.preflight import roles_of
from toolglot.runs.request import BuildRequest
from toolglot.runs.run import RunRecorder
from toolglot.runs.runtime import close_runtime, runtime_for
from toolglot.runs.shards import Shard, stage_report
from toolglot.runs.warnings import (
    ailing_tools,
    idle_masks,
    idle_settings,
    inner_addresses,
    model_warnings,
    prompt_changes,
    refusals,
    snapshot_warnings,
)
from toolglot.runs.webhook import notify
from toolglot.stages import ROW_STAGES, Stage
from toolglot.storage.ledger import total
from toolglot.storage.parquet import read_dicts
from toolglot.tasks.collect import collect
from toolglot.tasks.probe import probe
from toolglot.tasks.snapshot import guard_against_drop, snapshot
from toolglot.tools import Tool

log = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, request: BuildRequest, recipe: Recipe, recorder: RunRecorder) -> None:
        self.request, self.earlier = request.checked(recipe)
        self.recipe, self.recorder = recipe, recorder
        self.job = self.request.job(recorder.run.id, recipe, advance=True)
        self.dispatcher: Dispatcher | None = None
        self.shards: list[Shard] = []  # of collect and probe; the dispatcher has the others
        self.tasks = 0

    def run_stages(self) -> None:
        self.recorder.update(settings=stage_settings(self.job), prompt_hashes=self.job.prompt_hashes)
        self.recorder.note(model_warnings(self.recipe))
        self.recorder.save()
        self._announce_new_prompts()
        self.runtime = runtime_for(self.job)
        try:
            with showing_progress(self._progress, self._checkpoint):
                self._run_stages()
        finally:
            try:
                self.runtime.models.stop()
                self._catch_up()
            finally:
                close_runtime(self.job.run)

    def _announce_new_prompts(self) -> None:
        """New prompts cost a rebuild, which must be no surprise."""
        if "generate" not in self.request.stages or not (notice := prompt_changes(self.job)):
            return
        try:
            usage = total(estimate(self.request).spending)
        except ToolglotError as error:  # the stage that meets it will say so
            notice, cost = f"{notice} The cost could not be estimated: {error}", None
        else:
            cost = {"requests": usage.requests, "tokens": usage.tokens, "cost": round(usage.cost, 6)}
            notice += f" This build will send about {usage.requests} requests of {usage.tokens} tokens"
            notice += (
                f", at a cost of about {usage.cost:.4g}." if usage.cost else "; the recipe has no prices."
            )
        log.warning(notice)
        notify(self.recipe.webhook, "prompts_changed", self.recorder.run, notice, estimate=cost)

    def _run_stages(self) -> None:
        stages, recorder = self.request.stages, self.recorder
        collected = self._collect()
        if "probe" not in stages:
            return
        probed = self._probe(collected)
        if "generate" not in stages:
            return
        filled = self._make_rows(probed)
        recorder.update(shortfalls=filled.shortfalls, audit=filled.audit)
        recorder.note([*filled.notes, *blind_spots(filled.audit), *self.runtime.models.warnings()])
        recorder.note(refusals(self._all_shards(), self.job.workspace))
        if "snapshot" in stages:
            with recorder.stage("snapshot"):
                self.tasks += 1
                made = snapshot(self.job, recorder.run, filled.quotas, self.request.accept_drop)
            recorder.add_snapshot(made)
            recorder.note(snapshot_warnings(self.recipe, made.snapshot))

    def _all_shards(self) -> list[Shard]:
        return self.shards + (self.dispatcher.shards if self.dispatcher else [])

    def _catch_up(self) -> None:
        self.recorder.update(
            shards=self._all_shards(), tasks=self.tasks + (self.dispatcher.tasks if self.dispatcher else 0)
        )
        self.recorder.update(spending=self.runtime.ledger.spending())

    def _checkpoint(self) -> None:
        self._catch_up()
        self.recorder.save()

    def _progress(self) -> Progress:
        return progress_of(self.recipe, self.recorder.run, self._all_shards(), self.runtime.done)

    def _report(self, stage: Stage, status: StageStatus) -> None:
        self.recorder.report(report := stage_report(stage, status, self._all_shards()))
        if status in ("completed", "reused"):
            reasons = f" ({top_reasons(report.reasons)})" if report.reasons else ""
            log.info("%s: %s, %d kept, %d rejected%s", stage, status, report.kept, report.rejected, reasons)

    @contextmanager
    def _whole_stage(self, stage: Stage, make: Callable[[], Shard]) -> Iterator[Shard]:
        """A stage of one shard, made or reused, which counts as done once it has been looked over."""
        reused = self.earlier.shards_of(stage) if self.earlier and stage in self.request.reused else []
        with self.recorder.stage(stage):
            self.tasks += not reused
            self.shards += reused or [make()]
            self._catch_up()
            yield self.shards[-1]
        self._report(stage, "reused" if reused else "completed")
        self._checkpoint()

    def _collect(self) -> Shard:
        workspace = self.job.workspace
        with self._whole_stage("collect", lambda: collect(self.job)) as collected:
            if not collected.kept:
                raise ToolglotError(f"the sources gave no tool: {self._first_reject(collected)}")
            tools = list(collected.read(workspace, Tool))
            self.recorder.note(idle_settings(self.recipe, tools, collected.rejects(workspace)))
        return collected

    def _probe(self, collected: Shard) -> Shard:
        workspace, fresh = self.job.workspace, self.request.fresh and self.request.stage == "probe"
        with self._whole_stage("probe", lambda: probe(self.job, collected, fresh)) as probed:
            usable = [(kept.tool, kept.probe) for kept in probed.read(workspace, UsableTool)]
            probes, rejects = [probe for _, probe in usable], list(probed.rejects(workspace))
            self.recorder.note(idle_masks(self.recipe.sources, usable))
            self.recorder.note(inner_addresses(self.recipe.sources, usable))
            self.recorder.note(ailing_tools(probes, rejects, self.recipe.probe))
            if probed.unserved:
                self.recorder.note(
                    [f"No tool serves {len(probed.unserved)} of the questions. The report lists them."]
                )
            if "generate" in self.request.stages:
                self._check_tools(probed)
        return probed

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

    def _make_rows(self, probed: Shard) -> Filled:
        stages = [stage for stage in ROW_STAGES if stage in self.request.stages]
        self.dispatcher = Dispatcher(self.job, probed, forced=self.request.forced)
        given = self.earlier if self.request.only else None
        rounds = Rounds(self.dispatcher, self.runtime.planner(probed), stages, given)
        self._prove_models([stage for stage in stages if stage not in self.request.reused])
        try:
            with self.dispatcher, BackgroundLoop() as loop:
                return loop.run(rounds.fill())
        finally:
            for stage in stages:
                status = rounds.status(stage)
                is_reused = stage in self.request.reused and status != "failed"
                self._report(stage, "reused" if is_reused else status)
            self._checkpoint()  # last, since on a full disk it fails too

    def _prove_models(self, stages: list[Stage]) -> None:
        """Find a wrong setting of any role before the bulk is paid for."""
        models = [
            (stage, self.runtime.models.get(role, stage))
            for stage in stages
            for role in roles_of(self.recipe, stage)
        ]
        with suppress(Exception):  # each proof keeps its outcome, to be raised in its stage's name
            self.runtime.run(all_finished(model.backend.prove(stage) for stage, model in models))
        for stage, model in models:
            with self.recorder.stage(stage):
                self.runtime.run(model.backend.prove(stage))
