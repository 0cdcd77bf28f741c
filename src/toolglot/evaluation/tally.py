"""Rows' ratios added up into rates with confidence intervals, overall and for each group of rows."""

import math
from array import array
from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from toolglot.canonical import JsonObject
from toolglot.conversation import Call, call_text, user_texts
from toolglot.metrics.comparison import Comparison, Ratio
from toolglot.metrics.gold import Predicted
from toolglot.metrics.table import ROW_METRICS
from toolglot.records import Record
from toolglot.shapes.table import SHAPES

FORMAT_VERSION = 1
OVERALL = "overall"
_PROMISED = ("api_f1", "parameter_f1", "lcs_f1", "app_f1")
METRICS = (*ROW_METRICS, "execution", "live_execution", "end_state", "pass_k")
GROUPINGS = (OVERALL, "language", "country", "category", "shape", "class", "level")
_LEVELS = ("1 call", "2 retrieve and call", "3 plan, retrieve and call")  # by the searches that a shape takes
_Z = 1.959964  # for 95%
_EXAMPLES, _EXAMPLE_CHARS = 3, 600  # of each kind of error


class Rate(Record):
    value: float
    low: float
    high: float
    numerator: float
    denominator: float


class Group(Record):
    by: str
    value: str
    rows: int
    metrics: dict[str, Rate]  # without those that have nothing to measure
    errors: dict[str, int]


class Example(Record):
    id: str
    query: str
    expected: str
    predicted: str


class Difference(Record):
    """In the share of rows that are right, between two models on the same rows."""

    rows: int
    only_this: int  # the rows that only this model got right
    only_other: int
    value: float
    low: float
    high: float
    better: str | None  # None where it is too close to call


class Against(Record):
    model: str
    overall: Difference
    languages: dict[str, Difference]


class Tally:
    def __init__(self) -> None:
        self.failed: list[str] = []
        self.examples: defaultdict[str, list[Example]] = defaultdict(list)
        self._ratios = array("d")
        self._members: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        self._errors: list[list[str]] = []  # by row

    def add(self, row: Comparison, ratios: dict[str, Ratio]) -> None:
        gold, errors = row.gold, row.errors
        self.failed += [gold.id] if errors else []
        for kind in dict.fromkeys(errors):
            if len(self.examples[kind]) < _EXAMPLES:
                self.examples[kind].append(_example(row))
        for metric in METRICS:
            self._ratios.extend(ratios.get(metric, (0, 0)))
        level = _LEVELS[min(SHAPES[gold.shape].searches, 2) if gold.shape in SHAPES else 0]
        values = "all", gold.language, gold.country, gold.category, gold.shape, gold.appbench_class, level
        for by, value in zip(GROUPINGS, values, strict=True):
            if value:
                self._members[by, value].append(len(self._errors))
        self._errors.append(errors)

    def groups(self) -> list[Group]:
        """The first is of all rows."""
        ratios = np.frombuffer(self._ratios).reshape(len(self._errors), len(METRICS), 2)
        groups = []
        for by, value in sorted(self._members, key=lambda group: (GROUPINGS.index(group[0]), group[1])):
            members = self._members[by, value]
            own = ratios[members]
            rates = {
                metric: rate(own[:, at, 0], own[:, at, 1])
                for at, metric in enumerate(METRICS)
                if own[:, at, 1].any()
            }
            errors = dict(Counter(error for row in members for error in self._errors[row]).most_common())
            groups.append(Group(by=by, value=value, rows=len(own), metrics=rates, errors=errors))
        return groups


def _example(row: Comparison) -> Example:
    def shown(calls: list[Call] | list[Predicted]) -> str:
        return "\n".join(call_text(call.name, call.arguments) for call in calls)

    instead = row.prediction.error or " ".join(row.prediction.replies)
    texts = {
        "query": "\n".join(user_texts(row.gold.messages)),
        "expected": shown(row.wanted) or "no call",
        "predicted": shown(row.prediction.calls) or f"no call: {instead}".removesuffix(": "),
    }
    return Example(id=row.gold.id, **{name: text[:_EXAMPLE_CHARS] for name, text in texts.items()})


def difference(rows: set[str], this: "Scores", other: "Scores") -> Difference:
    """Bonett and Price's interval for paired shares, which holds for few rows too."""
    mine, theirs = (rows.intersection(scores.failed or ()) for scores in (this, other))
    wins, losses, size = len(theirs - mine), len(mine - theirs), len(rows) + 2
    centre = (wins - losses) / size
    reach = _Z * math.sqrt(((wins + losses + 2) / size - centre**2) / size)
    low, high = round(max(-1.0, centre - reach), 6), round(min(1.0, centre + reach), 6)
    return Difference(
        rows=len(rows),
        only_this=wins,
        only_other=losses,
        value=(wins - losses) / len(rows),
        low=low,
        high=high,
        better=this.model if low > 0 else other.model if high < 0 else None,
    )


def rate(numerators: NDArray[np.float64], denominators: NDArray[np.float64]) -> Rate:
    """Wilson's interval. A row's calls fail together, so the sample's size is found from the variance by row."""
    right, total = float(numerators.sum()), float(denominators.sum())
    share = right / total
    variance = float(((numerators - share * denominators) ** 2).sum()) / total**2
    size = (
        min(share * (1 - share) / variance, total)
        if variance > 1e-12
        else int(np.count_nonzero(denominators))
    )
    centre = (share + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
    reach = _Z * math.sqrt(share * (1 - share) / size + (_Z / (2 * size)) ** 2) / (1 + _Z**2 / size)
    low, high = round(max(0.0, centre - reach), 6), round(min(1.0, centre + reach), 6)
    return Rate(value=share, low=low, high=high, numerator=right, denominator=total)


class Scores(Record):
    format: int = FORMAT_VERSION
    snapshot: str
    split: str
    model: str
    predictions: str
    model_requests: int
    trials: int = 1  # the k of `pass_k`
    groups: list[Group]
    unknown_ids: list[str]
    unscored: dict[str, str] = {}  # by row: the server's fault
    warnings: list[str]
    failed: list[str] | None = None  # the rows with an error; None in scores that were kept without them
    examples: dict[str, list[Example]] = {}  # by kind of error
    against: Against | None = None

    def summary(self) -> JsonObject:
        """What `--json` prints."""
        overall = self.groups[0]
        # With nothing to find and nothing predicted, an F1 is 1.
        rates = dict.fromkeys(_PROMISED, 1.0) | {
            metric: rate.value for metric, rate in overall.metrics.items()
        }
        return {
            "overall": {"rows": overall.rows, **rates},
            "errors": overall.errors,
            **self.model_dump(exclude={"failed"}),
        }
