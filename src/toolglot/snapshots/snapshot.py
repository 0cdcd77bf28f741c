"""Finding and reading snapshots."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from toolglot.canonical import JsonObject
from toolglot.errors import Damaged, ToolglotError, UsageError
from toolglot.rows import Row
from toolglot.snapshots.manifest import FORMAT_VERSION, MANIFEST, TOOLS, ListedTool, Manifest
from toolglot.storage.files import read_versioned
from toolglot.storage.parquet import (
    from_table,
    read_batches,
    read_records,
    read_table,
    schema_of,
    with_defaults,
)
from toolglot.storage.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

LATEST = "latest"
ALL = "all"
SAMPLE = Path(__file__).parents[1] / "sample"
_VERSION = re.compile(r"(\d{4}-\d\d-\d\d)\.(\d+)")


@dataclass(frozen=True)
class Snapshot:
    """One immutable version of a dataset."""

    path: Path
    manifest: Manifest

    def __str__(self) -> str:
        return f"{self.manifest.name}@{self.manifest.version}"

    @property
    def splits(self) -> list[str]:
        return list(self.manifest.counts["split"])

    def files(self, split: str = ALL) -> list[Path]:
        """The Parquet files of one split, or of all."""
        if split not in (ALL, *self.splits):
            raise UsageError(f"{self} has no {split} split; use {' or '.join([*self.splits, ALL])}")
        names = sorted(name for name in self.manifest.checksums if name.startswith("data/"))
        return [self.path / name for name in names if split in (ALL, Path(name).name.rpartition("-")[0])]

    def batches(self, split: str = ALL, columns: list[str] | None = None) -> Iterator[pa.Table]:
        for path in self.files(split):
            try:
                for batch in read_batches(path, columns):
                    yield with_defaults(batch, Row, columns)
            except (OSError, pa.ArrowException) as error:
                raise ToolglotError(
                    f"{path} cannot be read ({error}); `toolglot verify` checks the rest"
                ) from None

    def rows(self, split: str = ALL, columns: list[str] | None = None) -> Iterator[JsonObject]:
        """The rows one by one, as dictionaries whose JSON columns are decoded."""
        return (row for batch in self.batches(split, columns) for row in from_table(batch))

    def rows_with(self, ids: Collection[str]) -> Iterator[JsonObject]:
        """The rows with these ids. Only their parts of the files are read."""
        wanted = pa.array(ids, pa.string())
        for path in self.files():
            with pq.ParquetFile(path) as file:
                for group in range(file.num_row_groups):
                    found = pc.is_in(file.read_row_group(group, ["id"])["id"], wanted)
                    if pc.any(found).as_py():
                        yield from from_table(with_defaults(file.read_row_group(group).filter(found), Row))

    def tools(self) -> Iterator[ListedTool]:
        return read_records(self.path / TOOLS, ListedTool)

    def to_arrow(self, split: str = ALL, columns: list[str] | None = None) -> pa.Table:
        return pa.concat_tables(
            with_defaults(read_table(file, columns), Row, columns) for file in self.files(split)
        )

    def to_pandas(self, split: str = ALL, columns: list[str] | None = None) -> "pd.DataFrame":
        """The rows as a data frame whose JSON columns are decoded."""
        import pandas as pd

        return pd.DataFrame(self.rows(split, columns), columns=columns or schema_of(Row).names)


def open_snapshot(folder: Path) -> Snapshot:
    path = folder / MANIFEST
    manifest = read_versioned(path, Manifest, FORMAT_VERSION)
    if any(Path(name).is_absolute() or ".." in Path(name).parts for name in manifest.checksums):
        raise ToolglotError(f"{path} names a file outside its snapshot")
    return Snapshot(folder, manifest)


def versions(dataset: Path) -> list[str]:
    """The versions in a dataset's folder, oldest first."""
    found = [match for path in dataset.glob("*") if (match := _VERSION.fullmatch(path.name))]
    return [match[0] for match in sorted(found, key=lambda match: (match[1], int(match[2])))]


def latest_version(dataset: Path) -> str | None:
    pointer = dataset / LATEST
    return pointer.read_text(encoding="utf-8-sig").strip() if pointer.is_file() else None


def readable_snapshot(dataset: Path, version: str | None) -> Snapshot | None:
    """For a build, which supersedes a damaged version."""
    try:
        return open_snapshot(dataset / version) if version else None
    except Damaged:
        return None


def latest_snapshot(dataset: Path) -> Snapshot | None:
    return readable_snapshot(dataset, latest_version(dataset))


def check_name_is_own(dataset: Path, *, imported: bool) -> None:
    """An import must not become the latest version of a built dataset, nor the other way round."""
    latest = latest_snapshot(dataset)
    if latest and (latest.manifest.recipe is None) != imported:
        other, setting = ("a built", "--name") if imported else ("an imported", "name in the recipe")
        raise UsageError(f"{dataset.name} is {other} dataset in this workspace; choose another {setting}")


def load_snapshot(snapshot: Snapshot | str | Path, workspace: str | Path | None = None) -> Snapshot:
    """Open a snapshot by its folder, by `NAME` (the latest) or by `NAME@VERSION`.

    `sample` is the one that comes with toolglot, unless the workspace has its own of that name.
    """
    if isinstance(snapshot, Snapshot):
        return snapshot
    folder = Path(snapshot).expanduser().resolve()
    if (folder / MANIFEST).exists() or (folder.is_dir() and _VERSION.fullmatch(folder.name)):
        return open_snapshot(folder)
    root = Workspace.at(workspace).snapshots
    name, _, version = str(snapshot).partition("@")
    dataset = folder if (folder / LATEST).is_file() else root / name
    version = (version if version != LATEST else "") or latest_version(dataset) or ""
    if version in (known := versions(dataset)):
        return open_snapshot(dataset / version)
    if name == SAMPLE.name and not known and version in ("", open_snapshot(SAMPLE).manifest.version):
        return open_snapshot(SAMPLE)
    others = [f"{name}@{version}" for version in known] or sorted(path.name for path in root.glob("*"))
    hint = f"there are {', '.join(others[-10:])}" if others else "it has none yet"
    raise UsageError(f"{snapshot} is no snapshot's folder, and none in the workspace {root.parent}; {hint}")
