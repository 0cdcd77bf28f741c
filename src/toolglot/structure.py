"""What the graph of a row's calls says about it."""

from typing import Any

from toolglot.canonical import digest
from toolglot.conversation import SEARCH
from toolglot.rows import Call, Row


def assemble_row(**columns: Any) -> Row:
    """A row from its own columns, with those that follow from them filled in."""
    calls = [call for call in columns["calls"] if call.name != SEARCH]
    groups = _connected_groups(calls)
    width, size = len(groups), max(map(len, groups), default=0)
    # One point for each further call, each dependency, and each thing to notice besides the call itself.
    effort = max(0, len(calls) - 1) + max(0, size - 1) + (columns["shape"] not in _PLAIN_SHAPES)
    row = Row(
        **columns,
        appbench_class=_appbench_class(calls),
        parallel_width=width,
        sequential_size=size,
        difficulty=("easy", "medium", "hard")[min(effort, 2)],
    )
    return with_digest(row)


def with_digest(row: Row) -> Row:
    return row.model_copy(update={"digest": digest(row.model_dump_json(exclude={"digest"}))})


_PLAIN_SHAPES = {"single", "repeated", "parallel", "nested"}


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
