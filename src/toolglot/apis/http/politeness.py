"""How hard one host may be pressed."""

import asyncio
import random
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from toolglot.apis.http.responses import TEMPORARY_STATUSES, HttpResponse, Obstacle, Unreachable
from toolglot.network import is_loopback, retry_after
from toolglot.recipes.apis import Http

LONGEST_WAIT_SECONDS = 60
# Eight tries leave 3 requests in a million unanswered when a fifth of all tries fail.
_TRIES, _TRIES_WHILE_FAILING = 8, 3
_FAILING_ROUTES = 5
# Until it has answered a call, a host gets few connections and few chances, so that it starves no other.
_FIRST_CONNECTIONS, _FIRST_CHANCES = 4, 9


class Host:
    def __init__(self, name: str, http: Http, processes: int = 1) -> None:
        """`processes` is the number that call this host, each keeping to its share of the limits."""
        self.name = name
        local = is_loopback(name)
        concurrency = max(1, (http.host_concurrency or (32 if local else 2)) // processes)
        rate = http.host_requests_per_second or (None if local else 1)
        self._interval = processes / rate if rate else 0
        self._first_backoff = 0.025 if local else 0.25
        self._slots = asyncio.Semaphore(min(concurrency, _FIRST_CONNECTIONS))
        self._withheld_slots = max(concurrency - _FIRST_CONNECTIONS, 0)
        self._next_start = 0.0
        self._has_answered = False
        self._silences = 0
        self._silent_routes: set[str] = set()
        self._failing_routes: set[str] = set()
        self._closed_until = 0.0
        self._closed_by = ("", Obstacle.BUSY)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        async with self._slots:
            while (now := time.monotonic()) >= self._closed_until and now < self._next_start:  # noqa: ASYNC110
                await asyncio.sleep(self._next_start - now)
            if now < self._closed_until:
                raise Unreachable(*self._closed_by)
            self._next_start = now + self._interval
            yield

    @property
    def is_closed(self) -> bool:
        return time.monotonic() < self._closed_until

    @property
    def tries(self) -> int:
        return _TRIES if len(self._failing_routes) < _FAILING_ROUTES else _TRIES_WHILE_FAILING

    async def back_off(self, failures: int) -> None:
        await asyncio.sleep(self._first_backoff * min(2**failures, 16) * random.uniform(0.5, 1))

    def note_answer(self, response: HttpResponse, *, is_call: bool) -> None:
        """Also keeps away for as long as the response asks."""
        wait = retry_after(response.headers) if response.status in (403, 429, 503) else 0
        if wait > LONGEST_WAIT_SECONDS:
            self._close(wait, f"{self.name} asks for a long pause", Obstacle.BUSY)
        else:
            self._next_start = max(self._next_start, time.monotonic() + wait)
        self._silences = 0
        if is_call and not self._has_answered:
            self._has_answered = True
            for _ in range(self._withheld_slots):
                self._slots.release()
        if response.status not in TEMPORARY_STATUSES:
            self._failing_routes.clear()

    def note_silence(self, error: Unreachable, route: str) -> None:
        self._silences += 1
        self._silent_routes.add(route)
        # One route that hangs says nothing of the others.
        is_of_host = error.obstacle is Obstacle.NO_CONNECTION or len(self._silent_routes) > 1
        if is_of_host and not self._has_answered and self._silences >= _FIRST_CHANCES:
            self._close(LONGEST_WAIT_SECONDS, str(error), error.obstacle)

    def note_failing(self, route: str) -> None:
        self._failing_routes.add(route)

    def _close(self, seconds: float, message: str, obstacle: Obstacle) -> None:
        self._closed_until = time.monotonic() + seconds
        self._closed_by = (message, obstacle)
