"""The `toolglot` command. Commands import what they need when they run, so that `--help` is quick."""

import ctypes
import gc
import io
import os
import platform
import sys

import typer

from toolglot.cli.build import build, rerun, serve
from toolglot.cli.check import check
from toolglot.cli.console import listen_to_logs, remark
from toolglot.cli.diff_export_publish import diff, export, publish
from toolglot.cli.eval import eval_
from toolglot.cli.import_ import import_
from toolglot.cli.init import init
from toolglot.cli.review import review
from toolglot.cli.show_explain import explain, show
from toolglot.cli.tools_runs_snapshots import runs, snapshots, tools
from toolglot.cli.verify_prune import prune, verify

_MAKE_AND_LIST = (init, build, rerun, serve, tools, runs, snapshots, import_)
_WORK_ON_SNAPSHOTS = (show, explain, check, eval_, diff, export, publish, verify, prune)
_M_ARENA_MAX = -8

app = typer.Typer(
    name="toolglot",
    help="Turn real APIs into multilingual tool-calling datasets.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for command in (*_MAKE_AND_LIST, *_WORK_ON_SNAPSHOTS):
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(review, name="review")


def main() -> None:
    _tune_process()
    listen_to_logs()
    try:
        app()
    except Exception as error:
        from toolglot.storage.failures import cause_of

        if (cause := cause_of(error)) is None:
            raise
        remark(f"Error: {cause}", "red")
        sys.exit(getattr(error, "exit_status", 1))


def _tune_process() -> None:
    """These settings are the command's to make, not a library's. Call it before numpy or pyarrow is imported."""
    os.environ.setdefault("DO_NOT_TRACK", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # rows come in scripts that a locale may lack
    # A build holds many short-lived objects at once, and the default collects far too often for that.
    gc.set_threshold(50_000, 20, 100)
    # Its matrices are small, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's allocator and glibc's both keep memory for each thread that has written a shard: 270 MB in all.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
