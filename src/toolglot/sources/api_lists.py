"""Lists of public APIs, in Markdown tables or JSON, which give only a name, a link and a category."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from toolglot.canonical import JsonObject
from toolglot.lenient_json import LONGEST_APP_DESCRIPTION, entries, prose, text
from toolglot.recipes.apis import is_url
from toolglot.sources.discovery import ListedApi, discover
from toolglot.sources.documents import Document, Found, SourceContext

_TABLE_RULE = re.compile(r"\| ?:?-|-:? ?\|")
_LINK_HEADING = re.compile(r"link|url|do[ck]")


def recognise(document: Document) -> bool:
    return next(listed_apis(document), None) is not None


async def read(document: Document, context: SourceContext) -> Found:
    return await discover(list(listed_apis(document)), document, context)


def listed_apis(document: Document) -> Iterator[ListedApi]:
    rows = entries(document.value, "entries", "apis")
    if not document.origin.lower().endswith((".json", ".yaml", ".yml")) and _TABLE_RULE.search(document.text):
        rows = [*rows, *_table_rows(document.text)]
    for written in rows:
        row = {key.lower(): value for key, value in written.items()}
        name, link = text(row.get("api") or row.get("name")), text(row.get("link") or row.get("url"))
        # A lone object with a name and a URL is as likely a contact or a licence.
        if name and is_url(link) and written is not document.value:
            description = prose(row.get("description"), LONGEST_APP_DESCRIPTION)
            yield ListedApi(
                prose(name, 100), link, description, text(row.get("category")), text(row.get("country"))
            )


def _table_rows(markdown: str) -> Iterator[JsonObject]:
    section = ""
    headings: list[str] = []
    cells: list[Token] = []
    tokens = MarkdownIt("js-default", {"html": True}).parse(markdown)
    for index, token in enumerate(tokens):
        match token.type:
            case "heading_open":
                section = _words(tokens[index + 1])
            case "table_open":
                headings = []
            case "th_open":
                headings.append(_words(tokens[index + 1]).lower())
            case "td_open":
                cells.append(tokens[index + 1])
            case "tr_close":
                # Other tables with links, such as a README's contributors, must not start a crawl.
                if cells and (re.search(r"\bapis?\b", headings[0]) or "category" in headings):
                    yield {"category": section} | _row(headings, cells)
                cells = []


def _row(headings: list[str], cells: list[Token]) -> JsonObject:
    columns = dict(zip(headings, map(_words, cells), strict=False))
    named = [cell for heading, cell in zip(headings, cells, strict=False) if _LINK_HEADING.match(heading)]
    link = next(filter(None, map(_link, [*named, *cells])), "")
    longest = max((_words(cell) for cell in cells[1:] if not _link(cell)), key=len, default="")
    return {"description": longest} | columns | {"api": _words(cells[0]), "link": link}


def _words(cell: Token) -> str:
    return "".join(
        part.content for part in cell.children or [] if part.type in ("text", "code_inline")
    ).strip()


def _link(cell: Token) -> str:
    links = [str(part.attrs["href"]) for part in cell.children or [] if part.type == "link_open"]
    return next(filter(is_url, [*links, _words(cell)]), "")
