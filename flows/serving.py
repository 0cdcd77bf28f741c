"""The nightly schedule: a deployment of the build flow, and the runner that starts it."""

import asyncio
import logging
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import httpx
from cronsim import CronSim
from filelock import Timeout
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from toolglot.errors import ToolglotError
from toolglot.flows.build import build_dataset
from toolglot.flows.housekeeping import bury_killed_runs, mark_crashed, runs_of
from toolglot.recipes.loading import load_recipe
from toolglot.recipes.recipe import Recipe
from toolglot.runs.run import runs_in
from toolglot.storage.workspace import Workspace

log = logging.getLogger(__name__)

_POLL_SECONDS = 5


def serve_recipe(path: Path, workspace: Workspace, ui: str) -> None:
    """Until the process is told to stop."""
    asyncio.run(_serve(path, workspace, ui))


async def _serve(path: Path, workspace: Workspace, ui: str) -> None:
    recipe = load_recipe(path)
    # The schedule stays on while nothing serves it, so that a missed run is there to catch up on.
    # One run at a time: the first to start cancels the others that are overdue.
    runner = Runner(
        name=f"toolglot-{recipe.name}", limit=1, pause_on_shutdown=False, query_seconds=_POLL_SECONDS
    )
    deployment = await runner.aadd_deployment(await _deployment(path, workspace, recipe))
    await asyncio.to_thread(_bury, workspace, recipe.name, deployment)
    log.info("The Prefect UI is at %s", ui)
    _announce(recipe)
    watcher = asyncio.create_task(_watch(path, workspace, recipe))
    try:
        await runner.start()
    finally:
        watcher.cancel()


async def _deployment(path: Path, workspace: Workspace, recipe: Recipe) -> RunnerDeployment:
    return await build_dataset.ato_deployment(
        name=recipe.name,
        schedules=[Cron(recipe.schedule, timezone=recipe.timezone)],
        parameters={"recipe": str(path), "workspace": str(workspace.root)},
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def _announce(recipe: Recipe) -> None:
    upcoming = next(CronSim(recipe.schedule, datetime.now(ZoneInfo(recipe.timezone))))
    log.info("The next run of %s is at %s %s", recipe.name, f"{upcoming:%F %R}", recipe.timezone)


def _bury(workspace: Workspace, dataset: str, deployment: UUID | None = None) -> None:
    """With a deployment, also end its runs that died before they had a record."""
    with ExitStack() as stack, suppress(Timeout):
        stack.enter_context(workspace.lock(dataset).acquire(timeout=0))
        bury_killed_runs(workspace, dataset)
        for stranded in runs_of(deployment, "PENDING", "RUNNING", "CANCELLING") if deployment else ():
            mark_crashed(stranded.id, "The process that served it was killed.")


async def _watch(path: Path, workspace: Workspace, recipe: Recipe) -> None:
    """Report each run's end, notice killed ones, and follow edits of the schedule."""
    reported = next((run.id for run in runs_in(workspace) if run.dataset == recipe.name and run.ended), None)
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        with suppress(ToolglotError, OSError, httpx.HTTPError):  # the next run reports a broken recipe
            await asyncio.to_thread(_bury, workspace, recipe.name)
            (workspace.root / "locks" / "serving").touch()  # for health checks
            last = next((run for run in runs_in(workspace) if run.dataset == recipe.name), None)
            if last and last.ended and last.id != reported:
                reported = last.id
                log.info("Run %s %s: %s", last.id, last.status, last.error or last.snapshot or "no snapshot")
                _announce(recipe)
            edited = load_recipe(path).updated(name=recipe.name)
            if (edited.schedule, edited.timezone) != (recipe.schedule, recipe.timezone):
                await (await _deployment(path, workspace, edited)).aapply()
                recipe = edited
                _announce(recipe)
