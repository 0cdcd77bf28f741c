"""The formats that are read. A new one is a module with `recognise` and `read`, and a line here."""

from toolglot.rejects import Reason, Reject
from toolglot.sources import api_lists, apis_guru, functions, itc, openapi, postman, toolbench
from toolglot.sources.documents import Document, Found, SourceContext

FORMATS = {
    "OpenAPI 3 or Swagger 2": (openapi.recognise, openapi.read),
    "Postman 2": (postman.recognise, postman.read),
    "ToolBench": (toolbench.recognise, toolbench.read),
    "ITC": (itc.recognise, itc.read),
    "OpenAI or MCP tool list": (functions.recognise, functions.read),
    "APIs.guru catalogue": (apis_guru.recognise, apis_guru.read),
    "API list": (api_lists.recognise, api_lists.read),
}


async def read_document(document: Document, context: SourceContext) -> Found:
    """Empty only if the document is in none of the formats."""
    for recognise, read in FORMATS.values():
        if recognise(document):
            nothing = Reject(id=document.origin, reason=Reason.NO_API_FOUND, detail="it has no operations")
            return await read(document, context) or [nothing]
    return []
