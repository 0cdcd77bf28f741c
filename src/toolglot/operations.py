"""What an executor needs to know of a tool: the request behind it."""

import re
from typing import Literal

from pydantic import Field

from toolglot.canonical import JsonObject
from toolglot.records import Record

Effect = Literal["read", "write"]


def slot_name(slot: str) -> str:
    """The name in `{+name}`, `{name+}`, `{name*}` or `{name=sites/*}`, whose values may span segments."""
    return re.sub(r"^\+|[+*]$|=.*", "", slot)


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
    # Its slashes, and in a query some other signs, are not escaped. Left out otherwise, for stored hashes.
    allows_reserved: bool = Field(default=False, exclude_if=lambda allows: not allows)


class KeyPlace(Record):
    """Where an API wants its key."""

    location: Literal["query", "header", "cookie", "path"]
    name: str


class Operation(Record):
    """The HTTP request behind a tool. `path` may hold `{name}` slots and a fixed query string.

    A slot that has no binding, there or in `base_url`, is for a key.

    Where `method` is MCP or PYTHON, `path` is the tool's name at its server, such as `Shop.cancel` for a method.
    """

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
    # Its source names several servers, and the source's reset is not about this one.
    is_beyond_reset: bool = Field(default=False, exclude_if=lambda is_beyond: not is_beyond)

    @property
    def executor(self) -> str:
        return "mcp" if self.method in ("MCP", "PYTHON") else "http"

    @property
    def owner(self) -> str | None:
        """The Python class whose method it is."""
        return self.path.rpartition(".")[0] or None if self.method == "PYTHON" else None

    def __str__(self) -> str:
        return f"{self.method.upper()} {self.path}"

    def is_named(self, entry: str) -> bool:
        if self.executor == "mcp":
            # A plain name may be that of another server's tool.
            return entry.strip() == self.path and not self.path.isidentifier()
        words = entry.split()
        return words[1:] == [self.path] and words[0].upper() == self.method.upper()

    @property
    def url(self) -> str:
        return (self.base_url or "").rstrip("/") + (self.path if self.executor == "http" else "")

    @property
    def effect(self) -> Effect:
        return "read" if self.method.upper() in ("GET", "QUERY") or self.only_reads else "write"
