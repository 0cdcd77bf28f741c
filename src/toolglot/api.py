"""Building from Python."""

from pathlib import Path

from toolglot.flows.launching import launch
from toolglot.recipes.loading import anchored, recipe_path
from toolglot.recipes.recipe import Recipe
from toolglot.runs.request import BuildRequest
from toolglot.runs.run import Run
from toolglot.stages import Stage
from toolglot.storage.files import write_text
from toolglot.storage.workspace import Workspace


def build(
    recipe: Recipe | str | Path | None = None,
    *,
    workspace: str | Path | None = None,
    until: Stage | None = None,
    accept_drop: bool = False,
) -> Run:
    """Do what `toolglot build` does. A `Recipe`'s paths are relative to the working folder.

    Raises RunFailed, or another ToolglotError where the run could not begin.
    """
    root = Workspace.at(workspace).root
    if isinstance(recipe, Recipe):
        # A run remembers its recipe by a path, for `toolglot rerun`.
        path = root / "runs" / "recipes" / f"{recipe.name}.json"
        write_text(path, anchored(recipe, Path.cwd()).model_dump_json(indent=1))
    else:
        path = recipe_path(Path(recipe) if recipe else None)
    return launch(BuildRequest(recipe=str(path), workspace=str(root), until=until, accept_drop=accept_drop))
