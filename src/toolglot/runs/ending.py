"""Recording a run that did not complete: why, and the command that goes on."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from toolglot.errors import BudgetReached, Dropped
from toolglot.runs.preflight import Unreachable
from toolglot.runs.request import BuildRequest
from toolglot.runs.run import Run, RunRecorder
from toolglot.runs.shards import stage_report
from toolglot.runs.webhook import notify
from toolglot.storage.failures import cause_of

log = logging.getLogger(__name__)

# An interrupted flow returns nothing, and Prefect passes on no exception of ours.
_watched: ContextVar[list[RunRecorder]] = ContextVar("watched")


@contextmanager
def watching_runs() -> Iterator[list[RunRecorder]]:
    """The list gains each run that this thread begins."""
    token = _watched.set(begun := list[RunRecorder]())
    try:
        yield begun
    finally:
        _watched.reset(token)


@contextmanager
def recording(run: Run) -> Iterator[RunRecorder]:
    """Ctrl-C or SIGTERM within ends the run as crashed."""
    _watched.get([]).append(recorder := RunRecorder(run))
    try:
        yield recorder
    except BaseException as error:
        if not isinstance(error, Exception) and recorder.run.status == "running":
            recorder.end("crashed", f"it was interrupted. {how_to_resume(recorder.run)}")
        raise


def how_to_resume(run: Run) -> str:
    return f"Resume: {run.command(run.resume_stage)}" if run.recipe else "Run the import again"


def record_failure(recorder: RunRecorder, request: BuildRequest, error: Exception) -> Run:
    if isinstance(error, Unreachable):
        recorder.report(stage_report(error.stage, "failed", []))
    run = recorder.end("failed", _explained(recorder.run, request, error), getattr(error, "exit_status", 1))
    notify(run.webhook, "budget" if isinstance(error, BudgetReached) else "failed", run)
    return run


def _explained(run: Run, request: BuildRequest, error: Exception) -> str:
    if (cause := cause_of(error)) is None:
        log.error("An unexpected error", exc_info=error)
        cause = f"{type(error).__name__}: {error}"
    if run.stage(stage := run.resume_stage).status != "failed":
        return cause
    command = run.command(stage)
    if run.never_began and request.stage:  # all that this rerun asked for is still to do
        options = [*run.options, *(["--fresh"] if request.fresh else [])]
        command = run.model_copy(update={"id": request.run or run.id, "options": options}).command(
            request.stage
        )
    way_on = (
        f"To accept that: {command} --accept-drop" if isinstance(error, Dropped) else f"Resume: {command}"
    )
    return f"{stage} failed: {cause.rstrip('.')}. {way_on}"
