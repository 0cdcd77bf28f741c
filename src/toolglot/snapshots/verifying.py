"""Whether a snapshot is still what was written."""

import pyarrow as pa
import pyarrow.parquet as pq

from toolglot.records import Record
from toolglot.rows import Row
from toolglot.snapshots.manifest import REJECTS, RESPONSES, TOOLS, ListedTool, Response, StageReject
from toolglot.snapshots.snapshot import Snapshot
from toolglot.storage.files import checksum
from toolglot.storage.parquet import schema_of

_TABLES: dict[str, type[Record]] = {TOOLS: ListedTool, RESPONSES: Response, REJECTS: StageReject}


def faults_in(snapshot: Snapshot, *, deep: bool = True) -> list[str]:
    """One line for each damaged file. Without `deep`, only checksums are compared."""
    listed = snapshot.manifest.checksums
    faults = {name: "is missing" for name in listed if not (snapshot.path / name).is_file()}
    for name in listed.keys() - faults.keys():
        if checksum(snapshot.path / name) != listed[name]:
            faults[name] = "does not match its checksum"
        elif deep and name.endswith(".parquet") and (fault := _schema_fault(snapshot, name)):
            faults[name] = fault
    if deep:
        present = (f"data/{path.name}" for path in snapshot.path.glob("data/*.parquet"))
        faults |= {name: "is not in the manifest" for name in present if name not in listed}
    if deep and not faults:
        rows = sum(pq.read_metadata(file).num_rows for file in snapshot.files())
        if rows != snapshot.manifest.rows:
            faults["manifest.json"] = f"counts {snapshot.manifest.rows} rows, but the files hold {rows}"
    return [f"{name} {fault}" for name, fault in sorted(faults.items())]


def _schema_fault(snapshot: Snapshot, name: str) -> str | None:
    try:
        found = pq.read_schema(snapshot.path / name)
    except pa.ArrowException:
        return "is not Parquet"
    kind = _TABLES.get(name, Row)
    for column in schema_of(kind):
        # A column with a default may have been added since the snapshot was written.
        is_due = column.name in found.names or kind.model_fields[column.name].is_required()
        if is_due and (column.name not in found.names or found.field(column.name).type != column.type):
            return f"has no column '{column.name}' of type {column.type}"
    return None
