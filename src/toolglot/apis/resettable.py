"""A server that can be reset gives every row its own world.

Each call replays the row's earlier writes, and the server is reset after it. So nothing is held while a model thinks.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from toolglot.apis.outcomes import CallOutcome, Executor, Write
from toolglot.canonical import Json, JsonObject
from toolglot.errors import ToolglotError
from toolglot.field_names import last_word
from toolglot.tools import Tool, Verdict

_POLL_SECONDS = 0.005
_SHORTEST_ID = 6  # a shorter text, found inside another, is more likely chance


class ResettableServer:
    def __init__(self, executor: Executor, tool: Tool, reset: str, lock: Path | None) -> None:
        """`tool` is any of the server's."""
        self._executor, self._tool, self._entry, self._was_reset = executor, tool, reset, False
        self._queue = asyncio.Lock()
        self._lock = lock and FileLock(lock.with_suffix(".lock"), thread_local=False)
        # It outlives a process that is killed between a write and the reset.
        self._dirty_mark = lock and lock.with_suffix(".dirty")

    async def reset_once(self) -> None:
        if not self._was_reset:
            async with self._held(from_reset=True):
                pass

    async def call(self, tool: Tool, arguments: JsonObject, earlier: Sequence[Write]) -> CallOutcome:
        changes = bool(earlier) or tool.effect == "write" or tool.is_method
        async with self._held(from_reset=changes):
            if not changes:
                return await self._executor.call(tool, arguments)
            if self._dirty_mark:
                self._dirty_mark.touch()
            try:
                return await self._after(earlier, tool, arguments)
            finally:
                await self._reset()

    async def _after(self, earlier: Sequence[Write], tool: Tool, arguments: JsonObject) -> CallOutcome:
        """A replay may give other ids and times than the row has seen. They are translated, both ways."""
        now: dict[Json, Json] = {}
        for write in earlier:
            again = await self._executor.call(write.tool, _translated(write.arguments, now))
            if not again.is_answer:
                evidence = f"{write.tool.name} worked before, but not when it was replayed: {again.evidence}"
                return CallOutcome(Verdict.BLOCKED, evidence, again.status, temporary=True)
            now |= _differences(write.result, again.result)
        outcome = await self._executor.call(tool, _translated(arguments, now))
        then = {new: old for old, new in now.items()}
        return replace(
            outcome, result=_translated(outcome.result, then), error=_translated(outcome.error, then)
        )

    @asynccontextmanager
    async def _held(self, *, from_reset: bool) -> AsyncIterator[None]:
        async with self._queue:
            while self._lock and not self._lock.is_locked:
                try:
                    self._lock.acquire(timeout=0)
                except Timeout:
                    await asyncio.sleep(_POLL_SECONDS)
            try:
                if (from_reset and not self._was_reset) or (self._dirty_mark and self._dirty_mark.exists()):
                    await self._reset()
                yield
            finally:
                if self._lock:
                    self._lock.release()

    async def _reset(self) -> None:
        self._was_reset = False
        outcome = await self._executor.reset(self._tool, self._entry)
        if not outcome.is_alive:
            raise ToolglotError(
                f"the reset of source '{self._tool.source}' failed, so its server may still hold a row's "
                f"writes ({self._entry}: {outcome.evidence})"
            )
        self._was_reset = True
        if self._dirty_mark:
            self._dirty_mark.unlink(missing_ok=True)


def _may_vary(value: Json, key: str) -> bool:
    is_id = last_word(key) in ("id", "number") and type(value) in (int, str)
    return is_id or (isinstance(value, str) and len(value) >= _SHORTEST_ID)


def _differences(old: Json, new: Json, key: str = "") -> dict[Json, Json]:
    if isinstance(old, dict) and isinstance(new, dict):
        parts = [_differences(old[name], new[name], name) for name in old if name in new]
    elif isinstance(old, list) and isinstance(new, list):
        parts = [_differences(*pair, key) for pair in zip(old, new, strict=False)]
    else:
        return {old: new} if old != new and _may_vary(old, key) and _may_vary(new, key) else {}
    return {before: after for part in parts for before, after in part.items()}


def _translated(value: Json, changes: dict[Json, Json], key: str = "") -> Json:
    if not changes:
        return value
    if isinstance(value, dict):
        return {_translated(name, changes): _translated(item, changes, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_translated(item, changes, key) for item in value]
    if not _may_vary(value, key) or value in changes:
        return changes[value] if _may_vary(value, key) else value
    for before, after in changes.items() if isinstance(value, str) else ():
        if _may_vary(before, "") and isinstance(after, str):
            value = value.replace(before, after)
    return value
