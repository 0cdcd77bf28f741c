"""A few rows, in brief, for a person to glance at."""

from collections import Counter
from collections.abc import Iterator

from toolglot.canonical import JsonObject, to_json
from toolglot.conversation import results_in
from toolglot.shorten import shorten
from toolglot.snapshots.snapshot import Snapshot

_RESULT_CHARS = 200


def stratified(snapshot: Snapshot, count: int) -> Iterator[JsonObject]:
    """Rows spread evenly over languages and shapes. Ids are hashes, so their order is as good as chance."""
    kinds: dict[tuple[str, str], list[str]] = {}
    for row in snapshot.rows(columns=["id", "language", "shape"]):
        kinds.setdefault((row["language"], row["shape"]), []).append(row["id"])
    for ids in kinds.values():
        ids.sort()
    chosen, used = list[str](), Counter[object]()
    while kinds and len(chosen) < count:
        kind = min(kinds, key=lambda kind: (used[kind[0]], used[kind], used[kind[1]]))
        used.update([kind, *kind])
        chosen.append(kinds[kind].pop())
        if not kinds[kind]:
            del kinds[kind]
    return snapshot.rows_with(chosen)


def sample_rows(snapshot: Snapshot, count: int) -> Iterator[dict[str, str]]:
    return map(in_brief, stratified(snapshot, count))


def in_brief(row: JsonObject) -> dict[str, str]:
    calls = "; ".join(f"{call['name']}({to_json(call['arguments'])})" for call in row["calls"])
    results = [to_json(shorten(result, _RESULT_CHARS)) for result in results_in(row["messages"]).values()]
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
