"""The tool records of International Tool Calling: a list, a single one, or one a line."""

from toolglot.canonical import JsonObject
from toolglot.lenient_json import entries, text
from toolglot.sources.documents import Document, Found, SourceContext
from toolglot.sources.flat_records import flat_tool


def recognise(document: Document) -> bool:
    return any("api_name" in record for record in _records(document))


async def read(document: Document, context: SourceContext) -> Found:
    return [
        document.tool_at(text(record.get("api_name")) or str(index), flat_tool, record, context.source)
        for index, record in enumerate(_records(document))
    ]


def _records(document: Document) -> list[JsonObject]:
    return entries(document.value, "tools", "apis")
