"""The HTTP executor's record of a tool: the request behind it, and what its method promises."""

from typing import ClassVar, Literal

from toolglot.canonical import JsonObject
from toolglot.records import Record

Effect = Literal["read", "write"]
IDEMPOTENT = frozenset({"GET", "HEAD", "OPTIONS", "PUT", "DELETE"})


class Binding(Record):
    """How one argument travels. `field` is a field of the body, and `body` is the whole of it."""

    argument: str
    name: str
    location: Literal["path", "query", "header", "cookie", "field", "body"]
    style: Literal[
        "simple",
        "label",
        "matrix",
        "form",
        "spaceDelimited",
        "pipeDelimited",
        "tabDelimited",
        "deepObject",
        "json",
    ] = "form"
    explode: bool = True


class KeyPlace(Record):
    """Where an API wants its key."""

    location: Literal["query", "header", "cookie"]
    name: str


class Operation(Record):
    """The HTTP request behind a tool. `path` may hold `{name}` slots and a fixed query string."""

    executor: ClassVar[str] = "http"

    method: str
    base_url: str | None
    path: str
    bindings: list[Binding] = []
    body_type: str | None = None
    response_types: list[str] = []
    response_schema: JsonObject | None = None
    key_place: KeyPlace | None = None
    secured: bool = False

    def __str__(self) -> str:
        return f"{self.method.upper()} {self.path}"

    def is_named(self, entry: str) -> bool:
        words = entry.split()
        return words[1:] == [self.path] and words[0].upper() == self.method.upper()

    @property
    def url(self) -> str:
        return (self.base_url or "").rstrip("/") + self.path

    @property
    def effect(self) -> Effect:
        return "read" if self.method.upper() == "GET" else "write"

    @property
    def is_idempotent(self) -> bool:
        return self.method.upper() in IDEMPOTENT

    @property
    def is_destructive(self) -> bool:
        """Whether it may change or remove a record that exists."""
        return self.method.upper() not in ("GET", "POST")
