"""Tools that the writer drafts from a documentation page. One counts only when a probe confirms it."""

import re
from html.parser import HTMLParser
from itertools import takewhile
from urllib.parse import urlsplit

from pydantic import BaseModel

from toolglot.recipes.apis import Source
from toolglot.records import Reason, Rejected
from toolglot.sources.documents import Document, Found, SourceContext, broken
from toolglot.sources.flat_records import flat_tool
from toolglot.sources.locations import absolute, split_origin, without_ports
from toolglot.tools import Tool

MAX_PAGE_TEXT = 8_000  # characters shown to the model
MAX_DRAFTS = 8
_MAX_HTML = 1_000_000
_WRITTEN = ["name", "description", "parameters", "operation", "examples"]
_URL = re.compile(r"""https?://[^\s"'<>()`]+""")
_UNREAD = ("script", "style", "svg", "nav", "footer")
_INLINE = ("span", "b", "i", "em", "strong", "var", "wbr")


class _Parameter(BaseModel):
    name: str
    type: str = "string"
    description: str = ""
    required: bool = False
    example: str | int | float | bool | None = None


class _Draft(BaseModel):
    name: str
    description: str
    url: str
    parameters: list[_Parameter] = []


class _Drafts(BaseModel):
    tools: list[_Draft]


async def drafted(app: str, about: str, page: Document, context: SourceContext) -> Found:
    """Raises Rejected if nothing comes of the page."""
    if not context.writer:
        raise Rejected(
            Reason.NO_API_FOUND, "no spec was found; a build has a model draft tools from the page"
        )
    if not (words := _page_text(page.text)):
        raise Rejected(Reason.NO_API_FOUND, "no spec was found, and the page has no text")
    facts = {"app": app, "description": about, "address": page.address, "page": words}
    shown = {key: without_ports(fact)[:MAX_PAGE_TEXT] for key, fact in facts.items()}
    values = {"facts": shown, "most": MAX_DRAFTS}
    reply = await context.writer.ask_json("collect/draft_tools", values, _Drafts, source=context.source.name)
    if not reply.tools:
        raise Rejected(Reason.NO_API_FOUND, "no spec was found, and the model saw no operation on the page")
    return [
        page.tool_at(draft.name, _tool, draft, facts, context.source) for draft in reply.tools[:MAX_DRAFTS]
    ]


def _tool(draft: _Draft, facts: dict[str, str], source: Source) -> Tool:
    parameters = [given.model_dump() | {"default": given.example} for given in draft.parameters]
    record = {
        "tool_name": facts["app"],
        "tool_description": facts["description"],
        "api_name": draft.name,
        "api_description": draft.description,
        "url": _grounded(draft.url, facts["address"], facts["page"]),
        "required_parameters": [given for given in parameters if given["required"]],
        "optional_parameters": [given for given in parameters if not given["required"]],
    }
    return flat_tool(record, source).updated(model_written=_WRITTEN)


def _grounded(written: str, address: str, words: str) -> str:
    """The drafted URL with the port that the page gives it. A host that the page never names is refused."""
    if not (url := absolute(written, address)):
        raise broken(f"the model's '{written}' is no web address")
    host = urlsplit(url).hostname or ""
    named = filter(None, map(absolute, [*_URL.findall(words), address]))
    if same_host := [known for known in named if urlsplit(known).hostname == host]:
        nearest = max(same_host, key=lambda known: _shared_start(without_ports(known), without_ports(url)))
        return split_origin(nearest)[0] + split_origin(url)[1]
    if host not in words.lower():
        raise broken(f"the model named the host {host}, which the page does not")
    return url


def _shared_start(one: str, other: str) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))))


class _TextOfPage(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unread = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unread += tag in _UNREAD
        self.parts.append("" if tag in _INLINE else " ")

    def handle_endtag(self, tag: str) -> None:
        self._unread = max(self._unread - (tag in _UNREAD), 0)
        self.parts.append("" if tag in _INLINE else " ")

    def handle_data(self, data: str) -> None:
        if not self._unread:
            self.parts.append(data)


def _page_text(markup: str) -> str:
    parser = _TextOfPage()
    # The parser fails an assertion on a marked section that it does not know.
    parser.feed(markup[:_MAX_HTML].replace("<![", "<!") + "\n")
    return " ".join("".join(parser.parts).split())
