"""The command that audits conversations."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from toolglot.cli.console import print_json, remark, say
from toolglot.cli.options import DEFAULT_WORKSPACE, AsJson, WorkspaceFolder
from toolglot.errors import UsageError


def check(
    conversations: Annotated[
        str, typer.Argument(help="JSON Lines with id, language, tools and messages; or a snapshot.")
    ],
    recipe: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Ask this recipe's judges too. Without it, only certain faults reject."
        ),
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="TAG", help="The language of lines that name none.")
    ] = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Put finished conversations through a build's checks and judges."""
    from toolglot.evaluation.checking import check_all
    from toolglot.recipes.loading import load_recipe
    from toolglot.storage.workspace import Workspace

    loaded = load_recipe(recipe.resolve(), unused_roles=("writer", "solver")) if recipe else None
    reasons, kept, doubted = Counter[str](), 0, 0
    for checked in check_all(conversations, loaded, Workspace.at(workspace), language):
        if as_json:
            print_json(checked.model_dump())
        elif not checked.kept:
            say(f"{checked.id}: {checked.reason}: {checked.detail}")
        reasons.update([checked.reason] if checked.reason else [])
        kept, doubted = kept + checked.kept, doubted + (checked.kept and bool(checked.doubts))
    if not kept + reasons.total():
        raise UsageError(f"{conversations} holds no conversation")
    causes = ", ".join(f"{reason} {number}" for reason, number in reasons.most_common())
    remark(f"{kept} kept, {reasons.total()} rejected{f' ({causes})' if causes else ''}.")
    if not recipe:
        remark(
            f"{doubted} of those kept have doubts, which --json lists. Add --recipe to have a judge read them all."
        )
