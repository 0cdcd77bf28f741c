"""A snapshot's rows and tools, as scoring needs them. A column is decoded only if it is used."""

import heapq
import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import takewhile

import pyarrow as pa
import pyarrow.parquet as pq

from toolglot.canonical import Json, JsonObject, stable_number
from toolglot.checks.agreement import differing
from toolglot.conversation import SEARCH, results_in
from toolglot.errors import ToolglotError
from toolglot.evaluation.predictions import Predicted
from toolglot.imports.api_bank import SEARCHER
from toolglot.imports.definitions import typed
from toolglot.imports.formats import FORMATS
from toolglot.planning.search import SEARCH_TOOL
from toolglot.rows import Call
from toolglot.snapshots.snapshot import Snapshot
from toolglot.tools import Tool

_PLAIN = ["id", "language", "country", "category", "shape", "appbench_class", "verification", "source"]
_JSON = ["calls", "tools", "messages"]
_WITH_VALUES_AS_TEXT = {name for name, format in FORMATS.items() if format.has_values_as_text}


@lru_cache(maxsize=8192)
def _function(definition: str) -> JsonObject:
    function: JsonObject = json.loads(definition)["function"]
    return function


@dataclass
class Gold:
    known: Mapping[str, Tool]  # all the snapshot's tools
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
        searches = (call for call in self.calls if call.name == SEARCH)
        return self.offered | {found["name"]: found for call in searches for found in self.found_by(call)}

    @cached_property
    def messages(self) -> list[JsonObject]:
        return list(map(json.loads, self.stored_messages))

    @cached_property
    def results(self) -> dict[str, Json]:
        return results_in(self.messages)

    @cached_property
    def turns(self) -> dict[str, int]:
        """For each call's id, the number of its turn among those with calls."""
        calling = (message["tool_calls"] for message in self.messages if "tool_calls" in message)
        return {call["id"]: number for number, calls in enumerate(calling) for call in calls}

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
        following = takewhile(lambda call: call.name != SEARCH, self.calls[self.calls.index(search) + 1 :])
        return [self.known[call.name].definition["function"] for call in following]

    def schema(self, name: str) -> JsonObject:
        schema: JsonObject = self.functions.get(name, {}).get("parameters", {})
        return schema

    def typed(self, name: str, arguments: JsonObject) -> JsonObject:
        """Where the import read the source's '3' as 3, a prediction is read alike."""
        is_text = self.verification == "imported" and self.source in _WITH_VALUES_AS_TEXT
        return typed(self.schema(name), arguments) if is_text else arguments


def sample_of(snapshot: Snapshot, split: str, size: int) -> set[str]:
    """The same rows every time, and a larger sample holds a smaller one."""
    return set(heapq.nsmallest(size, (row["id"] for row in snapshot.rows(split, ["id"])), key=stable_number))


def gold_rows(
    snapshot: Snapshot, known: Mapping[str, Tool], split: str, only: Collection[str] | None
) -> Iterator[Gold]:
    for path in snapshot.files(split):
        try:
            with pq.ParquetFile(path) as file:
                for batch in file.iter_batches(500, columns=_PLAIN + _JSON, use_threads=False):
                    texts = [batch[name].cast(pa.list_(pa.string())) for name in _JSON]
                    columns = [column.to_pylist() for column in (*(batch[name] for name in _PLAIN), *texts)]
                    yield from (
                        Gold(known, *row)
                        for row in zip(*columns, strict=True)
                        if only is None or row[0] in only
                    )
        except (OSError, pa.ArrowException) as error:
            raise ToolglotError(
                f"{path} cannot be read ({error}); `toolglot verify` checks the rest"
            ) from None


class Shelf:
    """All the tools of a snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.tools = list(snapshot.tools())
        self.by_name = {tool.name: tool for tool in self.tools}
        # An import may have renamed a tool, and predictions made elsewhere use its first name.
        self._by_origin: defaultdict[str, list[Tool]] = defaultdict(list, {SEARCHER: [SEARCH_TOOL]})
        for tool in self.tools:
            if tool.verification == "imported":
                self._by_origin[tool.origin].append(tool)

    def settled(self, call: Predicted, gold: Gold) -> Predicted:
        """The call in the row's terms: its name for the tool, that tool's app if none is given, and its types."""
        if call.name not in gold.functions and (namesakes := self._by_origin.get(call.name)):
            call = replace(call, name=min(namesakes, key=lambda tool: _distance(call, tool, gold)).name)
        app = call.app or next((own.app for own in gold.calls if own.name == call.name), None)
        app = app or (self.by_name[call.name].app if call.name in self.by_name else None)
        return Predicted(call.name, gold.typed(call.name, call.arguments), app, call.turn)


def _distance(call: Predicted, tool: Tool, gold: Gold) -> tuple[bool, bool, float]:
    """How badly the tool suits a call whose name several apps share."""
    schema, arguments = gold.schema(tool.name), gold.typed(tool.name, call.arguments)
    faults = (len(differing(schema, own.arguments, arguments)) for own in gold.calls if own.name == tool.name)
    return tool.app != call.app, tool.name not in gold.functions, min(faults, default=math.inf)
