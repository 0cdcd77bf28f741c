"""The command that converts other datasets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toolglot.cli.evaluating import ApiKeyEnv, BaseUrl, Concurrency, RoleSettings
from toolglot.cli.options import DEFAULT_WORKSPACE, AsJson, WorkspaceFolder

if TYPE_CHECKING:
    from toolglot.running.runs import Run


def import_(
    format: Annotated[str, typer.Argument(help="sgd, iob, top, toolqa, appbench, api-bank, itc or bfcl.")],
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
    from toolglot.flows.engine import prefect_engine, wait_for_task_runs
    from toolglot.flows.launching import outcome_of
    from toolglot.imports.importing import Import
    from toolglot.models.lone_model import role_from
    from toolglot.running.runs import RunFailed
    from toolglot.storage.workspace import Workspace

    def start() -> "Run":
        asked = Import(
            format=format,
            paths=[path.expanduser().absolute() for path in paths],
            tools=[path.expanduser().absolute() for path in tools or ()],
            name=name,
            language=language,
            split=split and split.lower(),
            writer=role_from(writer, base_url, api_key_env, concurrency, settings),
        )
        place = Workspace.at(workspace)
        asked.start(place)
        with prefect_engine(place):
            from toolglot.flows.importing import import_dataset

            state = import_dataset(asked, str(place.root), return_state=True)
            run = outcome_of(state.result(raise_on_failure=False))
            wait_for_task_runs(str(run.flow_run), run.tasks)
        if run.status != "completed":
            raise RunFailed(run)
        return run

    report_run(start, as_json=as_json)


COMMANDS = (import_,)
