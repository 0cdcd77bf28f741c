"""Writing a snapshot's rows in a format, one at a time, and accounting for all that does not fit."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from toolglot.canonical import JsonObject, to_json
from toolglot.errors import ToolglotError, UsageError
from toolglot.exports.format import ExportedRow, ExportFormat, Inexpressible, StepFormat
from toolglot.exports.turns import as_one_step, one_call_at_a_time, up_to_each_turn
from toolglot.extensions import DIALOGUE_SHAPES, EXPORT_NAMES, load_extensions
from toolglot.rows import Row
from toolglot.snapshots.samples import is_meant
from toolglot.snapshots.snapshot import Snapshot, load_snapshot
from toolglot.storage.files import UNFINISHED

FORMATS: dict[str, ExportFormat | StepFormat] = load_extensions("exports", EXPORT_NAMES, "FORMAT")

# Lists the files of an export, so that the next one replaces them all, and never a file of the user's.
_WRITTEN = ".toolglot-export"
# JSON may hold these as they are, but some readers take them for the end of a line.
_LINE_BREAKS = "\x85\u2028\u2029"

Filter = str | Sequence[str] | None  # the values of a column to keep


@dataclass
class Export:
    """Each row of the snapshot is written, filtered out or skipped."""

    format: str
    out: str
    splits: Counter[str] = field(default_factory=Counter)  # rows written
    examples: int = 0  # more than the rows, where these are cut into turns
    filtered: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # rows, by why the format cannot hold them
    left_out: Counter[str] = field(default_factory=Counter)  # rows written, by the part that they lack
    warnings: Counter[str] = field(default_factory=Counter)  # rows written, by what may go wrong in training
    files: Counter[str] = field(default_factory=Counter)  # lines
    longest_bytes: int = 0

    def summary(self) -> JsonObject:
        """What `--json` prints."""
        return {"rows": self.splits.total(), **vars(self)}


def export(
    snapshot: Snapshot | str | Path,
    format: str,
    out: str | Path,
    *,
    language: Filter = None,
    shape: Filter = None,
    verification: Filter = None,
    per_turn: bool = False,
    sequential_calls: bool = False,
    workspace: str | Path | None = None,
) -> Export:
    """Do what `toolglot export` does."""
    snapshot, out = load_snapshot(snapshot, workspace), Path(out)
    if format not in FORMATS:
        raise UsageError(f"there is no format '{format}'; use {', '.join(FORMATS)}")
    if out.resolve().is_relative_to(snapshot.path):
        raise UsageError(f"{out} is inside the snapshot, which must not change; choose another --out")
    if sequential_calls and format == "grpo":
        raise UsageError("--sequential-calls does not go with grpo, whose rewards follow the rows' own turns")
    filters = {"language": language, "shape": shape, "verification": verification}
    kept = {column: _values(snapshot, column, asked) for column, asked in filters.items() if asked}
    if out.suffix.lower() in (".json", ".jsonl") and not out.is_dir():
        raise UsageError(f"--out names a folder, which gets a file for each split; try {out.with_suffix('')}")
    tally = Export(format, str(out.resolve()))
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=UNFINISHED, dir=out) as folder:
        draft = Path(folder)
        rows = _chosen(snapshot, kept, tally)
        rows = map(one_call_at_a_time, rows) if sequential_calls else rows
        if isinstance(chosen := FORMATS[format], StepFormat):
            _write(_by_step(rows, chosen, snapshot, kept, tally), draft, tally)
        else:
            _write(_by_row(rows, chosen, per_turn, tally), draft, tally)
        if not tally.splits:
            causes = "; ".join(f"{cause} ({rows})" for cause, rows in tally.skipped.most_common())
            raise ToolglotError(f"no row can be written as {format}: {causes or 'none fits the filters'}")
        further = FORMATS[format].describe(snapshot.manifest.name, list(tally.splits))
        for name, text in further.items():
            (draft / name).write_text(text, encoding="utf-8")
        _move_in(draft, [*tally.files, *further], out)
    return tally


def _values(snapshot: Snapshot, column: str, asked: Sequence[str]) -> set[str]:
    """The snapshot's own spellings of what was asked for. `pt` also stands for `pt-BR`."""
    known = snapshot.manifest.counts[column]
    values: set[str] = set()
    for wish in map(str.strip, (asked if isinstance(asked, str) else ",".join(asked)).split(",")):
        if not (found := {value for value in known if is_meant(value, wish)}):
            raise UsageError(f"{snapshot} has no row whose {column} is '{wish}'; it has {', '.join(known)}")
        values |= found
    return values


