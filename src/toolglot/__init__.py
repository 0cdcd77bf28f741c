"""Turn real APIs into multilingual tool-calling datasets. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from toolglot.api import build as build
    from toolglot.errors import ToolglotError as ToolglotError
    from toolglot.evaluation.evaluating import evaluate as evaluate
    from toolglot.exports.exporting import export as export
    from toolglot.languages.detection import is_language as is_language
    from toolglot.recipes.recipe import Recipe as Recipe
    from toolglot.runs.run import Run as Run
    from toolglot.runs.run import RunFailed as RunFailed
    from toolglot.snapshots.diffing import diff as diff
    from toolglot.snapshots.snapshot import Snapshot as Snapshot
    from toolglot.snapshots.snapshot import load_snapshot as load_snapshot
    from toolglot.training.environments import environment as environment
    from toolglot.training.rewarding import reward as reward


# Loaded on first use, so that `toolglot --help` stays quick.
_HOMES = {
    "Recipe": "recipes.recipe",
    "Run": "runs.run",
    "RunFailed": "runs.run",
    "Snapshot": "snapshots.snapshot",
    "ToolglotError": "errors",
    "build": "api",
    "diff": "snapshots.diffing",
    "environment": "training.environments",
    "evaluate": "evaluation.evaluating",
    "export": "exports.exporting",
    "is_language": "languages.detection",
    "load_snapshot": "snapshots.snapshot",
    "reward": "training.rewarding",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'toolglot' has no attribute '{name}'")
    return getattr(import_module(f"toolglot.{_HOMES[name]}"), name)
