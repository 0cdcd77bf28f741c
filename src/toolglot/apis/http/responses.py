"""What comes back from a request and what its body holds, or why nothing came."""

import csv
import io
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal
from xml.etree import ElementTree

import httpx

from toolglot.canonical import Json, JsonObject, from_json, well_formed
from toolglot.errors import ToolglotError

TEMPORARY_STATUSES = frozenset({408, 425, 429, 500, 502, 503, 504, *range(520, 531)})
DEEPEST = 64
MOST_VALUES = 2_000_000
_JSONP = re.compile(r"(?:/\*\*/\s*)?(?:typeof [^&]{1,200}&&\s*)?[\w$.]*\s*\((\s*[{[].*)\);?", re.DOTALL)
_PAGE = re.compile(r"<(!doctype html|(html|head|body|script|meta|h1|div|center)[\s>])", re.IGNORECASE)
_BINARY_TYPE = re.compile(r"(image|audio|video|font)/|application/(octet-stream|pdf|g?zip|.*protobuf)")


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
    def paging(self) -> JsonObject:
        """What the usual headers say, where they say that there is a further page."""
        is_linked = re.search(r'rel="?next\b', self.headers.get("link", ""))
        if not (is_linked or self.headers.get("x-next-page") or self.headers.get("x-hasmore") == "true"):
            return {}
        total = self.headers.get("x-total-count") or self.headers.get("x-total", "")
        return {"has_more": True} | ({"total_count": int(total)} if total.isdecimal() else {})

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

    def __init__(
        self, message: str, obstacle: Obstacle = Obstacle.BAD_REPLY, status: int | None = None
    ) -> None:
        super().__init__(message)
        self.obstacle, self.status = obstacle, status

    @property
    def temporary(self) -> bool:
        return self.obstacle in (Obstacle.NO_CONNECTION, Obstacle.DROPPED, Obstacle.TOO_SLOW, Obstacle.BUSY)


@dataclass(frozen=True)
class Body:
    kind: Literal["data", "text", "page", "binary", "broken"]
    value: Json  # text for all but data and binary


def read_body(response: HttpResponse) -> Body:
    """Content counts for more than the declared type, which is often wrong."""
    # Counted before parsing: in memory, a tiny value of JSON, XML or CSV takes twenty times its size.
    if any(response.content.count(mark) > MOST_VALUES for mark in b"[{<=,;|\t\r\n"):
        raise Unreachable(f"the response holds more than {MOST_VALUES:,} values or lines")
    text, declared = well_formed(response.text).strip(), response.content_type
    try:
        with suppress(ValueError):
            return Body("data", shallow(_json(text)))
        if _BINARY_TYPE.match(declared) or "\0" in text:
            return Body("binary", None)
        if text.startswith("<"):
            return _markup(response, text)
    except RecursionError:
        raise Unreachable(f"the response is nested more than {DEEPEST} levels deep") from None
    if "csv" in declared or "tab-separated" in declared:
        with suppress(csv.Error, ValueError):
            return Body("data", _rows(text))
    return Body("broken" if "json" in declared and text.startswith(("{", "[")) else "text", text)


def _json(text: str) -> Json:
    with suppress(ValueError):
        return from_json(text)
    if padded := _JSONP.fullmatch(text):
        return from_json(padded[1])
    if not text.startswith("{"):
        raise ValueError("no JSON")
    return [from_json(line) for line in text.split("\n") if line.strip()]


def shallow(value: Json) -> Json:
    """Raises RecursionError for a value that is nested too deeply."""
    level = [value]
    for _ in range(DEEPEST + 1):
        nested = (item for item in level if isinstance(item, dict | list))
        level = [child for item in nested for child in (item.values() if isinstance(item, dict) else item)]
        if not level:
            return value
    raise RecursionError


def _markup(response: HttpResponse, text: str) -> Body:
    if _PAGE.match(text) or "<html" in text[:1000].lower():
        return Body("page", text)
    # Entities that a document defines for itself can swell it without limit.
    if "<!ENTITY" not in text:
        names_charset = "charset" in response.headers.get("content-type", "").lower()
        with suppress(ElementTree.ParseError, ValueError, LookupError):
            root = ElementTree.fromstring(text if names_charset else response.content.strip())
            return Body("data", shallow({_local(root.tag): _element(root)}))
    return Body("page" if "html" in response.content_type else "broken", text)


def _element(element: ElementTree.Element) -> Json:
    children = defaultdict(list)
    for child in element:
        children[_local(child.tag)].append(_element(child))
    value: JsonObject = {_local(name): text for name, text in element.attrib.items()}
    value |= {name: items if len(items) > 1 else items[0] for name, items in children.items()}
    text = " ".join(filter(None, ((t or "").strip() for t in (element.text, *(c.tail for c in element)))))
    return {**value, "#text": text} if value and text else value or text


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _rows(text: str) -> list[JsonObject]:
    """Raises ValueError unless every row fits one header."""
    delimiter = max(",;\t|", key=text.partition("\n")[0].count)
    header, *rows = filter(None, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    if len(set(header)) < len(header):
        raise ValueError("no header")
    return [dict(zip(header, row, strict=True)) for row in rows]