def _chosen(snapshot: Snapshot, kept: dict[str, set[str]], tally: Export) -> Iterator[Row]:
    for row in snapshot.rows():
        if all(row[column] in values for column, values in kept.items()):
            yield Row.model_validate(row)
        else:
            tally.filtered += 1


def _examples(row: Row, format: ExportFormat, per_turn: bool) -> list[Row]:
    if format.holds_one_step and (
        per_turn or (row.shape in DIALOGUE_SHAPES and row.verification != "imported")
    ):
        return list(map(as_one_step, up_to_each_turn(row))) or [row]
    return (list(up_to_each_turn(row)) if per_turn else []) or [row]


def _by_row(
    rows: Iterable[Row], format: ExportFormat, per_turn: bool, tally: Export
) -> Iterator[ExportedRow]:
    numbers = count()
    for row in rows:
        entries, causes = [], []
        for example in _examples(row, format, per_turn):
            try:
                entries.append(format.convert(example, next(numbers)))
            except Inexpressible as cause:
                causes.append(str(cause))
        if not entries:
            tally.skipped[causes[0]] += 1
            continue
        tally.splits[row.split] += 1
        left_out = [part for entry in entries for part in entry.left_out] + ["some turns"] * bool(causes)
        tally.left_out.update(dict.fromkeys(left_out, 1))
        tally.warnings.update({warning: 1 for entry in entries for warning in entry.warnings})
        yield from entries


def _by_step(
    rows: Iterable[Row], format: StepFormat, snapshot: Snapshot, kept: dict[str, set[str]], tally: Export
) -> Iterator[ExportedRow]:
    convert = format.converter(snapshot)
    for row in rows:
        if lines := convert(row):
            tally.splits[row.split] += 1
        else:
            tally.skipped["none of its turns has an answer that is certainly wrong"] += 1
        yield from (ExportedRow({f"{row.split}.jsonl": line}) for line in lines)
    for columns, line in format.from_rejects(snapshot):
        if columns["split"] in tally.splits and all(columns[name] in values for name, values in kept.items()):
            yield ExportedRow({f"{columns['split']}.jsonl": line})


def _write(entries: Iterable[ExportedRow], folder: Path, tally: Export) -> None:
    with ExitStack() as stack:
        files: dict[str, BinaryIO] = {}
        for entry in entries:
            tally.examples += 1
            for name, line in entry.lines.items():
                if name not in files:
                    _inside(folder, name).parent.mkdir(parents=True, exist_ok=True)
                    files[name] = stack.enter_context((folder / name).open("wb"))
                tally.files[name] += 1
                tally.longest_bytes = max(tally.longest_bytes, files[name].write(_as_line(to_json(line))))


def _as_line(text: str) -> bytes:
    for character in _LINE_BREAKS:
        text = text.replace(character, f"\\u{ord(character):04x}")
    return f"{text}\n".encode()


def _inside(folder: Path, name: str) -> Path:
    """Names come from a snapshot's splits and from a file, and so may be anything."""
    if not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise ToolglotError(f"the file name {name} leads out of the export's folder")
    return folder / name


def _move_in(draft: Path, names: list[str], out: Path) -> None:
    record = out / _WRITTEN
    earlier = record.read_text(encoding="utf-8").splitlines() if record.exists() else []
    if taken := [name for name in names if name not in earlier and (out / name).exists()]:
        raise UsageError(
            f"{out / taken[0]} exists, and is from no earlier export; move it, or choose another --out"
        )
    for name in earlier:
        _inside(out, name).unlink(missing_ok=True)
    record.write_text("\n".join(names), encoding="utf-8")
    for name in names:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).replace(out / name)
