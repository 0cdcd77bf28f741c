"""Running flows from this process. Mistakes are found first, since Prefect takes a while to start."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from toolglot.errors import ToolglotError
from toolglot.flows.engine import SERVE_LOCK, configure_prefect, prefect_engine, wait_for_task_runs
from toolglot.recipes.loading import load_recipe
from toolglot.runs.ending import record_failure, recording
from toolglot.runs.preflight import Unreachable, check_ready
from toolglot.runs.request import BuildRequest
from toolglot.runs.run import Run, RunFailed
from toolglot.stages import STAGES
from toolglot.storage.workspace import Workspace

if TYPE_CHECKING:
    from toolglot.flows.estimate import Estimate
    from toolglot.importers.importing import Import


def launch(request: BuildRequest) -> Run:
    """Raises RunFailed, or another ToolglotError where the run could not begin."""
    recipe = request.load_recipe()
    try:
        request.checked(recipe)
    except Unreachable as error:  # no mistake but a failed run, which `rerun` must find
        with recording(request.new_run(recipe)) as recorder:
            raise RunFailed(record_failure(recorder, request, error)) from None
    with prefect_engine(Workspace.at(request.workspace)):
        from toolglot.flows.build import build_dataset

        return _run_flow(build_dataset, **request.model_dump(exclude={"is_retry", "from_start"}))


def launch_import(asked: "Import", workspace: Workspace) -> Run:
    asked.start(workspace)
    with prefect_engine(workspace):
        from toolglot.flows.importing import import_dataset

        return _run_flow(import_dataset, asked=asked, workspace=str(workspace.root))


def _run_flow(flow: Callable[..., Run], **parameters: object) -> Run:
    try:
        run = flow(**parameters)
    except RunFailed as failure:
        wait_for_task_runs(str(failure.run.flow_run), failure.run.tasks)
        raise
    wait_for_task_runs(str(run.flow_run), run.tasks)
    return run


def launch_schedule(path: Path, workspace: Workspace, port: int) -> None:
    """Serve the UI and the recipe's schedule. A second recipe in one workspace joins the first's server."""
    recipe = load_recipe(path)
    # An endpoint that is down now may be up by night.
    check_ready(recipe, STAGES, connect=False)
    with ExitStack() as stack:
        if not _hold(stack, workspace.lock(f"{SERVE_LOCK}-{recipe.name}")):
            raise ToolglotError(f"{recipe.name} is being served from this workspace already")
        is_first = _hold(stack, workspace.lock(SERVE_LOCK))
        address = stack.enter_context(prefect_engine(workspace, ui_port=port if is_first else None))
        from toolglot.flows.serving import serve_recipe

        serve_recipe(
            path, workspace, os.environ.get("PREFECT_UI_URL") or address.rstrip("/").removesuffix("/api")
        )


def _hold(stack: ExitStack, lock: FileLock) -> bool:
    with suppress(Timeout):
        return bool(stack.enter_context(lock.acquire(timeout=1)))
    return False


def launch_dry_run(request: BuildRequest) -> "Estimate":
    configure_prefect(Workspace.at(request.workspace))
    request.load_recipe()
    from toolglot.flows.estimate import estimate

    return estimate(request)
