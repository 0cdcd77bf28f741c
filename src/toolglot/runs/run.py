"""A run's record, and its one writer: what it was asked, how far it got, and which files it made."""

import logging
import os
import secrets
import shlex
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from toolglot.canonical import JsonObject
from toolglot.errors import Damaged, ToolglotError, UsageError
from toolglot.recipes.recipe import Webhook
from toolglot.reports import AuditResult, Change, Shortfall, StageReport
from toolglot.runs.shards import Shard, stage_report
from toolglot.snapshots.snapshot import Snapshot
from toolglot.stages import STAGES, Stage
from toolglot.storage.files import read_versioned, write_text
from toolglot.storage.ledger import Spending, total
from toolglot.storage.workspace import Workspace

FORMAT_VERSION = 2  # differs from 1 only in how `settings` are hashed
log = logging.getLogger(__name__)


def _new_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


class Run(BaseModel):
    """The outcome of a build. `toolglot.build` returns one."""

    format: int = FORMAT_VERSION
    id: str = Field(default_factory=_new_id)
    dataset: str
    recipe: Path | None  # None for an import
    workspace: Path = Field(exclude=True)
    ran_in: Path | None = None  # where the workspace was then
    options: list[str] = []
    flow_run: str | None = None
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    ended: datetime | None = None
    status: Literal["running", "completed", "failed", "crashed"] = "running"
    error: str | None = None
    exit_status: int = 0
    stages: list[StageReport] = [StageReport(name=stage, status="not_run") for stage in STAGES]
    version: str | None = None
    unchanged: bool = False
    rows: int = 0
    tool_rows: dict[str, int] = {}
    change: Change | None = None
    shortfalls: list[Shortfall] = []
    audit: list[AuditResult] = []
    notes: list[str] = []
    spending: list[Spending] = []
    shards: list[Shard] = []
    settings: dict[Stage, str] = {}
    prompt_hashes: dict[str, str] = {}
    # These three are kept for when the recipe is gone or broken.
    sources: list[str] = []
    webhook: Webhook | None = None
    database_url_env: str | None = None
    tasks: int = 0

    @property
    def snapshot(self) -> Path | None:
        return Workspace(self.workspace).snapshots / self.dataset / self.version if self.version else None

    @property
    def model_requests(self) -> int:
        return total(self.spending).requests

    @property
    def never_began(self) -> bool:
        """Whether this is a build that ended before its first stage, and so has no files."""
        return bool(self.recipe) and not self.settings

    def locate_recipe(self) -> Path | None:
        """Where the recipe is now. It may have moved with the workspace."""
        if self.recipe is None:
            return None
        if self.ran_in:
            places = [Path(os.path.normpath(self.workspace / os.path.relpath(self.recipe, self.ran_in)))]
        else:  # an older record, so try the end of its path beside the workspace and in it
            tails = [self.recipe.relative_to(folder) for folder in reversed(self.recipe.parents)]
            near = (folder / tail for tail in tails for folder in (self.workspace.parent, self.workspace))
            places = [self.recipe, *near]
        return next((place for place in places if place.is_file()), self.recipe)

    def stage(self, name: Stage) -> StageReport:
        return self.stages[STAGES.index(name)]

    def shards_of(self, stage: Stage) -> list[Shard]:
        return [shard for shard in self.shards if shard.stage == stage]

    @property
    def resume_stage(self) -> Stage:
        """The stage that failed, or else the first that did not finish."""
        return min(self.stages, key=lambda stage: (stage.status != "failed", stage.status != "not_run")).name

    def command(self, stage: Stage) -> str:
        """The command that goes on from this stage, and does no more than this run was asked to."""
        is_partial_build = {"--preview", "--until"} & set(self.options)
        start = (
            ["build", str(self.locate_recipe())] if is_partial_build else ["rerun", stage, "--run", self.id]
        )
        return shlex.join(["toolglot", *start, "--workspace", str(self.workspace), *self.options])

    def summary(self) -> JsonObject:
        """What `--json` prints."""
        usage = total(self.spending)
        return {
            "run": self.id,
            "dataset": self.dataset,
            "started": self.started.isoformat(timespec="seconds"),
            "status": self.status,
            "snapshot": str(self.snapshot) if self.snapshot else None,
            "unchanged": self.unchanged,
            "rows": self.rows,
            "tool_rows": self.tool_rows,
            "model_requests": usage.requests,
            "tokens": usage.tokens,
            "cost": round(usage.cost, 6),
            "stages": [stage.model_dump(exclude={"languages"}) for stage in self.stages],
            "shortfalls": [shortfall.model_dump() for shortfall in self.shortfalls],
            "notes": self.notes,
            "error": self.error,
        }

    def as_it_stands(self) -> "Run":
        """A killed run could not write its end, but it no longer holds its dataset's lock."""
        is_dead = self.status == "running" and not Workspace(self.workspace).is_locked(self.dataset)
        return self.model_copy(update={"status": "crashed"}) if is_dead else self


class RunFailed(ToolglotError):
    """A build failed. `run` says how far it got."""

    def __init__(self, run: Run) -> None:
        super().__init__(run.error)
        self.run, self.exit_status = run, run.exit_status


def runs_in(workspace: Workspace) -> Iterator[Run]:
    """The newest first. A damaged record is passed over, with a warning."""
    # Ids sort by the second, and runs within one second by their start.
    paths = sorted(workspace.runs.glob("*.json"), reverse=True)
    for _, same_second in groupby(paths, key=lambda path: path.stem.rpartition("-")[0]):
        runs = filter(None, (_read(path, workspace) for path in same_second))
        yield from sorted(runs, key=lambda run: run.started, reverse=True)


def has_damaged_records(workspace: Workspace) -> bool:
    return not all(_read(path, workspace) for path in workspace.runs.glob("*.json"))


def _read(path: Path, workspace: Workspace) -> Run | None:
    try:
        return read_versioned(path, Run, FORMAT_VERSION, workspace=workspace.root)
    except Damaged as error:
        _warn_once(f"{error}, so that run is passed over. Restore the file or delete it.")
        return None


@cache
def _warn_once(warning: str) -> None:
    """A build reads the records several times, and `serve` every few seconds."""
    log.warning(warning)


def find_run(workspace: Workspace, name: str | None, dataset: str | None = None) -> Run:
    """The run with this id, its own or Prefect's. Without one, the latest build, of any dataset or of this one."""
    for run in runs_in(workspace):
        if name in (run.id, run.flow_run) if name else run.recipe and dataset in (None, run.dataset):
            return run
    if any(path.stem == name for path in workspace.runs.glob("*.json")):
        raise UsageError(f"the record of run {name} is damaged; `toolglot build` goes on from the cache")
    missing = f"no run {name}" if name else "no run yet"
    raise UsageError(f"the workspace {workspace.root} has {missing}; `toolglot runs` lists them")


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
        self.update(tool_rows=manifest.tool_rows)

    def end(self, status: str, error: str | None = None, exit_status: int = 0) -> Run:
        self.update(status=status, error=error, exit_status=exit_status, ended=datetime.now(UTC))
        try:
            self.save()
        except OSError as failure:  # a full disk must not hide the run's own outcome
            log.warning("The run's record could not be saved: %s", failure)
        return self.run
