"""Turn real APIs into multilingual tool-calling datasets. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toolglot.api import build
    from toolglot.errors import ToolglotError
    from toolglot.evaluation.evaluating import evaluate
    from toolglot.exports.exporting import export
    from toolglot.languages.detection import is_language
    from toolglot.recipes.recipe import Recipe
    from toolglot.runs.run import Run, RunFailed
    from toolglot.snapshots.diffing import diff
    from toolglot.snapshots.snapshot import Snapshot, load_snapshot

__all__ = [
    "Recipe",
    "Run",
    "RunFailed",
    "Snapshot",
    "ToolglotError",
    "build",
    "diff",
    "evaluate",
    "export",
    "is_language",
    "load_snapshot",
]

# Loaded on first use, so that `toolglot --help` stays quick.
_HOMES = {
    "Recipe": "recipes.recipe",
    "Run": "runs.run",
    "RunFailed": "runs.run",
    "Snapshot": "snapshots.snapshot",
    "ToolglotError": "errors",
    "build": "api",
    "diff": "snapshots.diffing",
    "evaluate": "evaluation.evaluating",
    "export": "exports.exporting",
    "is_language": "languages.detection",
    "load_snapshot": "snapshots.snapshot",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'toolglot' has no attribute '{name}'")
    return getattr(import_module(f"toolglot.{_HOMES[name]}"), name)
