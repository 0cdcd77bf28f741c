"""A candidate on its way through the stages, and the row that it becomes."""

from typing import Literal

from pydantic import Field

from toolglot.canonical import Json, JsonObject
from toolglot.records import Record

Verification = Literal["executed", "simulated", "schema", "imported"]
Side = Literal["train", "test"]
CRITERIA = ("relevance", "practicality", "fluency", "clarity", "specificity")


class Dependency(Record):
    """An argument whose value is found at `pointer` in the result of the earlier `call`."""

    argument: str
    call: str
    pointer: str


class Call(Record):
    id: str
    app: str
    name: str
    arguments: JsonObject
    depends_on: list[Dependency] = []
    # Other values that an imported dataset accepts, by argument. None means that it may be left out.
    accepted: dict[str, list[Json]] = Field(default={}, exclude_if=lambda accepted: not accepted)
    # An imported call may work on what an earlier one left behind, though no argument comes from it.
    after: str | None = Field(default=None, exclude_if=lambda after: after is None)

    @property
    def needs(self) -> set[str]:
        """The ids of the calls that must come before it."""
        return {dependency.call for dependency in self.depends_on} | ({self.after} if self.after else set())


class Score(Record):
    judge: str
    model: str
    relevance: int
    practicality: int
    fluency: int
    clarity: int
    specificity: int
    reason: str

    @property
    def marks(self) -> list[int]:
        return [getattr(self, criterion) for criterion in CRITERIA]

    def passes(self, threshold: float, floor: int) -> bool:
        return sum(self.marks) / len(CRITERIA) >= threshold and min(self.marks) >= min(floor, int(threshold))


class Candidate(Record):
    """A query and the calls that its writer intends. Dependent arguments have no value yet."""

    id: str
    language: str
    shape: str
    tool: str  # the leading one
    split: Side
    query: str
    calls: list[Call]
    thought: str | None = None
    system: str | None = None
    follow_up: str | None = None  # the user's second turn, which gives the withheld value
    withheld: str | None = None
    language_checked: bool = False
    scores: list[Score] = []

    @property
    def spoken(self) -> str:
        """All that the user says."""
        return f"{self.query}\n{self.follow_up}" if self.follow_up else self.query


class Row(Record):
    """One row of a snapshot, generated or imported. The columns are described in docs/snapshots.md."""

    id: str
    language: str
    country: str
    category: str
    shape: str
    query: str
    thought: str | None
    tools: list[JsonObject]
    messages: list[JsonObject]
    calls: list[Call]
    verification: Verification
    split: str
    appbench_class: str | None
    parallel_width: int
    sequential_size: int
    difficulty: str
    language_checked: bool
    scores: list[Score]
    source: str
    digest: str = ""  # of all the other columns
