"""Paid work, remembered per request."""

import json
import threading
from typing import NamedTuple

from sqlalchemy import Column, Engine, String, Table, Text, bindparam, delete, select

from toolglot.canonical import Json, to_json
from toolglot.storage.coalescing import Coalesced
from toolglot.storage.database import metadata, open_store, upsert

FORMAT_VERSION = 1
_MOST_KEYS = 900  # in one statement; databases limit its parameters

_entries = Table(
    "cache",
    metadata,
    Column("key", String(32), primary_key=True),
    Column("source", Text),
    Column("value", Text, nullable=False),
)


class CacheEntry(NamedTuple):
    key: str
    value: Json
    source: str | None = None  # the recipe's sources whose data the value may hold, one a line, for purging


class Cache:
    """`get` and `put` answer at once. `fetch` and `store` do the same for the many callers on an event loop."""

    def __init__(self, engine: Engine) -> None:
        open_store(engine, _entries, FORMAT_VERSION)
        self._connection = engine.connect()
        self._lock = threading.Lock()
        self._select = select(_entries.c.key, _entries.c.value).where(_entries.c.key.in_(bindparam("keys")))
        self._insert = upsert(engine, _entries).on_conflict_do_nothing().returning(_entries.c.key)
        self.fetch, self.store = Coalesced(self._get_all), Coalesced(self._put_all)

    def get(self, key: str) -> Json | None:
        return self._get_all([key])[0]

    def put(self, key: str, value: Json, source: str | None = None) -> Json:
        """Store the value and return what is stored. The first one stays, so that racing callers agree."""
        return self._put_all([CacheEntry(key, value, source)])[0]

    def _get_all(self, keys: list[str]) -> list[Json | None]:
        found: dict[str, str] = {}
        with self._lock:
            for start in range(0, len(keys), _MOST_KEYS):
                rows = self._connection.execute(self._select, {"keys": keys[start : start + _MOST_KEYS]})
                found.update((row.key, row.value) for row in rows.all())
        return [json.loads(found[key]) if key in found else None for key in keys]

    def _put_all(self, entries: list[CacheEntry]) -> list[Json]:
        first = {entry.key: entry for entry in reversed(entries)}
        # In the keys' order, so that two processes cannot each wait for a row of the other's.
        rows = [first[key]._asdict() | {"value": to_json(first[key].value)} for key in sorted(first)]
        with self._lock:
            new = set(self._connection.execute(self._insert, rows).scalars())
        return [first[key].value if key in new else self.get(key) for key, *_ in entries]

    def purge(self, source: str) -> int:
        holds_source = ("\n" + _entries.c.source + "\n").contains(f"\n{source}\n", autoescape=True)
        with self._lock:
            return self._connection.execute(delete(_entries).where(holds_source)).rowcount

    def close(self) -> None:
        self._connection.close()
