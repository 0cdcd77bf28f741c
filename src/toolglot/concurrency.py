"""Doing many things at once, also for a caller that has an event loop of its own."""

import asyncio
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import AsyncExitStack
from typing import Any, Self, TypeVar

from toolglot.errors import Stopped
from toolglot.records import Rejected

T = TypeVar("T")
Item = TypeVar("Item")


class BackgroundLoop:
    """An event loop on its own thread. `asyncio.run` would fail where one is running, as in a notebook."""

    def __init__(self) -> None:
        self.closers = AsyncExitStack()  # for the clients that belong to this loop
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="toolglot-loop", daemon=True)
        self._thread.start()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.run(self._wind_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _wind_down(self) -> None:
        unfinished = asyncio.all_tasks() - {asyncio.current_task()}
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
        await self.closers.aclose()


async def all_finished(work: Iterable[Awaitable[T]]) -> list[T]:
    """Wait for all, even after a failure, so that replies in flight reach the cache. Then raise its cause."""
    results = await asyncio.gather(*work, return_exceptions=True)
    if failures := [result for result in results if isinstance(result, BaseException)]:
        raise min(failures, key=lambda failure: (isinstance(failure, Rejected), isinstance(failure, Stopped)))
    return [result for result in results if not isinstance(result, BaseException)]


async def map_concurrently(
    step: Callable[[Item], Awaitable[T]], items: Iterable[Item], limit: int | None = None
) -> list[T]:
    """The results in the order of the items. The first failure stops the rest, and is raised as itself."""
    waiting, results = deque(enumerate(items)), dict[int, T]()

    async def work() -> None:
        while waiting:
            index, item = waiting.popleft()
            results[index] = await step(item)

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(limit or len(waiting), len(waiting))):
                workers.create_task(work())
                # Starting thousands in one go would hold up the replies to the first, past their deadline.
                await asyncio.sleep(0)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [results[index] for index in range(len(results))]
