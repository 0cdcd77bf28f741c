"""A snapshot's rows and tools, as scoring needs them. A column is decoded only if it is used."""

import heapq
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from toolglot.canonical import Json, JsonObject, stable_number
from toolglot.checks.agreement import differing
from toolglot.conversation import SEARCH, results_in
from toolglot.errors import ToolglotError
from toolglot.evaluation.predictions import Predicted
from toolglot.imports.api_bank import SEARCHER
from toolglot.planning.search import MOST_FOUND, SEARCH_TOOL, Keywords
from toolglot.rows import Call
from toolglot.snapshots.snapshot import Snapshot
from toolglot.sources.loose import text

_PLAIN = ["id", "language", "country", "category", "shape", "appbench_class", "verification", "source"]
_JSON = ["calls", "tools", "messages"]


@lru_cache(maxsize=8192)
def _function(definition: str) -> JsonObject:
    function: JsonObject = json.loads(definition)["function"]
    return function


@dataclass
class Gold:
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
        found: list[JsonObject] = self.results[search.id]["tools"]
        return found

    def schema(self, name: str) -> JsonObject:
        schema: JsonObject = self.functions.get(name, {}).get("parameters", {})
        return schema


def sample_of(snapshot: Snapshot, split: str, size: int) -> set[str]:
    """The same rows every time, and a larger sample holds a smaller one."""
    return set(heapq.nsmallest(size, (row["id"] for row in snapshot.rows(split, ["id"])), key=stable_number))


def gold_rows(snapshot: Snapshot, split: str, only: Collection[str] | None) -> Iterator[Gold]:
    for path in snapshot.files(split):
        try:
            with pq.ParquetFile(path) as file:
                for batch in file.iter_batches(500, columns=_PLAIN + _JSON, use_threads=False):
                    texts = [batch[name].cast(pa.list_(pa.string())) for name in _JSON]
                    columns = [column.to_pylist() for column in (*(batch[name] for name in _PLAIN), *texts)]
                    yield from (
                        Gold(*row) for row in zip(*columns, strict=True) if only is None or row[0] in only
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
        self._renamed: dict[tuple[str | None, str], str] = {(None, SEARCHER): SEARCH}
        for tool in self.tools:
            if tool.verification == "imported":
                self._renamed[None, tool.origin] = self._renamed[tool.app, tool.origin] = tool.name

    def settled(self, call: Predicted, gold: Gold) -> Predicted:
        """The call under the row's name for its tool, and with that tool's app if it names none."""
        name = call.name
        if name not in gold.functions:
            name = self._renamed.get((call.app, name)) or self._renamed.get((None, name), name)
        app = call.app or next((own.app for own in gold.calls if own.name == name), None)
        app = app or (self.by_name[name].app if name in self.by_name else None)
        return Predicted(name, call.arguments, app, call.turn)

    def search(self, arguments: JsonObject, gold: Gold) -> list[JsonObject]:
        """What the row's own search for these keywords found, or else the tools that share the most words."""
        for call in gold.calls:
            if call.name == SEARCH and not differing(SEARCH_TOOL.parameters, call.arguments, arguments):
                return gold.found_by(call)
        _, scores = self._keywords.match(text(arguments.get("keywords")))
        best = [self.tools[at] for at in np.argsort(-scores, kind="stable")[:MOST_FOUND] if scores[at]]
        return [gold.functions.get(tool.name, tool.definition["function"]) for tool in best]

    @cached_property
    def _keywords(self) -> Keywords:
        return Keywords(self.tools)
