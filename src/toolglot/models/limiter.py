"""How hard one model server is pushed."""

import asyncio
import time
from collections.abc import Callable, Sequence

from anyio import CapacityLimiter

from toolglot.recipes.roles import Role

_SMALLEST_WINDOW = 20
_TOLERATED_REFUSALS = 0.1


class Limiter:
    """Shared by the roles at one address: a number of slots that adapts to 429s, a pause, and a pace."""

    def __init__(self, roles: Sequence[Role], processes: int = 1) -> None:
        """`processes` is the number that call this server, each keeping to its share of the limits."""
        self._ceiling = max(role.slots(processes) for role in roles)
        self.slots = CapacityLimiter(self._ceiling)
        self._seconds_per_request = processes * max(_spacing(role.requests_per_minute) for role in roles)
        self._seconds_per_token = processes * max(_spacing(role.tokens_per_minute) for role in roles)
        self._turnstile = asyncio.Lock()
        self._next_start = 0.0
        self._window: list[bool] = []
        self.answered_at = 0.0  # to any role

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
        if len(self._window) < max(slots := int(self.slots.total_tokens), _SMALLEST_WINDOW):
            return
        refused = sum(self._window) / len(self._window)
        self._window.clear()
        if refused > _TOLERATED_REFUSALS:
            self.slots.total_tokens = max(1, round(slots * max(0.5, 1 - refused)))
        else:
            self.slots.total_tokens = min(self._ceiling, slots + 1 + (0 if refused else slots // 4))


def _spacing(per_minute: float | None) -> float:
    return 60 / per_minute if per_minute else 0
