"""A candidate on its way through the stages, and the row that it becomes."""

from typing import Annotated, Literal, Self

from pydantic import GetPydanticSchema

from toolglot.canonical import JsonObject, digest
from toolglot.conversation import Call, Message, text_message
from toolglot.records import Record

Verification = Literal["executed", "simulated", "schema", "imported"]
SplitName = Literal["train", "test"]
# To decline is to have no tool for it, and to refuse is to be forbidden. A call that is to fail meets a real error.
Expectation = Literal["call", "ask", "decline", "refuse", "fail", "chat"]
# Stored as they come, since an imported dataset may have roles of its own.
StoredMessage = Annotated[Message, GetPydanticSchema(lambda _, schema_of: schema_of(JsonObject))]
CRITERIA = ("relevance", "practicality", "fluency", "clarity", "specificity")


class Score(Record):
    judge: str
    model: str
    relevance: int
    practicality: int
    fluency: int
    clarity: int
    specificity: int
    reason: str

    def __str__(self) -> str:
        return f"{', '.join(f'{name} {getattr(self, name)}' for name in CRITERIA)}: {self.reason}"

    @property
    def values(self) -> list[int]:
        return [getattr(self, criterion) for criterion in CRITERIA]

    @property
    def mean(self) -> float:
        return sum(self.values) / len(CRITERIA)

    def passes(self, threshold: float, floor: int) -> bool:
        return self.mean >= threshold and min(self.values) >= min(floor, int(threshold))


class Turn(Record):
    """What the user says, and what the assistant should do about it."""

    text: str
    goal: str = ""  # in a dialogue: what the user wants. Only the first turn has its text beforehand
    expects: Expectation = "call"
    # The calls that serve it. Where the assistant should decline, their tools are not offered.
    calls: list[Call] = []
    missing: str | None = None  # the argument to ask for, which the next turn gives


class Candidate(Record):
    """A conversation as its writer intends it. Dependent arguments have no value yet."""

    id: str
    language: str
    shape: str
    tool: str  # the leading one
    split: SplitName
    turns: list[Turn]
    thought: str | None = None
    system: str | None = None
    fields: dict[str, list[str]] = {}  # by tool: the fields of its results that the answer needs
    region: str | None = None  # whose variety of the language the writer was asked for
    rivals: list[str] = []  # tools that are offered too, and must not be called
    lookups: list[str] = []  # tools that are offered too, since the assistant may need them on its way
    persona: str = ""  # in a dialogue: who the user is, and all that they know
    searches: int = 0  # the fewest tool searches; with any, only the search is offered
    language_checked: bool = False
    doubts: list[str] = []
    scores: list[Score] = []

    @property
    def query(self) -> str:
        return self.turns[0].text

    @property
    def spoken(self) -> str:
        """All that the user says, or is to say."""
        return "\n".join(turn.text or turn.goal for turn in self.turns)

    @property
    def is_dialogue(self) -> bool:
        return bool(self.turns[0].goal)

    @property
    def calls(self) -> list[Call]:
        return [call for turn in self.turns for call in turn.calls]

    @property
    def messages(self) -> list[Message]:
        """All but the assistant's."""
        opening = [text_message("system", self.system)] if self.system else []
        return opening + [text_message("user", turn.text) for turn in self.turns if turn.text]

    @property
    def evidence(self) -> JsonObject:
        """What its `Reject` keeps of it."""
        own = {"tool": self.tool, "query": self.query, "messages": self.messages}
        return (
            own
            | self.model_dump(include={"scores", "doubts"})
            | {"calls": [call.model_dump() for call in self.calls]}
        )

    def with_query(self, query: str) -> "Candidate":
        first, *later = self.turns
        return self.updated(turns=[first.updated(text=query), *later])


class Row(Record):
    """One row of a snapshot, generated or imported. The columns are described in docs/snapshots.md.

    A column that is added needs a default, which stands for it in the snapshots written before.
    """

    id: str
    language: str
    country: str
    category: str
    shape: str
    query: str
    thought: str | None
    tools: list[JsonObject]
    messages: list[StoredMessage]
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

    def with_digest(self) -> Self:
        """A column at its default is left out, so that adding one changes no row's digest."""
        unset = {
            name for name, field in type(self).model_fields.items() if getattr(self, name) == field.default
        }
        return self.updated(digest=digest(self.model_dump_json(exclude=unset | {"digest"})))
