"""A few rows, in brief, for a person to glance at."""

from collections import Counter
from collections.abc import Iterator, Mapping

from toolglot.canonical import JsonObject, to_json
from toolglot.conversation import results_in
from toolglot.lenient_json import listed
from toolglot.records import Reason
from toolglot.snapshots.manifest import REJECTS
from toolglot.snapshots.snapshot import Snapshot
from toolglot.storage.parquet import read_dicts
from toolglot.thinning import excerpt

_RESULT_CHARS = 200


def spread_ids(snapshot: Snapshot, count: int, among: int | None = None) -> list[str]:
    """Ids from each language and shape in turn, so that the rare ones show too, out of the first `among` of each."""
    kinds: dict[tuple[str, str], list[str]] = {}
    for row in snapshot.rows(columns=["id", "language", "shape"]):
        kinds.setdefault((row["language"], row["shape"]), []).append(row["id"])
    # Ids are hashes, so their order is as good as chance.
    kinds = {kind: sorted(ids[:among]) for kind, ids in kinds.items()}
    chosen, used = list[str](), Counter[object]()
    while kinds and len(chosen) < count:
        kind = min(kinds, key=lambda kind: (used[kind[0]], used[kind], used[kind[1]]))
        used.update([kind, *kind])
        chosen.append(kinds[kind].pop())
        if not kinds[kind]:
            del kinds[kind]
    return chosen


def sample_rows(snapshot: Snapshot, count: int) -> Iterator[dict[str, str]]:
    return map(in_brief, snapshot.rows_with(spread_ids(snapshot, count)))


def in_brief(row: JsonObject) -> dict[str, str]:
    calls = "; ".join(f"{call['name']}({to_json(call['arguments'])})" for call in row["calls"])
    results = [to_json(excerpt(result, _RESULT_CHARS)[0]) for result in results_in(row["messages"]).values()]
    last = row["messages"][-1]
    reply = last["content"] if last["role"] == "assistant" else ""
    return {
        "language": row["language"],
        "shape": row["shape"],
        "query": row["query"],
        "calls": calls,
        "results": "; ".join(results),
        "reply": reply,
    }


def matching(
    snapshot: Snapshot, filters: Mapping[str, list[str] | None], *, rejected: bool
) -> Iterator[JsonObject]:
    """The rows, or the rejected candidates, that have one of the values of each filter."""
    wanted = {
        name: [part for value in values for part in value.split(",")]
        for name, values in filters.items()
        if values
    }
    for row in read_dicts(snapshot.path / REJECTS) if rejected else snapshot.rows():
        # A tool that was left out on purpose, or a row too many, is nothing to look into.
        if row.get("reason") in (Reason.FILTERED, Reason.SURPLUS) and "reason" not in wanted:
            continue
        own = row | {"tool": [row.get("tool"), *(call["name"] for call in row.get("calls", ()))]}
        if all(
            any(is_meant(value, wish) for value in listed(own.get(name)) if value for wish in wishes)
            for name, wishes in wanted.items()
        ):
            yield row


def is_meant(value: str, wish: str) -> bool:
    """In any letter case, and `pt` also stands for `pt-BR`."""
    value, wish = (f"{text.strip().casefold().replace('_', '-')}-" for text in (value, wish))
    return value.startswith(wish)
