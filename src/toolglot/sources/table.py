"""The formats that are read. A new one is a module with `recognise` and `read`, and a line here."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from toolglot.rejects import Reason, Reject
from toolglot.sources import api_lists, apis_guru, functions, itc, openapi, postman, toolbench
from toolglot.sources.documents import Document, Found, SourceContext


class SourceFormat(NamedTuple):
    name: str
    recognise: Callable[[Document], bool]
    read: Callable[[Document, SourceContext], Awaitable[Found]]


FORMATS = [
    SourceFormat("OpenAPI 3 or Swagger 2", openapi.recognise, openapi.read),
    SourceFormat("Postman 2", postman.recognise, postman.read),
    SourceFormat("ToolBench", toolbench.recognise, toolbench.read),
    SourceFormat("ITC", itc.recognise, itc.read),
    SourceFormat("OpenAI or MCP tool list", functions.recognise, functions.read),
    SourceFormat("APIs.guru catalogue", apis_guru.recognise, apis_guru.read),
    SourceFormat("API list", api_lists.recognise, api_lists.read),
]


async def read_document(document: Document, context: SourceContext) -> Found:
    """Empty only if the document is in none of the formats."""
    for known in FORMATS:
        if known.recognise(document):
            nothing = Reject(id=document.origin, reason=Reason.NO_API_FOUND, detail="it has no operations")
            return await known.read(document, context) or [nothing]
    return []
