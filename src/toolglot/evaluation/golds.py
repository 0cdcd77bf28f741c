"""A snapshot's rows and tools, as scoring needs them."""

from collections.abc import Iterator

from toolglot.importers.api_bank import SEARCHER
from toolglot.importers.definitions import typed
from toolglot.importers.table import FORMATS
from toolglot.metrics.gold import GOLD_COLUMNS, Gold, ToolIndex, gold_rows
from toolglot.snapshots.snapshot import ALL, Snapshot
from toolglot.tools import SEARCH_TOOL


def tool_index(snapshot: Snapshot) -> ToolIndex:
    tools = list(snapshot.tools())
    origins = [(tool.origin, tool) for tool in tools if tool.verification == "imported"]
    readers = {name: typed for name, known in FORMATS.items() if known.has_values_as_text}
    return ToolIndex(tools, [(SEARCHER, SEARCH_TOOL), *origins], readers)


def golds_of(snapshot: Snapshot, index: ToolIndex, split: str = ALL) -> Iterator[Gold]:
    return (gold for batch in snapshot.batches(split, GOLD_COLUMNS) for gold in gold_rows(batch, index))
