"""A row's right answer and a model's, as scoring needs them. A column is decoded only if it is used."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import takewhile

import pyarrow as pa

from toolglot.arguments import differing_arguments
from toolglot.canonical import Json, JsonObject
from toolglot.conversation import Call, Message, calls_in, results_in
from toolglot.extensions import DIALOGUE_SHAPES
from toolglot.operations import Effect
from toolglot.tools import SEARCH_TOOL, Tool

_PLAIN = ["id", "language", "country", "category", "shape", "appbench_class", "verification", "source"]
_JSON = ["calls", "tools", "messages"]
GOLD_COLUMNS = _PLAIN + _JSON


@dataclass(frozen=True, slots=True)
class Predicted:
    name: str
    arguments: JsonObject
    app: str | None = None
    turn: int | None = None  # if made from the gold history: which turn it stands for, from 0
    found: frozenset[str] = frozenset()  # for a search that the row has not recorded, the tools that it finds


@dataclass(frozen=True, slots=True)
class Prediction:
    calls: list[Predicted] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    thought: str = ""
    error: str | None = None  # why it, or a part of it, cannot be read
    unscored: str | None = None  # the server's fault that kept the model from answering


@lru_cache(maxsize=8192)
def _function(definition: str) -> JsonObject:
    function: JsonObject = json.loads(definition)["function"]
    return function


@dataclass
class Gold:
    index: "ToolIndex"
    id: str
    language: str
    country: str
    category: str
    shape: str
    appbench_class: str | None
    verification: str
    source: str
    stored_calls: list[str]
    stored_tools: list[str]
    stored_messages: list[str]

    @cached_property
    def calls(self) -> list[Call]:
        return [Call.model_validate_json(call) for call in self.stored_calls]

    @cached_property
    def offered(self) -> dict[str, JsonObject]:
        return {function["name"]: function for function in map(_function, self.stored_tools)}

    @cached_property
    def functions(self) -> dict[str, JsonObject]:
        """Those offered, and those that the row's searches found."""
        searches = (call for call in self.calls if call.is_search)
        return self.offered | {found["name"]: found for call in searches for found in self.found_by(call)}

    @cached_property
    def messages(self) -> list[Message]:
        return list(map(json.loads, self.stored_messages))

    @cached_property
    def results(self) -> dict[str, Json]:
        return results_in(self.messages)

    @property
    def is_dialogue(self) -> bool:
        return self.shape in DIALOGUE_SHAPES and self.verification != "imported"

    @cached_property
    def turns(self) -> dict[str, int]:
        """For each call's id, its turn's number: in a dialogue among the user's, or else among those with calls."""
        turns, number = dict[str, int](), -1
        for message in self.messages:
            number += message["role"] == "user" if self.is_dialogue else bool(calls_in(message))
            turns |= {call["id"]: number for call in calls_in(message)}
        return turns

    def effect(self, name: str) -> Effect | None:
        tool = self.index.by_name.get(name)
        return tool.effect if tool and tool.operation else None

    @cached_property
    def writes(self) -> list[Call]:
        return [call for call in self.calls if self.effect(call.name) == "write"]

    def is_free_look(self, call: Predicted) -> bool:
        """Whether this read would do no harm: before a write, or in a dialogue's turn that needs tools at all."""
        is_busy = self.is_dialogue and bool(self.calls) and call.turn in (None, *self.turns.values())
        return self.effect(call.name) == "read" and (bool(self.writes) or is_busy)

    @cached_property
    def replies(self) -> dict[int, str]:
        """What the assistant says after results, by its place in the messages."""
        return {
            at: message["content"]
            for at, message in enumerate(self.messages)
            if message["role"] == "assistant"
            and "tool_calls" not in message
            and self.messages[at - 1]["role"] == "tool"
        }

    def found_by(self, search: Call) -> list[JsonObject]:
        if search.id in self.results:
            return list(self.results[search.id]["tools"])
        # A copy without responses has lost the later searches' too. Each found the tools that are called next.
        following = takewhile(lambda call: not call.is_search, self.calls[self.calls.index(search) + 1 :])
        return [self.index.by_name[call.name].definition["function"] for call in following]

    def needed_from(self, search: Call) -> set[str]:
        """The tools that this search found and the row calls."""
        return {found["name"] for found in self.found_by(search)} & {call.name for call in self.calls}

    def schema(self, name: str) -> JsonObject:
        schema: JsonObject = self.functions.get(name, {}).get("parameters", {})
        return schema

    def recorded_search(self, arguments: JsonObject) -> list[JsonObject] | None:
        """What the row's own search for these keywords found."""
        for call in self.calls:
            if call.is_search and not differing_arguments(SEARCH_TOOL.parameters, call.arguments, arguments):
                return self.found_by(call)
        return None

    def typed(self, name: str, arguments: JsonObject) -> JsonObject:
        read = self.index.readers.get(self.source) if self.verification == "imported" else None
        return read(self.schema(name), arguments) if read else arguments


def gold_rows(table: pa.Table, index: "ToolIndex") -> Iterator[Gold]:
    """The table has at least the `GOLD_COLUMNS` of `Row`."""
    texts = [table[name].cast(pa.list_(pa.string())) for name in _JSON]
    columns = [column.to_pylist() for column in (*(table[name] for name in _PLAIN), *texts)]
    return (Gold(index, *row) for row in zip(*columns, strict=True))


class ToolIndex:
    """All the tools of a dataset, and the ways in which predictions spell their calls."""

    def __init__(
        self,
        tools: Iterable[Tool] = (),
        aliases: Iterable[tuple[str, Tool]] = (),
        readers: Mapping[str, Callable[[JsonObject, JsonObject], JsonObject]] = {},
    ) -> None:
        """An import may have renamed a tool, or read '3' as 3. `aliases` and `readers` do so for predictions."""
        self.tools, self.readers = list(tools), readers
        self.by_name = {tool.name: tool for tool in self.tools}
        self._by_origin: defaultdict[str, list[Tool]] = defaultdict(list)
        for alias, tool in aliases:
            self._by_origin[alias].append(tool)

    def settled(self, call: Predicted, gold: Gold) -> Predicted:
        """The call in the row's terms: its name for the tool, that tool's app if none is given, and its types."""
        if call.name not in gold.functions and (namesakes := self._by_origin.get(call.name)):
            call = replace(call, name=min(namesakes, key=lambda tool: _distance(call, tool, gold)).name)
        app = call.app or next((own.app for own in gold.calls if own.name == call.name), None)
        app = app or (self.by_name[call.name].app if call.name in self.by_name else None)
        return Predicted(call.name, gold.typed(call.name, call.arguments), app, call.turn, call.found)


def _distance(call: Predicted, tool: Tool, gold: Gold) -> tuple[bool, bool, float]:
    """How badly the tool suits a call whose name several apps share."""
    schema, arguments = gold.schema(tool.name), gold.typed(tool.name, call.arguments)
    faults = (
        len(differing_arguments(schema, own.arguments, arguments))
        for own in gold.calls
        if own.name == tool.name
    )
    return tool.app != call.app, tool.name not in gold.functions, min(faults, default=math.inf)
