"""What comes back from a request, or why nothing did."""

from dataclasses import dataclass
from enum import Enum, auto

import httpx

from toolglot.errors import ToolglotError

TEMPORARY_STATUSES = frozenset({408, 425, 429, 500, 502, 503, 504, *range(520, 531)})


@dataclass(frozen=True)
class HttpResponse:
    url: httpx.URL
    status: int
    headers: httpx.Headers
    content: bytes
    encoding: str
    seconds: float

    @property
    def content_type(self) -> str:
        """The media type alone, in lower case."""
        return str(self.headers.get("content-type", "")).partition(";")[0].strip().lower()

    @property
    def text(self) -> str:
        try:
            return self.content.decode(self.encoding, "replace").removeprefix("\ufeff")
        except (LookupError, UnicodeError):
            raise Unreachable(f"the response's charset, {self.encoding}, is no text encoding") from None


class Obstacle(Enum):
    FORBIDDEN = auto()  # by the recipe, an address guard or robots.txt
    NO_SUCH_HOST = auto()  # no address, or no valid certificate
    NO_CONNECTION = auto()  # so nothing was sent
    DROPPED = auto()
    TOO_SLOW = auto()
    BUSY = auto()  # the host is failing, or asked for a long pause
    BAD_REPLY = auto()


class Unreachable(ToolglotError):
    """A request gave nothing that can be used. The message names no port, query or key."""

    def __init__(self, message: str, obstacle: Obstacle = Obstacle.BAD_REPLY) -> None:
        super().__init__(message)
        self.obstacle = obstacle

    @property
    def temporary(self) -> bool:
        return self.obstacle in (Obstacle.NO_CONNECTION, Obstacle.DROPPED, Obstacle.TOO_SLOW, Obstacle.BUSY)
