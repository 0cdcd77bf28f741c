"""JSON files that carry a format version."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from toolglot.errors import Damaged, ToolglotError

Stored = TypeVar("Stored", bound=BaseModel)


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
