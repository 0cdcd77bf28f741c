"""The command that scores models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from toolglot.cli.console import print_json, print_table, remark, say
from toolglot.cli.options import DEFAULT_WORKSPACE, AsJson, SnapshotName, WorkspaceFolder
from toolglot.errors import UsageError

if TYPE_CHECKING:
    from toolglot.evaluation.tally import Rate, Scores

BaseUrl = Annotated[str | None, typer.Option(metavar="URL", help="The model's OpenAI-compatible server.")]
ApiKeyEnv = Annotated[str | None, typer.Option(metavar="NAME", help="The variable that holds its key.")]
Concurrency = Annotated[int, typer.Option(min=1, max=4096, help="Requests in flight.")]
RoleSettings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="'KEY = VALUE'", help="Any other key of a recipe's role. May be repeated."),
]


def eval_(
    snapshot: SnapshotName,
    predictions: Annotated[Path | None, typer.Option(metavar="FILE", help="JSON Lines to score.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A model to run, or `embedded`.")] = None,
    base_url: BaseUrl = None,
    api_key_env: ApiKeyEnv = None,
    concurrency: Concurrency = 16,
    settings: RoleSettings = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Ask the model again, as after training it under the same name.")
    ] = False,
    split: Annotated[str, typer.Option(help="The split to score, or `all`.")] = "test",
    sample: Annotated[int | None, typer.Option(min=1, help="Score a fixed sample of this many rows.")] = None,
    gold_history: Annotated[
        bool, typer.Option("--gold-history", help="Ask for each turn after the gold ones, as API-Bank does.")
    ] = False,
    live: Annotated[
        Path | None,
        typer.Option(
            metavar="RECIPE",
            help="Also make the calls, with this recipe's credentials. Writes need its reset.",
        ),
    ] = None,
    trials: Annotated[
        int,
        typer.Option(
            min=1, metavar="K", help="With --live, play each row that writes this often, for pass^k."
        ),
    ] = 1,
    against: Annotated[
        str | None,
        typer.Option(
            metavar="OTHER",
            help="Say which is better: a file of predictions, a model scored before, or one at the same server.",
        ),
    ] = None,
    metric: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Show every overall rate, and this metric for each group of rows."),
    ] = None,
    html: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write a page of all models scored on these rows. Works alone too."
        ),
    ] = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Score a model, or a file of its predictions, on a snapshot."""
    options = dict(locals())
    from toolglot.cli.progress import progress_display
    from toolglot.evaluation.evaluating import evaluate
    from toolglot.evaluation.tally import METRICS

    if unknown := [name for name in metric or () if name not in METRICS]:
        raise UsageError(f"'{unknown[0]}' is no metric; use {', '.join(METRICS)}")
    with progress_display():
        scores = evaluate(
            **{name: value for name, value in options.items() if name not in ("metric", "as_json")}
        )
    if as_json:
        print_json(scores.summary())
    else:
        _show(scores, metric)
    for warning in scores.warnings:
        remark(f"Warning: {warning}", "yellow")


def _show(scores: "Scores", metrics: list[str] | None) -> None:
    from toolglot.evaluation.terms import ERRORS, HEADLINE, in_points, verdict

    overall, against = scores.groups[0], scores.against
    right = overall.metrics["success"]
    say(f"{scores.model} on {scores.snapshot}, split {scores.split}: {overall.rows} rows", "bold")
    say(f"It got {right.numerator:.0f} of them wholly right. Rates are percentages, with 95% intervals.")
    say("")
    if metrics:
        _show_metrics(scores, metrics)
    else:
        shown = [metric for metric in HEADLINE if metric in overall.metrics]
        languages = [group for group in scores.groups if group.by == "language"]
        print_table(
            ["language", "rows", *(HEADLINE[metric] for metric in shown)],
            [
                (group.value, group.rows, *(_percent(group.metrics.get(metric)) for metric in shown))
                for group in ([overall, *languages] if len(languages) > 1 else languages)
            ],
        )
        if "pass_k" in overall.metrics:
            say(f"Rows that passed every trial (pass^{scores.trials}): {_percent(overall.metrics['pass_k'])}")
    say("")
    for kind, number in overall.errors.items():
        say(f"{number:>{len(str(max(overall.errors.values())))}} × it {ERRORS[kind]} ({kind})")
    if against:
        say("")
        say(verdict(scores.model, against), "bold")
    if against and len(against.languages) > 1:
        print_table(
            ["language", "rows", "difference", "better"],
            [
                (name, one.rows, in_points(one), one.better or "too close")
                for name, one in against.languages.items()
            ],
        )
    say(f"{scores.model_requests} model requests. Predictions: {scores.predictions}")


def _show_metrics(scores: "Scores", metrics: list[str]) -> None:
    overall, *groups = scores.groups
    print_table(
        ["metric", "% (95% interval)", "count"],
        [
            (
                f"pass_k (pass^{scores.trials})" if metric == "pass_k" else metric,
                _percent(rate),
                f"{rate.numerator:.7g} of {rate.denominator:.0f}",
            )
            for metric, rate in overall.metrics.items()
        ],
    )
    say("")
    print_table(
        ["by", "", "rows", *metrics],
        [
            (group.by, group.value, group.rows, *(_percent(group.metrics.get(metric)) for metric in metrics))
            for group in groups
        ],
    )


def _percent(rate: "Rate | None") -> str:
    return f"{100 * rate.value:5.1f} ({100 * rate.low:.0f}-{100 * rate.high:.0f})" if rate else ""
