"""Whether a predicted call gives the result that the gold call gives now."""

from toolglot.apis.executors import Executors
from toolglot.arguments import fault_in, without_unset
from toolglot.canonical import JsonObject, digest
from toolglot.metrics.comparison import Comparison, Ratio
from toolglot.snapshots.recorded import call_key, reading_tools
from toolglot.snapshots.snapshot import Snapshot


class Live:
    """Makes the gold call anew too, since an API's data may have changed."""

    def __init__(self, snapshot: Snapshot, executors: Executors) -> None:
        self._reads, self._executors = reading_tools(snapshot), executors
        self._results: dict[str, str | None] = {}

    async def result(self, name: str, arguments: JsonObject) -> str | None:
        """A digest of the result, or None if the call fails or may not be made."""
        tool = self._reads.get(name)
        if tool is None or fault_in(tool, arguments := without_unset(tool, arguments)):
            return None
        if (key := call_key(tool, arguments)) not in self._results:
            outcome = await self._executors.call(tool, arguments)
            self._results[key] = digest(outcome.result) if outcome.is_alive else None
        return self._results[key]

    async def reproduced(self, row: Comparison) -> Ratio:
        """How many gold calls had their result reproduced, and how many still have one."""
        results = {
            call.id: result for call in row.wanted if (result := await self.result(call.name, call.arguments))
        }
        same = [
            results[pair.gold.id] == await self.result(pair.gold.name, pair.predicted.arguments)
            for pair in row.pairs
            if pair.gold.id in results
        ]
        return sum(same), len(results)
