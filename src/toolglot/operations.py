"""The HTTP executor's record of a tool: the request behind it."""

from typing import ClassVar, Literal

from pydantic import Field

from toolglot.canonical import JsonObject
from toolglot.records import Record

Effect = Literal["read", "write"]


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
    # It changes nothing, whatever its method. Left out otherwise, since stored hashes cover this record.
    only_reads: bool = Field(default=False, exclude_if=lambda only_reads: not only_reads)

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
        return "read" if self.method.upper() == "GET" or self.only_reads else "write"
