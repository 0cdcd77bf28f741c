"""A row in its source's own words, before its tools are settled."""

from dataclasses import dataclass, field

from toolglot.canonical import Json, JsonObject
from toolglot.conversation import Message
from toolglot.importers.files import Place

# A tool's app and its name, as the source writes them.
Key = tuple[str, str]


@dataclass(frozen=True)
class DraftCall:
    key: Key
    arguments: JsonObject
    result: Json = None
    # By argument: the number of an earlier step of the row, and a JSON Pointer into its result.
    taken: dict[str, tuple[int, str]] = field(default_factory=dict)
    accepted: dict[str, list[Json]] = field(default_factory=dict)
    found: list[Key] | None = None  # what it finds, if it is a tool search
    is_next: bool = False  # whether it must come after the step before it


DraftTurn = Message | list[DraftCall]  # a message, or the calls of one turn


@dataclass(frozen=True)
class Draft:
    place: Place
    turns: list[DraftTurn]
    id: str | None = None
    has_results: bool = False
    offered: list[Key] | None = None  # None: all tools that the rows of its domain call
    domain: str = ""
    language: str | None = None
    shape: str | None = None  # None: it follows from the calls
    thought: str | None = None

    @property
    def steps(self) -> list[DraftCall]:
        return [step for turn in self.turns if isinstance(turn, list) for step in turn]


def in_turns(steps: list[DraftCall]) -> list[list[DraftCall]]:
    """The steps in their order, with a new turn wherever one needs a result of the current turn."""
    turns: list[list[DraftCall]] = []
    start = 0
    for number, step in enumerate(steps):
        if not turns or any(earlier >= start for earlier, _ in step.taken.values()):
            turns.append([])
            start = number
        turns[-1].append(step)
    return turns


def free_slot(slot: str, arguments: JsonObject) -> str:
    """A slot that is filled twice gives two arguments: `city` and `city_2`."""
    name, number = slot, 1
    while name in arguments:
        number += 1
        name = f"{slot}_{number}"
    return name
