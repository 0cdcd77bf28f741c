"""ToolBench: the file of one RapidAPI tool, or instructions that each list the operations they use."""

from toolglot.canonical import JsonObject
from toolglot.lenient_json import mappings, text
from toolglot.sources.documents import Document, Found, SourceContext
from toolglot.sources.flat_records import flat_tool


def recognise(document: Document) -> bool:
    return any("api_list" in holder for holder in mappings(document.value))


async def read(document: Document, context: SourceContext) -> Found:
    records: dict[str, JsonObject] = {}
    for holder in mappings(document.value):
        app = {key: holder.get(key) for key in ("tool_name", "tool_description", "category_name")}
        for api in mappings(holder.get("api_list")):
            record = app | {"api_name": api.get("name"), "api_description": api.get("description")} | api
            # Many instructions list the same operation.
            records.setdefault(f"{text(record['tool_name'])}/{text(record['api_name'])}", record)
    return [document.tool_at(place, flat_tool, record, context.source) for place, record in records.items()]
