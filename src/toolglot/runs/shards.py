"""A shard: some hundred rows of one stage, kept and rejected, in a folder named by their fingerprint."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from toolglot.models.trace import Exchange
from toolglot.planning.draws import Cell
from toolglot.records import Reason, Record, Reject
from toolglot.reports import Count, StageReport, StageStatus
from toolglot.runs.job import Job
from toolglot.stages import Stage
from toolglot.storage.files import atomically, checksum, remove
from toolglot.storage.parquet import R, read_records, write_records
from toolglot.storage.workspace import Workspace

KEPT, REJECTS, TRACE, _SUMMARY = "kept.parquet", "rejects.parquet", "trace.parquet", "shard.json"


class Slice(Record):
    """A stretch of one cell's plan."""

    language: str
    shape: str
    start: int
    stop: int

    @property
    def cell(self) -> Cell:
        return Cell(self.language, self.shape)

    def __str__(self) -> str:
        return f"{self.language} {self.shape} {self.start + 1}-{self.stop}"


class Shard(Record):
    stage: Stage
    folder: str  # relative to the workspace, which may be moved
    slice: Slice | None
    kept: int
    reasons: dict[str, int]
    checksums: dict[str, str]
    content: str  # stands for the kept rows in the next stage's fingerprint
    unserved: list[str] = []  # of `probe`: the users' questions that no tool serves

    @property
    def rejected(self) -> int:
        return sum(self.reasons.values())

    def path(self, workspace: Workspace, file: str = KEPT) -> Path:
        return workspace.root / self.folder / file

    def read(self, workspace: Workspace, kind: type[R]) -> Iterator[R]:
        return read_records(self.path(workspace), kind)

    def rejects(self, workspace: Workspace) -> Iterator[Reject]:
        return read_records(self.path(workspace, REJECTS), Reject)

    def is_intact(self, workspace: Workspace) -> bool:
        paths = {self.path(workspace, file): expected for file, expected in self.checksums.items()}
        return all(path.is_file() and checksum(path) == expected for path, expected in paths.items())


def _folder(job: Job, stage: Stage, name: str) -> Path:
    return job.workspace.stages(job.recipe.name) / stage / name


def write_shard(
    job: Job,
    stage: Stage,
    name: str,
    outcomes: Sequence[R | Reject],
    kind: type[R],
    slice: Slice | None = None,
    exchanges: Sequence[Exchange] = (),
    content: str | None = None,
) -> Shard:
    kept = [outcome for outcome in outcomes if isinstance(outcome, kind)]
    rejects = [outcome for outcome in outcomes if isinstance(outcome, Reject)]
    folder = _folder(job, stage, name)
    with atomically(folder) as draft:
        draft.mkdir()
        write_records(draft / KEPT, kept, kind)
        write_records(draft / REJECTS, rejects, Reject)
        write_records(draft / TRACE, exchanges, Exchange)
        checksums = {file: checksum(draft / file) for file in (KEPT, REJECTS)}
        shard = Shard(
            stage=stage,
            folder=folder.relative_to(job.root).as_posix(),
            slice=slice,
            kept=len(kept),
            reasons=Counter(reject.reason.value for reject in rejects),
            checksums=checksums,
            content=content or checksums[KEPT],
        )
        (draft / _SUMMARY).write_text(shard.model_dump_json(), encoding="utf-8")
        remove(folder)
    return shard


def finished_shard(job: Job, stage: Stage, fingerprint: str) -> Shard | None:
    """The shard that an earlier run made from the same inputs, unless it is damaged or a server may do better now."""
    try:
        shard = Shard.model_validate_json((_folder(job, stage, fingerprint) / _SUMMARY).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    is_final = shard.reasons.keys().isdisjoint({Reason.API_UNAVAILABLE, Reason.REFUSED})
    return shard if is_final and shard.is_intact(job.workspace) else None


def count(shards: Iterable[Shard]) -> Count:
    kept, reasons = 0, Counter[str]()
    for shard in shards:
        kept += shard.kept
        reasons.update(shard.reasons)
    return Count(kept=kept, rejected=reasons.total(), reasons=dict(reasons.most_common()))


def stage_report(stage: Stage, status: StageStatus, shards: Iterable[Shard]) -> StageReport:
    own = [shard for shard in shards if shard.stage == stage]
    tags = sorted({shard.slice.language for shard in own if shard.slice})
    languages = {
        tag: count(shard for shard in own if shard.slice and shard.slice.language == tag) for tag in tags
    }
    return StageReport(name=stage, status=status, languages=languages, **count(own).model_dump())
