"""Serving many callers with one statement. A statement for each took a seventh of a busy build's time."""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Coalesced(Generic[Item, Result]):
    """What is asked for in one turn of the event loop is served together in the next."""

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
