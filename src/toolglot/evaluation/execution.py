"""Whether a predicted call gives the result that the gold call gives."""

import json
import secrets
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import pyarrow as pa
import pyarrow.parquet as pq

from toolglot.canonical import JsonObject, canonical_json, digest
from toolglot.checks.arguments import comparable, fault_in, without_unset
from toolglot.evaluation.gold import Gold, Shelf
from toolglot.evaluation.pairing import Pair
from toolglot.recipes.recipe import Recipe
from toolglot.rows import Call
from toolglot.running.job import Job
from toolglot.running.session import Session
from toolglot.snapshots.manifest import RESPONSES
from toolglot.snapshots.snapshot import Snapshot
from toolglot.storage.workspace import Workspace
from toolglot.tools import Tool


def _reading_tool(shelf: Shelf, name: str) -> Tool | None:
    """Only a read shows in its result what it did: two different writes may both answer "ok"."""
    tool = shelf.by_name.get(name)
    is_read = tool and tool.verification == "executed" and tool.operation and tool.operation.method == "GET"
    return tool if is_read else None


class Recorded:
    def __init__(self, snapshot: Snapshot, shelf: Shelf) -> None:
        self._snapshot, self._shelf = snapshot, shelf
        self._keys: dict[tuple[str, int], set[str]] = {}

    def reproduces(self, gold: Gold, pair: Pair) -> bool:
        if not pair.wrong:
            return True
        tool = _reading_tool(self._shelf, pair.gold.name)
        if tool is None:
            return False
        outcome = tool.name, hash(canonical_json(gold.results.get(pair.gold.id)))
        if outcome not in self._keys:
            self._keys[outcome] = {_key(tool, json.loads(arguments)) for arguments in self._calls[outcome]}
        return _key(tool, pair.predicted.arguments) in self._keys[outcome]

    @cached_property
    def _calls(self) -> defaultdict[tuple[str, int], list[str]]:
        """The arguments that gave each result of each tool. They stay text, since most are never needed."""
        calls: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
        with pq.ParquetFile(self._snapshot.path / RESPONSES) as file:
            for batch in file.iter_batches(500, columns=["tool", "arguments", "result"], use_threads=False):
                columns = (column.cast(pa.string()).to_pylist() for column in batch.columns)
                for tool, arguments, result in zip(*columns, strict=True):
                    calls[tool, hash(canonical_json(json.loads(result)))].append(arguments)
        return calls


def _key(tool: Tool, arguments: JsonObject) -> str:
    return digest(tool.name, comparable(tool.parameters, arguments))


class Live:
    """Makes the gold call anew too, since an API's data may have changed."""

    def __init__(self, session: Session, shelf: Shelf) -> None:
        self._session, self._shelf = session, shelf
        self._results: dict[str, str | None] = {}

    def result(self, name: str, arguments: JsonObject) -> str | None:
        """A digest of the result, or None if the call fails or may not be made."""
        tool = _reading_tool(self._shelf, name)
        if tool is None or fault_in(tool, arguments := without_unset(tool, arguments)):
            return None
        if (key := _key(tool, arguments)) not in self._results:
            outcome = self._session.run(self._session.caller.call(tool, arguments))
            self._results[key] = digest(outcome.result) if outcome.is_alive else None
        return self._results[key]

    def reproduced(self, wanted: list[Call], pairs: list[Pair]) -> tuple[int, int]:
        """How many gold calls had their result reproduced, and how many still have one."""
        results = {call.id: result for call in wanted if (result := self.result(call.name, call.arguments))}
        same = sum(
            results[pair.gold.id] == self.result(pair.gold.name, pair.predicted.arguments)
            for pair in pairs
            if pair.gold.id in results
        )
        return same, len(results)


@contextmanager
def live_calls(recipe: Recipe, workspace: Workspace, shelf: Shelf) -> Iterator[Live]:
    """The recipe gives the credentials, and the limits on what may be called."""
    session = Session(Job(run=f"eval-{secrets.token_hex(8)}", root=workspace.root, recipe=recipe))
    try:
        yield Live(session, shelf)
    finally:
        session.close()
