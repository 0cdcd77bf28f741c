"""Writing a new version, whole or not at all."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version as installed_version
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from toolglot.canonical import digest
from toolglot.conversation import results_in
from toolglot.reports import Change
from toolglot.rows import Row
from toolglot.snapshots.card import dataset_card
from toolglot.snapshots.manifest import (
    CARD,
    MANIFEST,
    REJECTS,
    RESPONSES,
    TOOLS,
    ListedTool,
    Manifest,
    Provenance,
    Response,
    StageReject,
)
from toolglot.snapshots.report.page import report_page
from toolglot.snapshots.snapshot import (
    LATEST,
    Snapshot,
    latest_snapshot,
    open_snapshot,
    readable_snapshot,
    versions,
)
from toolglot.snapshots.verifying import faults_in
from toolglot.storage.files import UNFINISHED, atomically, checksum, remove, write_text
from toolglot.storage.parquet import from_table, read_table, schema_of, to_table, write_records, write_tables
from toolglot.tools import SEARCH

_COUNTED = ["split", "language", "shape", "country", "category", "verification"]
_LOSS = ["id", "reason", "detail"]
_ROWS_PER_GROUP, _ROWS_PER_FILE = 2_000, 200_000


@dataclass(frozen=True)
class Contents:
    """Rows come in pieces and can be read again, so that memory does not grow with the dataset."""

    rows: Callable[[list[str] | None], Iterable[pa.Table]]  # the given columns of `Row`, or all
    tools: list[ListedTool]
    rejects: Callable[[], Iterable[tuple[str, pa.Table]]]  # a stage's name, and a table of `Reject`
    provenance: Callable[[], Provenance]


def add_version(dataset: Path, contents: Contents) -> tuple[Snapshot, bool]:
    """The snapshot with these contents, and whether it is new. The caller holds the dataset's lock."""
    rows = _digests_by_id(contents.rows(["id", "digest"]))
    content = _content_digest(rows, contents.tools)
    provenance = contents.provenance()

    def serves(known: Snapshot) -> bool:
        return (
            known.manifest.digest == content
            and not faults_in(known, deep=False)
            and not _is_outdated(known, provenance, contents)
        )

    parent = latest_snapshot(dataset)
    if parent and serves(parent):
        return parent, False
    for leftover in dataset.glob(f"{UNFINISHED}*"):
        remove(leftover)
    # A run that was killed before it could move `latest` may have written this version already.
    snapshot = readable_snapshot(dataset, next(reversed(versions(dataset)), None))
    if not (snapshot and serves(snapshot)):
        snapshot = _write(dataset, contents, provenance, rows, content, parent)
    write_text(dataset / LATEST, snapshot.manifest.version)
    return snapshot, True


def _digests_by_id(tables: Iterable[pa.Table]) -> dict[str, str]:
    return {row["id"]: row["digest"] for table in tables for row in from_table(table)}


def _definitions(tools: Iterable[ListedTool]) -> dict[str, str]:
    return {f"{tool.app}/{tool.name}": digest(tool.definition) for tool in tools}


def _content_digest(rows: dict[str, str], tools: list[ListedTool]) -> str:
    digests = [*sorted(rows.values()), *sorted(_definitions(tools).values())]
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def _write(
    dataset: Path,
    contents: Contents,
    provenance: Provenance,
    rows: dict[str, str],
    content: str,
    parent: Snapshot | None,
) -> Snapshot:
    now = datetime.now(UTC)
    today = [
        int(version.rpartition(".")[2]) for version in versions(dataset) if version.startswith(f"{now:%F}")
    ]
    folder = dataset / f"{now:%F}.{max(today, default=0) + 1}"
    with atomically(folder) as draft:
        (draft / "data").mkdir(parents=True)
        counts = _write_rows(draft, contents.rows(None))
        write_records(draft / TOOLS, contents.tools, ListedTool)
        responses = _responses(contents.rows(["calls", "messages", "verification"]), contents.tools)
        write_tables(draft / RESPONSES, _grouped(responses), Response)
        rejects = (_with_stage(stage, table) for stage, table in contents.rejects())
        write_tables(draft / REJECTS, _grouped(rejects), StageReject)
        manifest = Manifest(
            **dict(provenance),
            name=dataset.name,
            version=folder.name,
            parent=parent and parent.manifest.version,
            created=now,
            toolglot=installed_version("toolglot"),
            digest=content,
            rows=len(rows),
            tools=len(contents.tools),
            live_tools=sum(tool.verification == "executed" for tool in contents.tools),
            counts=counts,
            tool_rows=_tool_rows(contents),
            change=_change(parent, rows, contents.tools),
            checksums=_checksums(draft),
        )
        seal(Snapshot(draft, manifest))
    return open_snapshot(folder)


