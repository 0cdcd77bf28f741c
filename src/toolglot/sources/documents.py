"""A document, from disk or the web, and what every reader of a format is given with it."""

import asyncio
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from toolglot.apis.http.web import Web
from toolglot.canonical import Json, well_formed
from toolglot.models.model import Model
from toolglot.recipes.apis import Source
from toolglot.records import Reason, Reject, Rejected
from toolglot.sources.locations import absolute, without_ports
from toolglot.sources.parsing import MAX_BYTES, parse
from toolglot.tools import Tool

Found: TypeAlias = list[Tool | Reject]


@dataclass(frozen=True)
class Document:
    address: str  # a web or file URL, against which references are resolved
    origin: str  # the same without anything of this machine
    text: str
    checksum: str
    value: Json  # None if it is neither JSON nor YAML
    problem: str  # and then why not

    def place(self, inside: str) -> str:
        return f"{self.origin}#{inside}"

    def reject(self, inside: str, problem: Rejected) -> Reject:
        return Reject(id=self.place(inside), reason=problem.reason, detail=problem.detail)

    def tool_at(self, inside: str, make: Callable[..., Tool], *given: object) -> Tool | Reject:
        """The tool that `make(*given)` returns, with its provenance, or a reject for its place."""
        try:
            return make(*given).updated(origin=self.place(inside), checksum=self.checksum)
        except Rejected as problem:
            return self.reject(inside, problem)


@dataclass(frozen=True)
class SourceContext:
    """One source while it is read."""

    source: Source
    web: Web
    writer: Model | None
    folder: Path | None = None

    async def fetch(self, url: str, *, obey_robots: bool = False) -> Document:
        """Raises Unreachable."""
        name = self.source.name
        page = await self.web.fetch(url, max_bytes=MAX_BYTES, source=name, obey_robots=obey_robots)
        # The origin stays a URL, which is how a source's credential is kept from APIs that it only links to.
        origin = without_ports(absolute(url) or page.url).partition("#")[0].partition("?")[0]
        return await asyncio.to_thread(_document, page.url, origin, page.content, page.text)


def open_file(file: Path, folder: Path) -> Document:
    origin = well_formed(file.relative_to(folder).as_posix())
    try:
        if file.stat().st_size > MAX_BYTES:
            problem = f"larger than {MAX_BYTES // 1_000_000} MB"
        else:
            content = file.read_bytes()
            return _document(file.as_uri(), origin, content, content.decode(json.detect_encoding(content)))
    except UnicodeDecodeError:
        problem = "not UTF-8 text; save it as UTF-8"
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    return Document(file.as_uri(), origin, "", "", None, problem)


def _document(address: str, origin: str, content: bytes, text: str) -> Document:
    try:
        value, problem = parse(text), ""
    except ValueError as error:
        value, problem = None, str(error)
    return Document(address, origin, text, hashlib.sha256(content).hexdigest(), value, problem)


def broken(detail: str) -> Rejected:
    return Rejected(Reason.BROKEN_OPERATION, detail)
