"""What the writer adds where a source is silent. Every field that it wrote is listed in `model_written`."""

import re
from urllib.parse import urlsplit

from pydantic import BaseModel

from toolglot.canonical import JsonObject, to_json
from toolglot.concurrency import map_concurrently
from toolglot.lenient_json import prose
from toolglot.models.model import Model
from toolglot.records import Rejected
from toolglot.sources.labels import CATEGORIES, category_named, country_named
from toolglot.sources.locations import without_ports
from toolglot.sources.schemas import MAX_PARAMETERS_SIZE
from toolglot.tools import GLOBAL, OTHER, Tool

_IN_FLIGHT = 256  # The model's own limit sets the pace; this one only bounds memory.
_THIN = 30  # characters
_FALLBACKS = {"country": GLOBAL, "category": OTHER}


class _Labels(BaseModel):
    country: str
    category: str


class _Argument(BaseModel):
    name: str
    description: str


class _Documentation(BaseModel):
    description: str
    arguments: list[_Argument] = []


async def labelled(tools: list[Tool], writer: Model) -> list[Tool]:
    """Give every tool a country and a category, with one request per app."""
    apps = {_app(tool): tool for tool in reversed(tools) if not (tool.country and tool.category)}

    async def ask(tool: Tool) -> dict[str, str | None]:
        facts = {"app": tool.app, "description": without_ports(tool.app_description), "host": _host(tool)}
        values = {"facts": facts, "categories": CATEGORIES}
        try:
            reply = await writer.ask_json("collect/label_app", values, _Labels, source=tool.source)
        except Rejected:
            return {}
        return {"country": country_named(reply.country), "category": category_named(reply.category)}

    replies = dict(zip(apps, await map_concurrently(ask, apps.values(), _IN_FLIGHT), strict=True))
    return [_with_labels(tool, replies.get(_app(tool), {})) for tool in tools]


def _app(tool: Tool) -> tuple[str, str, str]:
    return tool.source, tool.app, tool.app_description


def _host(tool: Tool) -> str:
    host = (
        urlsplit(tool.operation.base_url or "").hostname
        if tool.operation and tool.server.scheme != "mcp"
        else None
    )
    return host if host and re.search(r"\.(?!localhost$)[a-z-]+$", host) else ""


def _with_labels(tool: Tool, reply: dict[str, str | None]) -> Tool:
    missing = [field for field in _FALLBACKS if not getattr(tool, field)]
    labels: JsonObject = {field: reply.get(field) or _FALLBACKS[field] for field in missing}
    written = [field for field in missing if reply.get(field)]
    return tool.updated(**labels, model_written=tool.model_written + written)


async def completed(tools: list[Tool], writer: Model) -> list[Tool]:
    """Fill in thin descriptions. What a source does say of an argument is never replaced."""

    async def complete(tool: Tool) -> Tool:
        bare = [
            name for name, schema in tool.parameters["properties"].items() if not schema.get("description")
        ]
        request = str(tool.operation) if tool.operation else ""
        thin = len(tool.description) < _THIN or tool.description == request
        if not (thin or bare):
            return tool
        facts = {
            "app": tool.app,
            "app_description": without_ports(tool.app_description),
            "name": tool.name,
            "request": request,
            "description": without_ports(tool.description),
            "parameters": tool.parameters,
            "undescribed": bare,
        }
        try:
            reply = await writer.ask_json(
                "collect/complete_docs", {"facts": facts}, _Documentation, source=tool.source
            )
        except Rejected:
            return tool
        return _with_documentation(tool, reply, thin, bare)

    return await map_concurrently(complete, tools, _IN_FLIGHT)


def _with_documentation(tool: Tool, reply: _Documentation, thin: bool, bare: list[str]) -> Tool:
    written = list(tool.model_written)
    if thin and (description := prose(reply.description, 400)):
        tool = tool.updated(description=description)
        written.append("description")
    properties = dict(tool.parameters["properties"])
    room = MAX_PARAMETERS_SIZE - len(to_json(tool.parameters))
    offered = {argument.name: prose(argument.description, 200) for argument in reply.arguments}
    for name in filter(offered.get, bare):
        addition = {"description": offered[name]}
        if (room := room - len(to_json(addition))) >= 0:
            properties[name] = properties[name] | addition
            written.append(f"parameters.{name}.description")
    parameters = tool.parameters | {"properties": properties}
    return tool.updated(parameters=parameters, model_written=list(dict.fromkeys(written)))
