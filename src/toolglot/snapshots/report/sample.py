"""The rows that the report's browser holds."""

import random
from collections import defaultdict
from itertools import chain, islice, zip_longest

from toolglot.canonical import JsonObject, to_json
from toolglot.snapshots.snapshot import Snapshot

_MOST_ROWS = 150
_MOST_CHARACTERS = 600_000
# Neighbours share a row group, so choosing among a cell's first rows leaves most of a large file unread.
_CHOSEN_AMONG = 1000


def sample(snapshot: Snapshot) -> list[JsonObject]:
    """Rows of each language and shape in turn, so that the rare ones show too."""
    cells: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for row in snapshot.rows(columns=["id", "language", "shape"]):
        if len(cell := cells[row["language"], row["shape"]]) < _CHOSEN_AMONG:
            cell.append(row["id"])
    chance = random.Random(0)
    queues = [chance.sample(ids, min(len(ids), _MOST_ROWS)) for ids in cells.values()]
    chance.shuffle(queues)
    ids = list(islice(filter(None, chain.from_iterable(zip_longest(*queues))), _MOST_ROWS))
    found = {row["id"]: row for row in snapshot.rows_with(ids)}
    rows, room = [], _MOST_CHARACTERS
    for row in (found[chosen] for chosen in ids):
        if (size := len(to_json(row["messages"]))) <= room:
            rows.append(row)
            room -= size
    return rows
