"""Files that a kill or a full disk never leaves half written, and that carry their format's version."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree
from typing import TypeVar

from pydantic import BaseModel

from toolglot.errors import Damaged, ToolglotError

UNFINISHED = ".unfinished-"
Stored = TypeVar("Stored", bound=BaseModel)


@contextmanager
def atomically(target: Path) -> Iterator[Path]:
    """Yield a path to make a file or folder at. It takes the target's name once it is whole and on disk."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"{UNFINISHED}{uuid.uuid4().hex}")
    try:
        yield draft
        for path in draft.rglob("*") if draft.is_dir() else [draft]:
            if path.is_file():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
        draft.replace(target)
    finally:
        remove(draft)


def write_text(target: Path, text: str) -> None:
    with atomically(target) as draft:
        draft.write_text(text, encoding="utf-8")


def remove(path: Path) -> None:
    if path.is_dir():
        rmtree(path)
    else:
        path.unlink(missing_ok=True)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_versioned(path: Path, kind: type[Stored], newest: int, **unstored: object) -> Stored:
    """The format is looked at first, since a later release's file may differ in any other way."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > newest:
            raise ToolglotError(
                f"{path} has format {stored['format']}, and this release reads up to {newest}; upgrade toolglot"
            )
        return kind.model_validate(stored | unstored)
    except FileNotFoundError:
        raise Damaged(f"{path} is missing") from None
    except (ValueError, KeyError, TypeError):
        raise Damaged(f"{path} is damaged") from None
