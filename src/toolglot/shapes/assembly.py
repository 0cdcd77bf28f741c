"""Putting a row together, with the columns that follow from its shape and the graph of its calls."""

from typing import Any

from toolglot.conversation import Call
from toolglot.rows import Row
from toolglot.shapes.table import SHAPES

_DERIVED = ("appbench_class", "parallel_width", "sequential_size", "difficulty", "digest")


def assemble_row(**columns: Any) -> Row:
    """A row from its own columns, with those that follow from them filled in."""
    calls = [call for call in columns["calls"] if not call.is_search]
    groups = _connected_groups(calls)
    width, size = len(groups), max(map(len, groups), default=0)
    # One point for each further call, each dependency, and each thing to notice besides the call itself.
    is_plain = columns["shape"] in SHAPES and SHAPES[columns["shape"]].is_plain
    effort = max(0, len(calls) - 1) + max(0, size - 1) + (not is_plain)
    row = Row(
        **columns,
        appbench_class=_appbench_class(calls),
        parallel_width=width,
        sequential_size=size,
        difficulty=("easy", "medium", "hard")[min(effort, 2)],
    )
    return row.with_digest()


def reassembled(row: Row, **columns: object) -> Row:
    """The row with these columns replaced, and the digest to match."""
    return assemble_row(**{name: value for name, value in row if name not in _DERIVED} | columns)


def _appbench_class(calls: list[Call]) -> str | None:
    """Single or multiple apps, then a single call or multiple calls in some app."""
    apps = {call.app for call in calls}
    return ("S" if len(apps) == 1 else "M") + ("S" if len(calls) == len(apps) else "M") if calls else None


def _connected_groups(calls: list[Call]) -> list[set[str]]:
    groups: list[set[str]] = []
    for call in calls:
        needed = call.needs
        joined = {call.id}.union(*(group for group in groups if group & needed))
        groups = [*(group for group in groups if not group & needed), joined]
    return groups
