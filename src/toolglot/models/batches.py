"""A role's requests through the Batch API: gathered, submitted, awaited and stored."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import openai
import pydantic_core
from openai.types import Batch

from toolglot.canonical import JsonObject, from_json, to_json
from toolglot.errors import BudgetReached
from toolglot.lenient_json import mapping
from toolglot.models.endpoint import Declined, Endpoint, message_in
from toolglot.models.openai_client import key_of, open_batch_client
from toolglot.models.wire import PATHS, as_sent, completion_in
from toolglot.secrets import Secrets
from toolglot.storage.batches import BatchStore, OpenBatch
from toolglot.storage.cache import Cache
from toolglot.storage.ledger import Ledger

T = TypeVar("T")
log = logging.getLogger(__name__)

MOST_REQUESTS, MOST_BYTES = 50_000, 190_000_000  # the API takes 200 MB
_QUIET_SECONDS, _LONGEST_GATHERING, _LONGEST_POLL = 2, 60, 60
_MOST_TRIES = 4
_NO_BATCHES, _GONE = "has no Batch API; set batch = false", ("its batch is gone", False)
_OVER = ("completed", "failed", "expired", "cancelled")


@dataclass
class _Item:
    key: str
    stage: str
    source: str | None
    line: bytes
    # The completion; or why it should be sent again, and whether that counts as a try.
    outcome: asyncio.Future[JsonObject | tuple[str, bool]] = field(default_factory=asyncio.Future)


class Batches:
    def __init__(
        self, endpoint: Endpoint, store: BatchStore, cache: Cache, ledger: Ledger, secrets: Secrets
    ) -> None:
        self._endpoint, self._role, self._store = endpoint, endpoint.role, store
        self._cache, self._ledger, self._secrets = cache, ledger, secrets
        self._client: openai.AsyncOpenAI | None = None
        self._url: Any = f"/v1{PATHS[self._role.api]}"
        self._items: dict[str, _Item] = {}  # those that are awaited
        self._gathered: list[_Item] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._unclaimed = {key: batch for batch in store.open() for key in batch.items}  # of earlier runs
        self._watched: set[str] = set()
        self._most_requests, self._has_room = MOST_REQUESTS, asyncio.Semaphore(MOST_REQUESTS)

    async def complete(self, body: JsonObject, stage: str, key: str, source: str | None) -> JsonObject:
        """Raises Declined."""
        request = {"custom_id": key, "method": "POST", "url": self._url, "body": as_sent(self._role, body)}
        line, tries = pydantic_core.to_json(request), 0
        while True:
            self._endpoint.check()
            if stored := self._cache.get(key):  # a batch of an earlier run may have brought it meanwhile
                return dict(stored)
            item = self._items.get(key)
            outcome = await (item.outcome if item else self._send(_Item(key, stage, source, line)))
            if isinstance(outcome, dict):
                return outcome
            if (tries := tries + outcome[1]) == _MOST_TRIES:
                raise Declined(outcome[0])

    async def _send(self, item: _Item) -> JsonObject | tuple[str, bool]:
        if earlier := self._unclaimed.pop(item.key, None):  # paid for already, so no budget stands in its way
            self._items[item.key] = item
            if earlier.file not in self._watched:
                self._watched.add(earlier.file)
                self._start(self._collect(earlier))
            return await item.outcome
        expected = self._endpoint.expected_usage(item.line, in_batch=True)
        try:
            self._ledger.reserve(item.stage, self._endpoint.name, expected)
        except BudgetReached:
            # What the budget allows is finished first, or a resumed run would never get further.
            await asyncio.gather(*(other.outcome for other in self._items.values()), return_exceptions=True)
            raise
        self._items[item.key] = item
        self._gathered.append(item)
        if len(self._gathered) == 1:
            self._start(self._submit_when_quiet())
        try:
            return await item.outcome
        finally:
            self._ledger.add(item.stage, self._endpoint.name, expected, times=-1)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        async def run() -> None:
            try:
                await work
            except Exception as error:
                self._endpoint.stop(error)
                while self._items:
                    self._items.popitem()[1].outcome.set_exception(error)

        self._tasks.add(task := asyncio.create_task(run()))
        task.add_done_callback(self._tasks.discard)

    async def _submit_when_quiet(self) -> None:
        started, count = time.monotonic(), 0
        while count < (count := len(self._gathered)) and time.monotonic() < started + _LONGEST_GATHERING:
            await self._sleep(_QUIET_SECONDS)
        parts, size = [list[_Item]()], 0
        for item in self._gathered:
            if len(parts[-1]) == self._most_requests or (parts[-1] and size + len(item.line) >= MOST_BYTES):
                parts, size = [*parts, []], 0
            parts[-1].append(item)
            size += len(item.line) + 1
        self._gathered = []
        for part in parts:
            self._start(self._submit(part))

    async def _submit(self, items: list[_Item]) -> None:
        async with self._has_room:
            content = b"".join(item.line + b"\n" for item in items)
            try:
                file = await self._ask(
                    lambda api: api.files.create(file=("requests.jsonl", content), purpose="batch")
                )
            except LookupError:
                raise self._endpoint.give_up(_NO_BATCHES) from None
            batch = OpenBatch(file.id, {item.key: (item.stage, item.source) for item in items})
            self._store.save(batch)
            await self._collect(batch, is_new=True)

    async def _created(self, batch: OpenBatch, *, is_new: bool) -> str:
        tries = 0

        async def create(api: openai.AsyncOpenAI) -> str:
            nonlocal tries
            if (tries := tries + 1) > is_new:  # an earlier request may have got through unanswered
                async for known in api.batches.list(limit=100):
                    if known.input_file_id == batch.file:
                        return known.id
            return (
                await api.batches.create(
                    input_file_id=batch.file, endpoint=self._url, completion_window="24h"
                )
            ).id

        return await self._ask(create)

    async def _collect(self, batch: OpenBatch, *, is_new: bool = False) -> None:
        again = _GONE
        with suppress(LookupError):  # the server no longer knows it
            batch.id = batch.id or await self._created(batch, is_new=is_new)
            self._store.save(batch)
            ended = await self._ended(batch.id, len(batch.items))
            again = self._why_unanswered(ended, batch)
            for name in filter(None, (ended.output_file_id, ended.error_file_id)):
                content = await self._ask(lambda api: api.files.content(name))  # noqa: B023
                for line in filter(str.strip, self._secrets.hide(content.text).split("\n")):
                    self._receive(batch, from_json(line))
        if is_new and again is _GONE:
            raise self._endpoint.give_up(_NO_BATCHES)
        self._ledger.flush()
        self._store.remove(batch)
        for key in batch.items:
            self._settle(key, again)

    async def _ended(self, name: str, size: int) -> Batch:
        wait, said = 0.2, ""
        while (batch := await self._ask(lambda api: api.batches.retrieve(name))).status not in _OVER:
            done = batch.request_counts.completed + batch.request_counts.failed if batch.request_counts else 0
            if said != (
                said
                := f"The {self._endpoint.name}'s batch {name} is {batch.status}: {done} of {size} requests"
            ):
                log.info(said)
            await self._sleep(wait := min(wait * 1.3, _LONGEST_POLL))
        return batch

    def _why_unanswered(self, ended: Batch, batch: OpenBatch) -> tuple[str, bool]:
        errors = (ended.errors and ended.errors.data) or []
        cause = self._secrets.hide(
            f"its batch is {ended.status}" + "".join(f": {one.message}" for one in errors[:1])
        )
        if ended.status != "failed":
            return cause, not (ended.request_counts and ended.request_counts.completed)
        if len(batch.items) > 1 and any(error.code == "token_limit_exceeded" for error in errors):
            # The account's queue is smaller than this, so from now on smaller batches go one at a time.
            if self._most_requests == MOST_REQUESTS:
                self._has_room = asyncio.Semaphore(1)
            self._most_requests = min(self._most_requests, len(batch.items) // 2)
            return cause, False
        self._store.remove(batch)
        raise self._endpoint.give_up(f"refused a batch: {cause}")

    def _receive(self, batch: OpenBatch, line: JsonObject) -> None:
        key, response = line.get("custom_id", ""), mapping(line.get("response"))
        if key not in batch.items or not response:  # as for one that expired
            return None
        (stage, source), status, item = batch.items[key], response.get("status_code", 0), self._items.get(key)
        try:
            completion = completion_in(self._role, response["body"], item.line if item else b"")
        except (ValueError, LookupError, TypeError, AttributeError):
            cause = f"HTTP {status}: {message_in(to_json(response.get('body')))}"
            is_final = 400 <= status < 500 and status not in (408, 409, 429)
            return self._settle(key, Declined(cause) if is_final else (cause, True))
        self._ledger.add(stage, self._endpoint.name, self._endpoint.usage_of(completion, in_batch=True))
        return self._settle(key, self._cache.put(key, completion, source))

    def _settle(self, key: str, outcome: JsonObject | tuple[str, bool] | Declined) -> None:
        self._unclaimed.pop(key, None)
        if item := self._items.pop(key, None):
            if isinstance(outcome, Declined):
                item.outcome.set_exception(outcome)
            else:
                item.outcome.set_result(outcome)

    async def _ask(self, request: Callable[[openai.AsyncOpenAI], Awaitable[T]]) -> T:
        """Raises LookupError for what the server does not know."""
        self._client = self._client or open_batch_client(
            self._role, self._secrets.add(key_of(self._endpoint.name, self._role))
        )
        started, wait = time.monotonic(), 0.1
        while True:
            try:
                return await request(self._client)
            except openai.NotFoundError:
                raise LookupError from None
            except openai.APIError as error:
                may_pass = (
                    not isinstance(error, openai.APIStatusError)
                    or error.status_code in (408, 409, 429)
                    or error.status_code >= 500
                )
                if not may_pass or time.monotonic() - started > self._role.patience_seconds:
                    raise self._endpoint.give_up(
                        f"failed at its Batch API: {self._secrets.hide(error.message)[:300]}"
                    ) from None
            await self._sleep(wait := min(2 * wait, self._role.patience_seconds / 12))

    async def _sleep(self, seconds: float) -> None:
        """A run that ends leaves its batches at the server, for the next to collect."""
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            await asyncio.sleep(min(left, 0.5))
            self._endpoint.check()

    async def aclose(self) -> None:
        if self._client:
            await self._client.close()
