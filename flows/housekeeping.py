"""Keeping runs in order: one at a time for a dataset, none left running for ever, and no backlog."""

from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound, PrefectHTTPStatusError
from prefect.runtime import deployment, flow_run
from prefect.states import Cancelled, Crashed

from toolglot.runs.run import Run, RunRecorder, runs_in
from toolglot.runs.webhook import notify
from toolglot.storage.workspace import Workspace

_SCHEDULED_TAG = "auto-scheduled"


def bury_killed_runs(workspace: Workspace, dataset: str) -> None:
    """The caller holds the dataset's lock, so a run that still counts as running is dead."""
    runs = (run for run in runs_in(workspace) if run.dataset == dataset)
    # One that failed before Prefect started never held the lock, and so buried no other.
    run = next((run for run in runs if run.flow_run or not run.ended), None)
    if run is None or run.status != "running":
        return
    error = f"it was killed. Resume: {run.command(run.resume_stage)}" if run.recipe else "it was killed"
    run = RunRecorder(run).end("crashed", error)
    if run.flow_run and run.flow_run != flow_run.get_id():
        mark_crashed(UUID(run.flow_run), error)
    notify(run.webhook, "crashed", run)


def mark_crashed(flow_run_id: UUID, message: str) -> None:
    # The run may belong to another Prefect server.
    with get_client(sync_client=True) as client, suppress(ObjectNotFound, PrefectHTTPStatusError):
        client.set_flow_run_state(flow_run_id, Crashed(message=message), force=True)


def name_flow_run(run: Run) -> None:
    with get_client(sync_client=True) as client:
        client.update_flow_run(UUID(run.flow_run), name=f"{run.dataset} {run.id}")


def runs_of(deployment_id: UUID, *states: str) -> list[FlowRun]:
    """The deployment's runs in these states that were due by now."""
    due = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": [deployment_id]},
            "state": {"type": {"any_": states}},
            "expected_start_time": {"before_": datetime.now(UTC)},
        }
    )
    with get_client(sync_client=True) as client:
        return client.read_flow_runs(flow_run_filter=due)


def cover_missed_runs() -> None:
    """A scheduled run does the work of all that are overdue, so those are cancelled."""
    if not (deployment_id := deployment.get_id()) or _SCHEDULED_TAG not in flow_run.get_tags():
        return
    with get_client(sync_client=True) as client:
        for missed in runs_of(UUID(deployment_id), "SCHEDULED"):
            if _SCHEDULED_TAG in missed.tags:
                client.set_flow_run_state(
                    missed.id, Cancelled(message="A catch-up run covers it."), force=True
                )
