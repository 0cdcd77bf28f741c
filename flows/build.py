"""The build flow: one run of a recipe, from its lock to its record."""

import logging
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.runtime import flow_run
from prefect.states import Failed

from toolglot.errors import ToolglotError
from toolglot.flows.artifacts import show_outcome
from toolglot.flows.housekeeping import bury_killed_runs, cover_missed_runs, name_flow_run
from toolglot.flows.pipeline import Pipeline
from toolglot.runs.ending import record_failure, recording
from toolglot.runs.request import BuildRequest
from toolglot.runs.run import Run, RunFailed, runs_in
from toolglot.runs.webhook import notify
from toolglot.stages import Stage
from toolglot.storage.workspace import Workspace


@flow(name="toolglot build", persist_result=False)
def build_dataset(
    recipe: str,
    workspace: str,
    stage: Stage | None = None,
    run: str | None = None,
    only: bool = False,
    fresh: bool = False,
    until: Stage | None = None,
    accept_drop: bool = False,
    preview: int | None = None,
) -> Any:
    """Build a dataset from its recipe, which is read afresh.

    Args:
        recipe: The recipe's path.
        workspace: The folder for the cache, runs and snapshots.
        stage: Start at this stage, on the files of an earlier run.
        run: That earlier run's id. The default is the dataset's latest.
        only: Stop after `stage`.
        fresh: Draw the replies of `stage` anew.
        until: Stop after this stage.
        accept_drop: Write the snapshot even if it has lost many rows or tools.
        preview: Make only this many rows, and no snapshot.
    """
    request = BuildRequest(**locals())
    logging.getLogger("toolglot").setLevel(logging.INFO)
    cover_missed_runs()
    try:
        record = _build(_resumed(request))
    except ToolglotError as error:
        return Failed(message=str(error), data=error)
    # A state, not an exception: the UI then shows the cause and the way to resume, and no traceback.
    return record if record.status == "completed" else Failed(message=record.error, data=RunFailed(record))


def _resumed(request: BuildRequest) -> BuildRequest:
    """Retry in the UI starts the same flow run again. Go on from where it stopped."""
    if flow_run.get_run_count() > 1:
        for attempt in runs_in(Workspace.at(request.workspace)):
            if attempt.flow_run == flow_run.get_id() and attempt.settings and attempt.status != "completed":
                resumed = {
                    "stage": request.stage if request.only else attempt.resume_stage,
                    "run": attempt.id,
                }
                return request.updated(**resumed | {"fresh": False, "is_retry": True})
    return request


def _build(request: BuildRequest) -> Run:
    workspace = Workspace.at(request.workspace)
    try:
        recipe = request.load_recipe()
    except ToolglotError as error:
        _report_broken_recipe(request, workspace, error)
        raise
    with workspace.dataset_lock(recipe.name):
        bury_killed_runs(workspace, recipe.name)
        with recording(request.new_run(recipe, flow_run.get_id())) as recorder:
            name_flow_run(recorder.run)
            try:
                Pipeline(request, recipe, recorder).run_stages()
            except Exception as error:
                run = record_failure(recorder, request, error)
            else:
                run = recorder.end("completed")
        show_outcome(run)
        return run


def _report_broken_recipe(request: BuildRequest, workspace: Workspace, error: ToolglotError) -> None:
    """A recipe that cannot be read names no webhook, so use the one that it named last."""
    path = Path(request.recipe)
    if last := next((run for run in runs_in(workspace) if run.locate_recipe() == path), None):
        run = Run(
            dataset=last.dataset, recipe=path, workspace=workspace.root, status="failed", error=str(error)
        )
        notify(last.webhook, "failed", run)
