"""Paid work, remembered per request."""

import asyncio
import json
import threading
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from sqlalchemy import Column, Engine, String, Table, Text, bindparam, delete, select

from toolglot.canonical import Json, to_json
from toolglot.storage.database import metadata, open_store, upsert

Item = TypeVar("Item")
Result = TypeVar("Result")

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


class Coalesced(Generic[Item, Result]):
    """What is asked for in one turn of the event loop is served together in the next.

    A statement for each caller took a seventh of a busy build's time.
    """

    def __init__(self, serve: Callable[[list[Item]], list[Result]]) -> None:
        self._serve = serve
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._failure: Exception | None = None

    def __call__(self, item: Item) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._serve_all)
        future: asyncio.Future[Result] = loop.create_future()
        self._waiting.append((item, future))
        return future

    def settle(self) -> None:
        """Serve what is waiting now. Raises if any batch so far has failed."""
        self._serve_all()
        if self._failure:
            raise self._failure.with_traceback(None)

    def _serve_all(self) -> None:
        batch, self._waiting = self._waiting, []
        if not batch:
            return
        try:
            results = self._serve([item for item, _ in batch])
        except Exception as error:
            self._failure = error
            for _, future in batch:
                if not future.cancelled():
                    future.set_exception(error)
        else:
            for (_, future), result in zip(batch, results, strict=True):
                if not future.cancelled():
                    future.set_result(result)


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

    def forget(self, key: str) -> None:
        with self._lock:
            self._connection.execute(delete(_entries).where(_entries.c.key == key))

    def purge(self, source: str) -> int:
        holds_source = ("\n" + _entries.c.source + "\n").contains(f"\n{source}\n", autoescape=True)
        with self._lock:
            return self._connection.execute(delete(_entries).where(holds_source)).rowcount

    def close(self) -> None:
        self._connection.close()
