"""Following `$ref`s: inside a document, to files in the source's folder, and to the web."""

import asyncio
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote, urldefrag, urljoin, urlsplit
from urllib.request import url2pathname

from toolglot.apis.http.responses import Unreachable
from toolglot.canonical import Json, JsonObject, at_pointer
from toolglot.recipes.apis import is_url
from toolglot.records import Rejected
from toolglot.sources.documents import Document, SourceContext, broken, open_file

MAX_REMOTE_DOCUMENTS = 500
_LONGEST_CHAIN = 30
_Result = TypeVar("_Result")


class _Reference(str):
    """A `$ref` as another document writes it, with that document's address."""

    base: str

    def __repr__(self) -> str:
        return repr((self.base, str(self)))


class _NotFetched(Exception):
    pass


class References:
    """The references of one document. Others are opened only when a tool needs them."""

    def __init__(self, root: Json, address: str = "", context: SourceContext | None = None) -> None:
        self._address = urldefrag(address).url
        self._context = context
        self._documents: dict[str, Json | Rejected] = {self._address: root}
        self._targets: dict[tuple[str, str], Json] = {}
        self._fetched = 0
        # What was made of each schema, by its repr. Tools share these, which saves time and memory.
        self.inlined: dict[Hashable, Json] = {}

    async def attempt(self, work: Callable[[], _Result]) -> _Result:
        """Do work that follows references, starting again whenever it needs a document from the web."""
        await asyncio.sleep(0)  # A long spec must not run down the deadlines of requests in flight.
        while True:
            try:
                return work()
            except _NotFetched as missing:
                self._documents[str(missing)] = await self._fetch(str(missing))

    def follow(self, node: Json) -> Json:
        """What a node stands for, with any keys beside its `$ref` laid over it. Raises Rejected."""
        for _ in range(_LONGEST_CHAIN):
            if not (isinstance(node, dict) and isinstance(node.get("$ref"), str)):
                return node
            target = self.target(node["$ref"])
            if len(node) > 1 and isinstance(target, dict):
                target = target | {key: value for key, value in node.items() if key != "$ref"}
            node = target
        raise broken("a $ref leads only to itself")

    def optional(self, node: Json) -> Json:
        """The same for something that a tool can do without: None if the reference is broken."""
        try:
            return self.follow(node)
        except Rejected:
            return None

    def target(self, reference: str) -> Json:
        key = reference.base if isinstance(reference, _Reference) else self._address, reference
        if key not in self._targets:
            try:
                self._targets[key] = self._look_up(*key)
            except (Rejected, ValueError, OSError) as problem:
                raise broken(f"$ref '{reference}': {problem}") from None
        return self._targets[key]

    def _look_up(self, base: str, reference: str) -> Json:
        document, _, pointer = reference.partition("#")
        address = _address_of(document, base)
        if address not in self._documents:
            if is_url(address) and self._context:
                raise _NotFetched(address)
            self._documents[address] = self._open(address, base)
        node = self._documents[address]
        if isinstance(node, Rejected):
            raise broken(node.detail)
        try:
            return at_pointer(node, "".join(f"/{step}" for step in unquote(pointer).split("/") if step))
        except LookupError as missing:
            raise broken(f"there is no '{missing}'") from None

    def _open(self, address: str, base: str) -> Json | Rejected:
        folder = self._context and self._context.folder
        file = _file_at(address)
        if not folder or not file or is_url(base) or not file.resolve().is_relative_to(folder.resolve()):
            raise broken("it leads outside the source's folder")
        if not file.is_file():
            return broken("there is no such file")
        return _adopted(open_file(file, file.parent))

    async def _fetch(self, address: str) -> Json | Rejected:
        assert self._context
        self._fetched += 1
        if self._fetched > MAX_REMOTE_DOCUMENTS:
            return broken(f"the spec refers to more than {MAX_REMOTE_DOCUMENTS} documents on the web")
        try:
            return _adopted(await self._context.fetch(address))
        except Unreachable as error:
            return broken(str(error))


def referred_files(document: Document) -> set[Path]:
    """The files that a document names in a `$ref`."""
    files: set[Path | None] = set()
    for node in _referring(document.value):
        if other := node["$ref"].partition("#")[0]:
            with suppress(ValueError):
                files.add(_file_at(_address_of(other, document.address)))
    return {file for file in files if file}


def _address_of(document: str, base: str) -> str:
    return urljoin(base, document.replace("\\", "/")) if document else base


def _file_at(address: str) -> Path | None:
    parts = urlsplit(address)
    return Path(url2pathname(parts.path)) if parts.scheme == "file" and not parts.netloc else None


def _adopted(document: Document) -> Json | Rejected:
    if document.address.endswith((".md", ".txt")):
        return document.text
    if document.problem:
        return broken(document.problem)
    for node in _referring(document.value):
        node["$ref"] = reference = _Reference(node["$ref"])
        reference.base = document.address
    return document.value


def _referring(value: Json) -> Iterator[JsonObject]:
    pending = [value]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            if isinstance(node.get("$ref"), str):
                yield node
            pending.extend(node.values())
        elif isinstance(node, list):
            pending.extend(node)
