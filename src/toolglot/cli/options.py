"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

RecipeFile = Annotated[
    Path | None,
    typer.Argument(help="The default is ./toolglot.toml, or else the built-in trial.", show_default=False),
]
SnapshotName = Annotated[str, typer.Argument(help="A folder, NAME (its latest) or NAME@VERSION.")]
WorkspaceFolder = Annotated[
    Path,
    typer.Option(
        "--workspace", envvar="TOOLGLOT_WORKSPACE", help="The folder for the cache, runs and snapshots."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON Lines only.")]
AcceptDrop = Annotated[
    bool, typer.Option("--accept-drop", help="Write the snapshot even if it has lost many rows or tools.")
]

DEFAULT_WORKSPACE = Path("data")


def either(names: tuple[str, ...]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}."
