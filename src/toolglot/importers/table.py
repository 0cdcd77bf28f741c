"""Every format that can be imported, and the conversion of files in one of them."""

from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

from toolglot.errors import UsageError
from toolglot.extensions import IMPORT_NAMES, load_extensions
from toolglot.importers.files import SPLITS, split_of
from toolglot.importers.reading import ImportFormat, Outcomes, Reading
from toolglot.languages.tags import normal_tag

# What lies beside the rows in a dataset's folder.
_NOT_ROWS = (
    "licen[cs]e*",
    "readme*",
    "schema.json",
    "dialog_acts.json",
    "apps.json",
    "apis_*.json",
    "*manifest.json",
)


FORMATS: dict[str, ImportFormat] = load_extensions("importers", IMPORT_NAMES, "FORMAT")


def start_reading(
    format: str,
    paths: Iterable[str | Path],
    tools: Iterable[str | Path] = (),
    language: str | None = None,
    split: str | None = None,
) -> Reading:
    """Raises UsageError for what can be known to be wrong before a file is opened."""
    if format not in FORMATS:
        raise UsageError(f"'{format}' is no format; use {', '.join(FORMATS)}")
    tool_files = [_existing(path) for path in tools]
    if tool_files and not FORMATS[format].takes_tools:
        raise UsageError(f"{format} rows hold their own tools, so --tools cannot be used")
    if split and split not in SPLITS:
        raise UsageError(f"'{split}' is no split; use {', '.join(SPLITS)}")
    splits = {
        file: split or split_of(file, path)
        for path in map(_existing, paths)
        for file in _files_at(path, FORMATS[format].endings)
        if file not in tool_files
    }
    try:
        return Reading(format, list(splits), tool_files, language and normal_tag(language), splits)
    except ValueError as error:
        raise UsageError(str(error)) from None


def convert(reading: Reading) -> Outcomes:
    """One outcome for each record of the files, in their order."""
    return FORMATS[reading.format].read(reading)


def _existing(given: str | Path) -> Path:
    if not (path := Path(given).expanduser().absolute()).exists():
        raise UsageError(f"{given} does not exist")
    return path.parent.resolve() / path.name if path.is_file() else path.resolve()


def _files_at(path: Path, endings: tuple[str, ...]) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in endings
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and not any(fnmatch(file.name.lower(), pattern) for pattern in _NOT_ROWS)
    ]
    if not files:
        raise UsageError(f"{path} holds no {' or '.join(endings)} file")
    return files
