"""Rows of another snapshot, to be mixed in with those that a recipe generates."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from toolglot.canonical import stable_number
from toolglot.rows import Row
from toolglot.shapes.assembly import reassembled
from toolglot.snapshots.manifest import ListedTool
from toolglot.snapshots.snapshot import Snapshot, load_snapshot
from toolglot.storage.parquet import to_table
from toolglot.storage.workspace import Workspace

_ROWS_PER_PIECE = 500


@dataclass(frozen=True)
class BlendedRows:
    snapshot: Snapshot
    ids: list[str]
    tools: list[ListedTool]

    @property
    def count(self) -> int:
        return len(self.ids)

    @property
    def note(self) -> str:
        manifest = self.snapshot.manifest
        return " ".join(
            [f"{self.count} of the {manifest.rows} rows of {self.snapshot} are blended in.", *manifest.notes]
        )

    def rows(self, columns: list[str] | None) -> Iterator[pa.Table]:
        """Each id has its dataset's name in front, so that it cannot be a generated row's."""
        name = self.snapshot.manifest.name
        found = map(Row.model_validate, self.snapshot.rows_with(self.ids))
        while piece := [reassembled(row, id=f"{name}:{row.id}") for row in islice(found, _ROWS_PER_PIECE)]:
            table = to_table(piece, Row)
            yield table.select(columns) if columns else table


def blended(workspace: Workspace, snapshot: str, count: int, seed: int) -> BlendedRows:
    """`count` rows, or all if there are fewer. A larger count keeps the rows of a smaller one."""
    source = load_snapshot(snapshot, workspace.root)
    every = (row["id"] for row in source.rows(columns=["id"]))
    ids = heapq.nsmallest(count, every, key=lambda row: stable_number(seed, row))
    used = {
        tool["name"]
        for row in source.rows_with(ids)
        for tool in (*row["calls"], *(offered["function"] for offered in row["tools"]))
    }
    return BlendedRows(source, ids, [tool for tool in source.tools() if tool.name in used])
