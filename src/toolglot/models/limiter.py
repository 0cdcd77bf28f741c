"""How hard one model server is pushed."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from toolglot.recipes.roles import Role

_SMALLEST_WINDOW = 20
_TOLERATED_REFUSALS = 0.1


class Limiter:
    """Shared by the roles at one address: a number of slots that adapts to 429s, a pause, and a pace."""

    def __init__(self, roles: Sequence[Role], processes: int = 1) -> None:
        """`processes` is the number that call this server, each keeping to its share of the limits."""
        self._ceiling = self.slots = max(role.slots(processes) for role in roles)
        self._seconds_per_request = processes * max(_spacing(role.requests_per_minute) for role in roles)
        self._seconds_per_token = processes * max(_spacing(role.tokens_per_minute) for role in roles)
        self._busy = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._turnstile = asyncio.Lock()
        self._next_start = 0.0
        self._window: list[bool] = []

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        ticket = asyncio.get_running_loop().create_future()
        self._waiting.append(ticket)
        self._admit()
        try:
            await ticket
            yield
        finally:
            self._busy -= not ticket.cancelled()
            self._admit()

    def _admit(self) -> None:
        while self._waiting and self._busy < self.slots:
            if not (ticket := self._waiting.popleft()).cancelled():
                self._busy += 1
                ticket.set_result(None)

    async def pace(self, tokens: int, is_called_off: Callable[[], bool]) -> None:
        """Wait for the next moment at which a request may start."""
        async with self._turnstile:
            while (wait := self._next_start - time.monotonic()) > 0:
                if is_called_off():
                    return
                await asyncio.sleep(min(wait, 1))
            self._next_start = time.monotonic() + max(
                self._seconds_per_request, tokens * self._seconds_per_token
            )

    def charge(self, unforeseen_tokens: int) -> None:
        """Make up for a request that used more tokens than it was paced for."""
        if unforeseen_tokens > 0 and self._seconds_per_token:
            self._next_start = (
                max(self._next_start, time.monotonic()) + unforeseen_tokens * self._seconds_per_token
            )

    def pause(self, seconds: float) -> None:
        self._next_start = max(self._next_start, time.monotonic() + seconds)

    def observe(self, *, throttled: bool) -> None:
        """Judge by a window of answers, so that stray 429s do not starve a server that has room."""
        self._window.append(throttled)
        if len(self._window) < max(self.slots, _SMALLEST_WINDOW):
            return
        refused = sum(self._window) / len(self._window)
        self._window.clear()
        if refused > _TOLERATED_REFUSALS:
            self.slots = max(1, round(self.slots * max(0.5, 1 - refused)))
        else:
            self.slots = min(self._ceiling, self.slots + 1 + (0 if refused else self.slots // 4))


def _spacing(per_minute: float | None) -> float:
    return 60 / per_minute if per_minute else 0
