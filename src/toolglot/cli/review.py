"""The commands for review by people."""

from pathlib import Path
from typing import Annotated

import typer

from toolglot.cli.console import say
from toolglot.cli.options import DEFAULT_WORKSPACE, SnapshotName, WorkspaceFolder
from toolglot.errors import UsageError

review = typer.Typer(help="Have people check a sample of rows in a spreadsheet.", no_args_is_help=True)


@review.command()
def sample(
    snapshot: SnapshotName,
    out: Annotated[Path, typer.Option(help="The .xlsx or .csv file to write.")] = Path("review.xlsx"),
    rows: Annotated[
        int, typer.Option(min=1, max=20_000, help="How many, spread over languages and shapes.")
    ] = 100,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Write a stratified sample as a spreadsheet."""
    from toolglot.reviews.sheets import write_sheet
    from toolglot.snapshots.samples import spread_ids
    from toolglot.snapshots.snapshot import load_snapshot

    opened = load_snapshot(snapshot, workspace)
    write_sheet(out.resolve(), opened.manifest.name, opened.rows_with(spread_ids(opened, rows)))
    say(
        f"Wrote {out}. Fill in verdict (accept or reject) or corrected_query, then: toolglot review apply {out}"
    )


@review.command()
def apply(
    sheet: Annotated[Path, typer.Argument(help="A filled-in sheet, as .xlsx or CSV.")],
    overrule: Annotated[
        bool, typer.Option("--overrule", help="Let this sheet undo earlier rejections and corrections.")
    ] = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Store a sheet's verdicts, corrected queries and notes. The next build uses them."""
    from toolglot.reviews.sheets import read_sheet
    from toolglot.reviews.store import load_reviews, save_reviews
    from toolglot.storage.workspace import Workspace

    folder, found = Workspace.at(workspace), read_sheet(sheet)
    if not found:
        raise UsageError(f"{sheet} holds no verdict, corrected query or note")
    datasets = sorted({dataset for dataset, _ in found})
    if strangers := [dataset for dataset in datasets if not (folder.snapshots / dataset).is_dir()]:
        raise UsageError(
            f"the workspace {folder.root} has no dataset {strangers[0]}; name its own with --workspace"
        )
    for dataset in datasets:
        given = [review for name, review in found if name == dataset]
        with folder.lock(f".reviews-{dataset}"):
            reviews = load_reviews(folder, dataset)
            disputed = [review.row for review in given if reviews.add(review, overrule=overrule)]
            save_reviews(folder, dataset, reviews)
        accepted = sum(review.accepted is True for review in given)
        rejected = sum(review.accepted is False for review in given)
        corrected = sum(bool(review.corrected_query) for review in given)
        noted = sum(bool(review.note) for review in given)
        say(
            f"{dataset}: {accepted} accepted, {rejected} rejected, {corrected} corrected, {noted} with a note. "
            "The next build uses them."
        )
        if disputed:
            outcome = "is undone" if overrule else "stands unless you add --overrule"
            say(
                f"On {len(disputed)} rows this sheet differs from an earlier rejection or correction, "
                f"which {outcome}: {', '.join(disputed)}",
                "yellow",
            )
