"""What the calls in a snapshot gave, for judging other calls without an API."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import pyarrow as pa
import pyarrow.parquet as pq

from toolglot.arguments import comparable
from toolglot.canonical import Json, JsonObject, canonical_json, digest
from toolglot.metrics.comparison import Comparison, Pair, Ratio
from toolglot.metrics.gold import Gold, Predicted
from toolglot.snapshots.manifest import RESPONSES
from toolglot.snapshots.snapshot import Snapshot
from toolglot.tools import Tool


def reading_tools(snapshot: Snapshot) -> dict[str, Tool]:
    """Only a read shows in its result what it did: two different writes may both answer "ok"."""
    return {
        tool.name: tool
        for tool in snapshot.tools()
        if tool.verification == "executed" and tool.effect == "read"
    }


class Recorded:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._reads = snapshot, reading_tools(snapshot)
        self._keys: dict[tuple[str, int], set[str]] = {}

    def reproduced(self, row: Comparison) -> Ratio:
        return sum(self.reproduces(row.gold, pair) for pair in row.pairs), len(row.wanted)

    def result(self, gold: Gold, read: Predicted) -> Json:
        """What this read gave in the row, or else in any other. None where it was never made."""
        if (tool := self._reads.get(read.name)) is None:
            return None
        key = call_key(tool, read.arguments)
        own = (
            call for call in gold.calls if call.name == tool.name and call_key(tool, call.arguments) == key
        )
        return next((gold.results.get(call.id) for call in own), None) or json.loads(
            self._results.get(key, "null")
        )

    @cached_property
    def _results(self) -> dict[str, str]:
        return {
            call_key(self._reads[tool], json.loads(arguments)): result
            for tool, arguments, result in self._responses()
            if tool in self._reads
        }

    def reproduces(self, gold: Gold, pair: Pair) -> bool:
        if not pair.wrong:
            return True
        tool = self._reads.get(pair.gold.name)
        if tool is None:
            return False
        outcome = tool.name, hash(canonical_json(gold.results.get(pair.gold.id)))
        if outcome not in self._keys:
            self._keys[outcome] = {
                call_key(tool, json.loads(arguments)) for arguments in self._calls[outcome]
            }
        return call_key(tool, pair.predicted.arguments) in self._keys[outcome]

    @cached_property
    def _calls(self) -> defaultdict[tuple[str, int], list[str]]:
        """The arguments that gave each result of each tool. They stay text, since most are never needed."""
        calls: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
        for tool, arguments, result in self._responses():
            calls[tool, hash(canonical_json(json.loads(result)))].append(arguments)
        return calls

    def _responses(self) -> Iterator[tuple[str, str, str]]:
        with pq.ParquetFile(self._snapshot.path / RESPONSES) as file:
            for batch in file.iter_batches(500, columns=["tool", "arguments", "result"], use_threads=False):
                yield from zip(
                    *(column.cast(pa.string()).to_pylist() for column in batch.columns), strict=True
                )


def call_key(tool: Tool, arguments: JsonObject) -> str:
    return digest(tool.name, comparable(tool.parameters, arguments))
