"""Every metric that a row and a prediction alone decide, by name."""

from collections.abc import Collection

from toolglot.extensions import METRIC_MODULES, load_extensions
from toolglot.metrics.comparison import Comparison, Metric, Ratio, compare
from toolglot.metrics.gold import Gold, Prediction

ROW_METRICS: dict[str, Metric] = {
    name: metric
    for table in load_extensions("metrics", METRIC_MODULES, "METRICS").values()
    for name, metric in table.items()
}


def score_row(
    gold: Gold, prediction: Prediction | None, without: Collection[str] = ()
) -> tuple[Comparison, dict[str, Ratio]]:
    row = compare(gold, prediction)
    return row, {name: metric(row) for name, metric in ROW_METRICS.items() if name not in without}
