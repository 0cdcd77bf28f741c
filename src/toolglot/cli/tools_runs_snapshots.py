"""The commands that list things."""

from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import Annotated

import typer

from toolglot.canonical import JsonObject
from toolglot.cli.console import print_json, print_table, remark
from toolglot.cli.options import DEFAULT_WORKSPACE, AsJson, WorkspaceFolder
from toolglot.errors import ToolglotError

_MOST_REJECTS_SHOWN = 20
_STAGE_CELLS = {"completed": "{kept}", "reused": "({kept})", "failed": "failed", "not_run": "-"}


def _print_listing(
    listed: list[JsonObject], cells_of: Callable[[JsonObject], JsonObject], as_json: bool
) -> None:
    """Whole as JSON, or else as a table of the cells that `cells_of` gives by their headers."""
    if as_json:
        for each in listed:
            print_json(each)
    elif lines := [cells_of(each) for each in listed]:
        print_table(list(lines[0]), [list(line.values()) for line in lines])


def tools(
    sources: Annotated[list[str], typer.Argument(help='Files, folders, globs, URLs, recipes, or "sandbox".')],
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="Send calls here.")] = None,
    probe: Annotated[bool, typer.Option("--probe", help="Call each tool, and give its verdict.")] = False,
    token_env: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="The variable that holds a bearer token.")
    ] = None,
    key_env: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[PLACE:NAME=]VARIABLE",
            help="The variable that holds an API key. Where the spec does not say how it is sent, "
            "put header:NAME=, query:NAME= or path:NAME= before it. May be repeated.",
        ),
    ] = None,
    workspace: Annotated[str | None, typer.Option(hidden=True)] = None,  # so that scripts can pass it to all
    as_json: AsJson = False,
) -> None:
    """List the tools that sources describe."""
    from toolglot.records import Reason
    from toolglot.runs.list_tools import auth_for, list_tools, recipe_for
    from toolglot.runs.warnings import idle_masks, idle_settings

    recipe = recipe_for(sources, base_url, auth_for(token_env, key_env or []))
    found, rejects, probes = list_tools(recipe, probe=probe, workspace=workspace)
    listed = [
        {
            **tool.model_dump(
                include={"name", "description", "parameters", "app", "country", "category", "licence"}
            ),
            "method": tool.operation and tool.operation.method,
            "url": tool.operation and tool.operation.url,
            **tool.model_dump(include={"source", "origin"}),
            **(probes[tool.name].model_dump(include={"verdict", "evidence"}) if probe else {}),
        }
        for tool in found
    ]
    columns = ["name", "app", "method", *(["verdict", "evidence"] if probe else ["url"])]
    _print_listing(listed, lambda tool: {column: tool[column] for column in columns}, as_json)
    broken = [reject for reject in rejects if reject.reason is not Reason.FILTERED]
    for reject in broken[:_MOST_REJECTS_SHOWN]:
        remark(f"{reject.reason}: {reject.id}: {reject.detail}", "yellow")
    if homeless := sum(bool(tool.operation and not tool.operation.base_url) for tool in found):
        remark(f"{homeless} tools need a base_url: their spec names no full server address.", "yellow")
    probed = [(tool, probes[tool.name]) for tool in found if probe]
    for warning in (*idle_settings(recipe, found, rejects), *idle_masks(recipe.sources, probed)):
        remark(warning, "yellow")
    if not found:
        raise ToolglotError("the sources gave no tool")
    verdicts = "".join(
        f", {number} {name}" for name, number in Counter(p.verdict for p in probes.values()).items()
    )
    remark(f"{len(found)} tools{verdicts}; {len(rejects)} rejected")


def runs(
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 30,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first, with their stages, counts, tokens and cost."""
    from toolglot.runs.run import runs_in
    from toolglot.storage.workspace import Workspace

    summaries = [run.as_it_stands().summary() for run in islice(runs_in(Workspace.at(workspace)), limit)]
    _print_listing(summaries, _run_cells, as_json)
    if not as_json:
        legend = "Each stage shows what it kept, in brackets where it was reused."
        remark(legend if summaries else f"There is no run in {workspace} yet.")


def _run_cells(run: JsonObject) -> JsonObject:
    stages = {stage["name"]: _STAGE_CELLS[stage["status"]].format(**stage) for stage in run["stages"]}
    spent = {"requests": run["model_requests"], "tokens": run["tokens"], "cost": run["cost"]}
    return {"run": run["run"], "dataset": run["dataset"], "status": run["status"], **stages, **spent}


def snapshots(workspace: WorkspaceFolder = DEFAULT_WORKSPACE, as_json: AsJson = False) -> None:
    """List the versions of each dataset."""
    from toolglot.snapshots.snapshot import latest_version, open_snapshot, versions
    from toolglot.storage.workspace import Workspace

    fields = {"name", "version", "parent", "created", "rows", "tools", "change"}
    listed: list[JsonObject] = []
    for dataset in sorted(Workspace.at(workspace).snapshots.glob("*")):
        for version in versions(dataset):
            try:
                manifest = open_snapshot(dataset / version).manifest
            except ToolglotError as error:
                remark(error, "yellow")
                continue
            listed.append(
                {
                    **manifest.model_dump(mode="json", include=fields),
                    "languages": list(manifest.counts["language"]),
                    "latest": version == latest_version(dataset),
                    "path": str(dataset / version),
                }
            )
    _print_listing(listed, _snapshot_cells, as_json)
    if not (listed or as_json):
        remark(f"There is no snapshot in {workspace} yet.")


def _snapshot_cells(snapshot: JsonObject) -> JsonObject:
    change = "+{rows_added} -{rows_removed} ~{rows_changed}"
    return {
        "snapshot": f"{snapshot['name']}@{snapshot['version']}",
        "": "latest" if snapshot["latest"] else "",
        "rows": snapshot["rows"],
        "tools": snapshot["tools"],
        "languages": " ".join(snapshot["languages"]),
        "rows added, removed, changed": snapshot["change"] and change.format(**snapshot["change"]),
    }
