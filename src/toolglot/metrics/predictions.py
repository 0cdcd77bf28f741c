"""What a model answered for one row."""

from dataclasses import dataclass, field

from toolglot.canonical import JsonObject


@dataclass(frozen=True, slots=True)
class Predicted:
    name: str
    arguments: JsonObject
    app: str | None = None
    turn: int | None = None  # if made from the gold history: which turn of calls it stands for, from 0
    found: frozenset[str] = frozenset()  # for a search that the row has not recorded, the tools that it finds


@dataclass(frozen=True, slots=True)
class Prediction:
    calls: list[Predicted] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    thought: str = ""
    error: str | None = None  # why it, or a part of it, cannot be read
