"""One HTML page that compares the models that were scored on the same rows."""

from collections import Counter
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from toolglot.evaluation import terms
from toolglot.evaluation.tally import GROUPINGS, METRICS, OVERALL, Against, Scores

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["percent"] = lambda share: f"{100 * share:.1f}"


def comparison_page(models: list[Scores], paired: list[Against]) -> str:
    """`paired` sets the first model against the others."""
    # A model lacks a group if its server failed on all the rows of it.
    found = [{(group.by, group.value): group for group in scores.groups} for scores in models]
    names = sorted({name for own in found for name in own})
    lines = {
        by: {name[1]: [own.get(name) for own in found] for name in names if name[0] == by} for by in GROUPINGS
    }
    measured = {metric for scores in models for metric in scores.groups[0].metrics}
    errors = sum((Counter(scores.groups[0].errors) for scores in models), Counter[str]())
    return _templates.get_template("page.html.j2").render(
        models=models,
        verdicts=[terms.verdict(models[0].model, against) for against in paired],
        overall=lines.pop(OVERALL)["all"],
        groupings=lines,
        headline=[metric for metric in terms.HEADLINE if metric in measured],
        others=[metric for metric in METRICS if metric in measured - terms.HEADLINE.keys()],
        errors=[kind for kind, _ in errors.most_common()],
        terms=terms,
    )
