"""What the user sees when a run ends."""

import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import TYPE_CHECKING

from toolglot.canonical import JsonObject
from toolglot.cli.console import print_json, print_table, remark, say
from toolglot.cli.progress import progress_display
from toolglot.reports import top_reasons
from toolglot.runs.ending import watching_runs
from toolglot.runs.run import Run, RunFailed
from toolglot.snapshots.samples import in_brief, sample_rows
from toolglot.snapshots.snapshot import open_snapshot
from toolglot.stages import STAGES
from toolglot.storage.failures import cause_of
from toolglot.storage.ledger import total
from toolglot.storage.parquet import read_dicts
from toolglot.storage.workspace import Workspace

if TYPE_CHECKING:
    from toolglot.flows.estimate import Estimate


def report_run(start: Callable[[], Run], *, as_json: bool, preview: int = 0) -> None:
    """Run it, and tell how it went. A failure is raised again, for its message and exit status."""
    with reporting_failure(as_json), progress_display():
        run = start()
    _show(run, as_json, preview)


@contextmanager
def reporting_failure(as_json: bool) -> Iterator[None]:
    """Tell how far the run got, whatever ends it. `--json` promises its one object also where no run began."""
    # Prefect winds a flow down on SIGTERM, and then calls this handler. The default one would print nothing.
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with watching_runs() as begun:
        try:
            yield
        except RunFailed as failure:
            _show(failure.run, as_json)
            raise
        except Exception as error:
            if as_json:
                print_json(_without_a_run("failed") | {"error": cause_of(error) or repr(error)})
            raise
        except BaseException:
            _show_interrupted(begun[-1].run if begun else None, as_json)
            raise
        finally:
            signal.signal(signal.SIGTERM, usual)


def _show_interrupted(run: Run | None, as_json: bool) -> None:
    """The run may have ended just before the signal came."""
    error = run.error if run else "it was interrupted before a run began. Run the same command again"
    if run:
        _show(run, as_json)
    elif as_json:
        print_json(_without_a_run("failed") | {"error": error})
    if error:
        remark(f"Error: {error}", "red")


def _without_a_run(status: str) -> JsonObject:
    stages = [{"name": stage, "status": "not_run", "kept": 0, "rejected": 0} for stage in STAGES]
    return {"run": None, "status": status, "snapshot": None, "rows": 0, "model_requests": 0, "stages": stages}


def _show(run: Run, as_json: bool, preview: int = 0) -> None:
    answered = (shard.path(Workspace(run.workspace)) for shard in run.shards_of("answer"))
    rows = list(islice(chain.from_iterable(map(read_dicts, answered)), preview))
    if as_json:
        print_json(run.summary() | ({"preview": rows} if preview else {}))
    else:
        _show_stages(run)
        _show_tool_rows(run.tool_rows)
        _show_rows(sample_rows(open_snapshot(run.snapshot), 3) if run.snapshot else map(in_brief, rows))
    for warning in (*run.shortfalls, *run.notes) if run.status == "completed" else ():
        remark(warning, "yellow")
    if not as_json:
        usage = total(run.spending)
        cost = f", cost {usage.cost:.4f}" if usage.cost else ""
        say(f"Run {run.id}: {usage.requests} model requests, {usage.tokens} tokens{cost}.")
        if run.snapshot:
            say(f"{run.rows} rows{', unchanged,' if run.unchanged else ''} in {run.snapshot}", "bold")


def _show_stages(run: Run) -> None:
    rows = [(s.name, s.status, s.kept, s.rejected, top_reasons(s.reasons)) for s in run.stages]
    say("")
    print_table(["stage", "status", "kept", "rejected", "top reasons"], rows)
    say("")


def _show_tool_rows(tool_rows: dict[str, int]) -> None:
    parts = [f"{name} {rows}" for name, rows in tool_rows.items() if rows]
    if parts:
        say(
            f"Rows for each tool: {', '.join(parts if len(parts) <= 20 else [*parts[:10], '…', *parts[-10:]])}.\n"
        )


def _show_rows(rows: Iterable[dict[str, str]]) -> None:
    for row in rows:
        say(f"[{row['language']}] {row['query']}", "bold")
        say(f"  {row['calls'] or 'no call'}", "cyan")
        if row["results"]:
            say(f"  {row['results']}", "dim")
        say(f"  {row['reply']}")
        say("")


def show_estimate(estimate: "Estimate", *, as_json: bool) -> None:
    usage = total(estimate.spending)
    if as_json:
        totals = {"requests": usage.requests, "tokens": usage.tokens, "cost": round(usage.cost, 6)}
        print_json(_without_a_run("completed") | {"estimate": totals | estimate.model_dump()})
        return
    rows = [
        (s.stage, s.role, s.requests, s.input_tokens, s.output_tokens, round(s.cost, 4))
        for s in estimate.spending
    ]
    print_table(
        ["stage", "role", "requests", "input tokens", "output tokens", "cost"],
        [*rows, ("total", "", *usage[:3], round(usage.cost, 4))],
    )
    say(f"Net of the cache, and taking {estimate.assumed_yield:.0%} of new candidates to be accepted.")
    say("No model or API was called.")
    say(f"Hosts to be called: {', '.join(estimate.hosts) or 'none'}")
    say(f"Operations other than GET: {', '.join(estimate.writes) or 'none'}")
    if estimate.batch_waits:
        waits = f"about {estimate.batch_waits} waits of up to a day each"
        say(f"Batches save about {estimate.batch_saving:.4g}, and take {waits}.")
    for command in estimate.commands:
        say(f"Command to be run: {command}")
    if estimate.writes:
        say(
            f"The build may send up to about {estimate.most_writes} writes and {estimate.most_resets} resets."
        )
    for note in estimate.notes:
        remark(note, "yellow")
