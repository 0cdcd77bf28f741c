"""One HTML page that compares the models that were scored on the same rows."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from toolglot.evaluation.tally import GROUPINGS, METRICS, Scores

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["percent"] = lambda share: f"{100 * share:.1f}"


def comparison_page(models: list[Scores]) -> str:
    """The models met the same rows, so their groups of rows are the same, and in the same order."""
    overall, *groups = zip(*(scores.groups for scores in models), strict=True)
    return _templates.get_template("page.html.j2").render(
        models=models,
        overall=overall,
        groupings={by: [group for group in groups if group[0].by == by] for by in GROUPINGS[1:]},
        metrics=[metric for metric in METRICS if any(metric in group.metrics for group in overall)],
        errors=sorted({kind for group in overall for kind in group.errors}),
    )
