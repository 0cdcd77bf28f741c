"""What calls for a new version although the rows and the tool definitions are the same."""

from collections.abc import Callable, Iterable

import pyarrow as pa

from toolglot.canonical import digest
from toolglot.snapshots.manifest import REJECTS, ListedTool, Provenance
from toolglot.snapshots.snapshot import Snapshot
from toolglot.storage.tables import from_table, read_table

_LOSS = ["id", "reason", "detail"]


def is_outdated(
    known: Snapshot,
    provenance: Provenance,
    tools: list[ListedTool],
    rejects: Callable[[], Iterable[tuple[str, pa.Table]]],
) -> bool:
    if known.manifest.private_hosts != provenance.private_hosts or _credits(known.tools()) != _credits(tools):
        return True
    if provenance.recipe is None:
        # An import's rejects are kept nowhere else. A build's are in its shards, and change from night to night.
        stored = read_table(known.path / REJECTS, _LOSS)
        return _losses([stored]) != _losses(table for _, table in rejects())
    # A manifest without the key does not say which reviews it knew of.
    review = provenance.quality.get("review")
    return bool(known.manifest.quality.get("review", review) != review)


def _credits(tools: Iterable[ListedTool]) -> set[tuple[str | None, ...]]:
    return {(tool.source, tool.app, tool.name, tool.licence, tool.terms) for tool in tools}


def _losses(tables: Iterable[pa.Table]) -> list[str]:
    return sorted(digest(reject) for table in tables for reject in from_table(table.select(_LOSS)))
