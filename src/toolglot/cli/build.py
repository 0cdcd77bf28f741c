"""The commands that build datasets."""

from pathlib import Path
from typing import Annotated

import typer

from toolglot.cli.console import remark
from toolglot.cli.options import DEFAULT_WORKSPACE, AcceptDrop, AsJson, RecipeFile, WorkspaceFolder
from toolglot.errors import UsageError
from toolglot.stages import Stage


def build(
    recipe: RecipeFile = None,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run",
            help="Estimate requests, tokens and cost, and list the hosts. Only specs are fetched.",
        ),
    ] = False,
    until: Annotated[Stage | None, typer.Option(help="Stop after this stage.")] = None,
    preview: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Make and show N rows, but no snapshot. A build reuses them."),
    ] = None,
    accept_drop: AcceptDrop = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Build a dataset, paying only for what is not in the cache."""
    from toolglot.cli.outcomes import report_run, reporting_failure, show_estimate
    from toolglot.flows.launching import launch, launch_dry_run
    from toolglot.runs.request import BuildRequest
    from toolglot.storage.workspace import Workspace

    path, root = str(_recipe_path(recipe)), str(Workspace.at(workspace).root)
    request = BuildRequest(recipe=path, workspace=root, until=until, accept_drop=accept_drop, preview=preview)
    if dry_run:
        with reporting_failure(as_json):
            show_estimate(launch_dry_run(request), as_json=as_json)
    else:
        report_run(lambda: launch(request), as_json=as_json, preview=preview or 0)


def rerun(
    stage: Annotated[Stage, typer.Argument(help="The stage to start at.")],
    run: Annotated[
        str | None, typer.Option(metavar="ID", help="The run to reuse. The default is the latest.")
    ] = None,
    only: Annotated[bool, typer.Option("--only", help="Stop after that stage.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Draw that stage's replies anew, for good.")] = False,
    accept_drop: AcceptDrop = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Run again from one stage, on an earlier run's files and with the recipe as it is now."""
    from toolglot.cli.outcomes import report_run
    from toolglot.flows.launching import launch
    from toolglot.runs.request import BuildRequest
    from toolglot.runs.run import Run, find_run
    from toolglot.storage.workspace import Workspace

    def start() -> Run:
        earlier = find_run(Workspace.at(workspace), run)
        if earlier.recipe is None:
            raise UsageError(f"run {earlier.id} was an import; run `toolglot import` again")
        again = BuildRequest(
            recipe=str(earlier.locate_recipe()), workspace=str(earlier.workspace), run=earlier.id
        )
        return launch(again.updated(stage=stage, only=only, fresh=fresh, accept_drop=accept_drop))

    report_run(start, as_json=as_json)


def serve(
    recipe: RecipeFile = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The UI's port on 127.0.0.1.")] = 4200,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Start the Prefect server and UI, and rebuild on the recipe's schedule."""
    from toolglot.flows.launching import launch_schedule
    from toolglot.storage.workspace import Workspace

    launch_schedule(_recipe_path(recipe), Workspace.at(workspace), port)


def _recipe_path(given: Path | None) -> Path:
    from toolglot.recipes.loading import DEFAULT_FILE, recipe_path

    if not (given or DEFAULT_FILE.exists()):
        remark(f"There is no {DEFAULT_FILE} here, so this is the built-in trial, which downloads its models.")
    return recipe_path(given)
