"""The import flow: one conversion, from its lock to its record."""

from typing import Any

from prefect import flow, task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run
from prefect.states import Failed

from toolglot.flows.artifacts import show_outcome
from toolglot.flows.housekeeping import bury_killed_runs, name_flow_run
from toolglot.importers.importing import Import, run_import
from toolglot.runs.ending import recording
from toolglot.runs.run import Run, RunFailed
from toolglot.storage.failures import cause_of
from toolglot.storage.workspace import Workspace

convert = task(name="convert", task_run_name="convert", cache_policy=NO_CACHE)(run_import)


@flow(name="toolglot import", persist_result=False)
def import_dataset(asked: Import, workspace: str) -> Any:
    """Convert another dataset into a snapshot.

    Args:
        asked: The format, the files and the dataset's name.
        workspace: The folder for the cache, runs and snapshots.
    """
    place = Workspace.at(workspace)
    with place.dataset_lock(asked.dataset):
        bury_killed_runs(place, asked.dataset)
        run = Run(
            dataset=asked.dataset, recipe=None, workspace=place.root, flow_run=flow_run.get_id(), tasks=1
        )
        with recording(run) as recorder:
            recorder.save()
            name_flow_run(run)
            try:
                convert(asked, recorder)
                run = recorder.end("completed")
            except Exception as error:
                if (cause := cause_of(error)) is None:
                    raise
                run = recorder.end("failed", cause, getattr(error, "exit_status", 1))
    show_outcome(run)
    return Failed(message=run.error, data=RunFailed(run)) if run.error else run
