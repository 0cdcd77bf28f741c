"""What a run says of itself. Its record and its snapshot's manifest hold the same."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

from toolglot.records import Record
from toolglot.stages import Stage

StageStatus = Literal["completed", "reused", "failed", "not_run"]


class Count(Record):
    kept: int = 0
    rejected: int = 0
    reasons: dict[str, int] = {}  # the commonest first


class StageReport(Count):
    name: Stage
    status: StageStatus
    languages: dict[str, Count] = {}


class Shortfall(Record):
    language: str
    shape: str
    wanted: int
    made: int
    cause: str

    def __str__(self) -> str:
        return f"{self.language} has {self.made} of {self.wanted} {self.shape} rows: {self.cause}"


class Change(Record):
    """The difference from the parent version, in numbers."""

    rows_added: int = 0
    rows_removed: int = 0
    rows_changed: int = 0
    tools_added: int = 0
    tools_removed: int = 0
    tools_changed: int = 0


def top_reasons(reasons: Mapping[str, int], most: int = 3) -> str:
    return ", ".join(f"{reason} {number}" for reason, number in Counter(reasons).most_common(most))


class AuditResult(Record):
    judge: str
    language: str
    defect: str
    planted: int
    refused: int
