"""The one writer of a run's record."""

import logging
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from toolglot.reports import StageReport
from toolglot.runs.run import Run
from toolglot.runs.shards import stage_report
from toolglot.snapshots.snapshot import Snapshot
from toolglot.stages import Stage
from toolglot.storage.files import write_text
from toolglot.storage.workspace import Workspace

log = logging.getLogger(__name__)


class NewSnapshot(NamedTuple):
    """What the last stage returns."""

    report: StageReport
    snapshot: Snapshot
    is_new: bool


class RunRecorder:
    """Each change makes a new `run`, so whoever holds one has a consistent view."""

    def __init__(self, run: Run) -> None:
        self.run, self._lock = run, threading.RLock()

    def update(self, **changes: object) -> None:
        with self._lock:
            self.run = self.run.model_copy(update=changes)

    def save(self) -> None:
        with self._lock:
            write_text(
                Workspace(self.run.workspace).runs / f"{self.run.id}.json", self.run.model_dump_json(indent=1)
            )

    def note(self, notes: Iterable[str]) -> None:
        self.update(notes=[*self.run.notes, *notes])

    def report(self, report: StageReport) -> None:
        self.update(stages=[report if known.name == report.name else known for known in self.run.stages])

    @contextmanager
    def stage(self, stage: Stage) -> Iterator[None]:
        """An error within is that stage's failure."""
        try:
            yield
        except Exception:
            self.report(stage_report(stage, "failed", self.run.shards))
            raise

    def add_snapshot(self, made: NewSnapshot) -> None:
        manifest, change = made.snapshot.manifest, made.snapshot.manifest.change if made.is_new else None
        self.report(made.report)
        self.update(version=manifest.version, rows=manifest.rows, unchanged=not made.is_new, change=change)

    def end(self, status: str, error: str | None = None, exit_status: int = 0) -> Run:
        self.update(status=status, error=error, exit_status=exit_status, ended=datetime.now(UTC))
        try:
            self.save()
        except OSError as failure:  # a full disk must not hide the run's own outcome
            log.warning("The run's record could not be saved: %s", failure)
        return self.run