def seal(draft: Snapshot) -> None:
    """Add the pages that describe the data files, and last the manifest."""
    (draft.path / CARD).write_text(dataset_card(draft), encoding="utf-8")
    (draft.path / "report.html").write_text(report_page(draft), encoding="utf-8")
    manifest = draft.manifest.updated(checksums=_checksums(draft.path))
    (draft.path / MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")


def _checksums(folder: Path) -> dict[str, str]:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != MANIFEST)
    return {path.relative_to(folder).as_posix(): checksum(path) for path in files}


def _write_rows(folder: Path, tables: Iterable[pa.Table]) -> dict[str, dict[str, int]]:
    counts = {column: Counter[str]() for column in _COUNTED}
    with ExitStack() as files:
        writers: dict[str, pq.ParquetWriter] = {}
        for table in _grouped(tables):
            for split in pc.unique(table["split"]).to_pylist():
                name = f"{split}-{counts['split'][split] // _ROWS_PER_FILE:05}.parquet"
                if name not in writers:
                    writer = pq.ParquetWriter(folder / "data" / name, schema_of(Row), compression="zstd")
                    writers[name] = files.enter_context(writer)
                writers[name].write_table(table.filter(pc.equal(table["split"], split)))
            for column, counter in counts.items():
                counter.update(table[column].to_pylist())
    return {column: dict(counter.most_common()) for column, counter in counts.items()}


def _tool_rows(contents: Contents) -> dict[str, int]:
    counts = Counter(dict.fromkeys((tool.name for tool in contents.tools), 0))
    for table in contents.rows(["calls"]):
        for row in from_table(table):
            counts.update(sorted({call["name"] for call in row["calls"]} - {SEARCH}))
    return dict(counts.most_common())


def _grouped(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Small pieces joined, since a row group of a few rows compresses badly."""
    waiting: list[pa.Table] = []
    for table in tables:
        waiting.append(table)
        if sum(map(len, waiting)) >= _ROWS_PER_GROUP:
            yield pa.concat_tables(waiting)
            waiting = []
    if waiting:
        yield pa.concat_tables(waiting)


def _with_stage(stage: str, rejects: pa.Table) -> pa.Table:
    return rejects.append_column("stage", pa.array([stage] * len(rejects), pa.string()))


def _responses(tables: Iterable[pa.Table], tools: list[ListedTool]) -> Iterator[pa.Table]:
    """Without those that follow a real write, which hold only in their own row."""
    seen: set[str] = set()
    writes = {tool.name for tool in tools if tool.effect == "write" and tool.verification == "executed"}
    for table in tables:
        new = []
        for row in from_table(table):
            results = results_in(row["messages"])
            for call in row["calls"]:
                key = digest(call["app"], call["name"], call["arguments"])
                if call["id"] in results and call["name"] != SEARCH and key not in seen:
                    seen.add(key)
                    new.append(
                        Response(
                            tool=call["name"],
                            arguments=call["arguments"],
                            result=results[call["id"]],
                            verification=row["verification"],
                        )
                    )
                if call["name"] in writes:
                    break
        yield to_table(new, Response)


def _change(parent: Snapshot | None, rows: dict[str, str], tools: list[ListedTool]) -> Change | None:
    if parent is None or faults_in(parent, deep=False):
        return None
    numbers = {}
    for kind, old, new in (
        ("rows", _digests_by_id(parent.batches(columns=["id", "digest"])), rows),
        ("tools", _definitions(parent.tools()), _definitions(tools)),
    ):
        numbers[f"{kind}_added"] = len(new.keys() - old.keys())
        numbers[f"{kind}_removed"] = len(old.keys() - new.keys())
        numbers[f"{kind}_changed"] = sum(old[name] != new[name] for name in old.keys() & new.keys())
    return Change(**numbers)


def _is_outdated(known: Snapshot, provenance: Provenance, contents: Contents) -> bool:
    """Whether a new version is called for, although the rows and the tool definitions are the same."""
    credits_differ = _credits(known.tools()) != _credits(contents.tools)
    if credits_differ or known.manifest.private_hosts != provenance.private_hosts:
        return True
    if provenance.recipe is None:
        # An import's rejects are kept nowhere else. A build's are in its shards, and change from night to night.
        stored = read_table(known.path / REJECTS, _LOSS)
        return _losses([stored]) != _losses(table for _, table in contents.rejects())
    if known.manifest.unserved_questions != provenance.unserved_questions:
        return True
    # A manifest without the key does not say which reviews it knew of.
    review = provenance.quality.get("review")
    return bool(known.manifest.quality.get("review", review) != review)


def _credits(tools: Iterable[ListedTool]) -> set[tuple[str | None, ...]]:
    return {(tool.source, tool.app, tool.name, tool.licence, tool.terms) for tool in tools}


def _losses(tables: Iterable[pa.Table]) -> list[str]:
    return sorted(digest(reject) for table in tables for reject in from_table(table.select(_LOSS)))
