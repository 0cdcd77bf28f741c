"""The `toolglot` command. Commands import what they need when they run, so that `--help` is quick."""

import sys

import typer

from toolglot.cli import (
    build,
    diff_export_publish,
    eval,
    import_,
    init,
    review,
    tools_runs_snapshots,
    verify_prune,
)
from toolglot.cli.console import complain, listen_to_logs
from toolglot.cli.process import tune_process

app = typer.Typer(
    name="toolglot",
    help="Turn real APIs into multilingual tool-calling datasets.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for module in (init, build, tools_runs_snapshots, import_, eval, diff_export_publish, verify_prune):
    for command in module.COMMANDS:
        app.command(command.__name__.rstrip("_"))(command)
app.add_typer(review.review, name="review")


def main() -> None:
    tune_process()
    listen_to_logs()
    try:
        app()
    except Exception as error:
        from toolglot.storage.failures import explain

        if (cause := explain(error)) is None:
            raise
        complain(cause)
        sys.exit(getattr(error, "exit_status", 1))
