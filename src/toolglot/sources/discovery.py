"""From a link in a list to tools: a spec at or near the link, or else a draft from its page."""

import html
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from toolglot.apis.http.responses import Obstacle, Unreachable
from toolglot.concurrency import map_concurrently
from toolglot.records import Reason, Rejected
from toolglot.sources import openapi, postman
from toolglot.sources.documents import Document, Found, SourceContext
from toolglot.sources.drafts import drafted
from toolglot.sources.labels import category_named, country_named, with_fallbacks
from toolglot.sources.locations import absolute

_HOSTS_AT_ONCE = 32
_MOST_LINKS = 4
_BESIDE_THE_PAGE = ("openapi.json", "openapi.yaml", "swagger.json")
_AT_THE_ROOT = (*_BESIDE_THE_PAGE, "swagger.yaml", "v3/api-docs", "swagger/v1/swagger.json", "spec.json")
_QUOTED = re.compile(r"""["'(]([^\s"'()<>]{5,300})(?=["')])""")
_LIKE_A_SPEC = re.compile(r"(openapi|swagger|spec|api|postman)[^?]*\.(json|ya?ml)($|\?)|/api-docs$", re.I)


@dataclass(frozen=True)
class ListedApi:
    name: str
    link: str
    description: str
    category: str
    country: str


async def discover(entries: list[ListedApi], listing: Document, context: SourceContext) -> Found:
    """Hosts are visited at once and each host's entries in turn, so that a slow one holds up no other."""
    found: dict[ListedApi, Found] = {entry: [] for entry in entries}
    by_host = defaultdict(list)
    for entry in found:
        by_host[urlsplit(absolute(entry.link) or "").netloc].append(entry)

    async def visit(neighbours: list[ListedApi]) -> None:
        tried: set[str] = set()
        for entry in neighbours:
            labels = {"category": category_named(entry.category), "country": country_named(entry.country)}
            try:
                found[entry] = with_fallbacks(await _tools_of(entry, context, tried), labels)
            except Rejected as problem:
                found[entry] = [listing.reject(entry.name, problem)]

    await map_concurrently(visit, by_host.values(), _HOSTS_AT_ONCE)
    return [item for items in found.values() for item in items]


async def _tools_of(entry: ListedApi, context: SourceContext, tried: set[str]) -> Found:
    """`tried` holds the addresses that were looked at for other entries of the host."""
    page = None
    try:
        page = await context.fetch(entry.link, obey_robots=True)
    except Unreachable as error:
        problem = str(error)
        # A page that has gone may have left its spec behind, but a host that is silent has nothing.
        if error.obstacle is not Obstacle.BAD_REPLY:
            raise Rejected(Reason.NO_API_FOUND, problem) from None
    if page and (found := await _read_spec(page, context)):
        tried.add(entry.link)
        return found
    for url in _likely_addresses(page.address if page else entry.link, page.text if page else ""):
        if url not in tried:
            tried.add(url)
            with suppress(Unreachable):
                if found := await _read_spec(await context.fetch(url, obey_robots=True), context):
                    return found
    if not page:
        raise Rejected(Reason.NO_API_FOUND, problem)
    return await drafted(entry.name, entry.description, page, context)


async def _read_spec(document: Document, context: SourceContext) -> Found:
    if openapi.recognise(document):
        return await openapi.read(document, context)
    return await postman.read(document, context) if postman.recognise(document) else []


def _likely_addresses(address: str, page: str) -> list[str]:
    linked = dict.fromkeys(html.unescape(link) for link in _QUOTED.findall(page) if _LIKE_A_SPEC.search(link))
    path = urlsplit(absolute(address) or "").path
    # A last step without a dot, as in /api/v2, may be a folder.
    folder = "" if "." in path.rpartition("/")[2] else f"{path.rstrip('/')}/"
    usual = [
        *(f"{folder or './'}{name}" for name in _BESIDE_THE_PAGE),
        *(f"/{name}" for name in _AT_THE_ROOT),
    ]
    on_page = [f"./{link}" if "/" not in link else link for link in list(linked)[:_MOST_LINKS]]
    return [url for written in on_page + usual if (url := absolute(written, address))]
