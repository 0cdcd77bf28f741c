"""The command that converts other datasets."""

from pathlib import Path
from typing import Annotated

import typer

from toolglot.cli.eval import ApiKeyEnv, BaseUrl, Concurrency, RoleSettings
from toolglot.cli.options import DEFAULT_WORKSPACE, AsJson, WorkspaceFolder, either
from toolglot.extensions import IMPORT_NAMES


def import_(
    format: Annotated[str, typer.Argument(help=either(IMPORT_NAMES))],
    paths: Annotated[list[Path], typer.Argument(help="Files, or folders to look through.")],
    tools: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Tool definitions, if they are not beside the data."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The dataset's name. The default is FORMAT-PATH.")] = None,
    language: Annotated[str | None, typer.Option(metavar="TAG", help="The language of all rows.")] = None,
    split: Annotated[str | None, typer.Option(help="The split of all rows, such as `train`.")] = None,
    writer: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Have this model word each sgd dialogue as one request."),
    ] = None,
    base_url: BaseUrl = None,
    api_key_env: ApiKeyEnv = None,
    concurrency: Concurrency = 16,
    settings: RoleSettings = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Convert an existing dataset into a snapshot."""
    from toolglot.cli.outcomes import report_run
    from toolglot.flows.launching import launch_import
    from toolglot.importers.importing import Import
    from toolglot.models.clients import role_from
    from toolglot.runs.run import Run
    from toolglot.storage.workspace import Workspace

    def start() -> Run:
        asked = Import(
            format=format,
            paths=[path.expanduser().absolute() for path in paths],
            tools=[path.expanduser().absolute() for path in tools or ()],
            name=name,
            language=language,
            split=split and split.lower(),
            writer=role_from(writer, base_url, api_key_env, concurrency, settings),
        )
        return launch_import(asked, Workspace.at(workspace))

    report_run(start, as_json=as_json)
