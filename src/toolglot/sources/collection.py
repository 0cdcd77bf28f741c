"""All that `collect` does: read the sources, name the tools, label them and keep those that are wanted."""

import asyncio
import difflib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from toolglot.apis.http.responses import Unreachable
from toolglot.apis.http.web import Web
from toolglot.apis.mcp.servers import McpServer, server_at, servers_of
from toolglot.arguments import fault_in
from toolglot.canonical import JsonObject
from toolglot.errors import ToolglotError, UsageError
from toolglot.lenient_json import with_types
from toolglot.models.model import Model
from toolglot.recipes.apis import INVENTED, Source, ToolChoice, is_url
from toolglot.records import Reason, Reject
from toolglot.sources import api_lists, apis_guru, functions, itc, mcp_servers, openapi, postman, toolbench
from toolglot.sources.choice import chosen, known_category, known_country, with_effects, without_repeats
from toolglot.sources.documents import Document, Found, SourceContext, open_file
from toolglot.sources.enrichment import completed, labelled
from toolglot.sources.invented import invented
from toolglot.sources.locations import DATA_SUFFIXES, check_location, files_of, urls_of
from toolglot.sources.names import with_unique_names
from toolglot.sources.references import referred_files
from toolglot.tools import Example, Tool

LiveTools = Callable[[Source, list[McpServer]], Awaitable[Found]]

# A new format is a module with `recognise` and `read`, and a line here.
FORMATS = {
    "OpenAPI 3 or Swagger 2": (openapi.recognise, openapi.read),
    "MCP servers": (mcp_servers.recognise, mcp_servers.read),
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


async def collect_tools(
    sources: list[Source], choice: ToolChoice, web: Web, writer: Model | None, live: LiveTools | None = None
) -> tuple[list[Tool], list[Reject]]:
    """Without a writer no model is asked, and a country or category that no source states stays None.

    `live` gives the tools of MCP servers and Python files. Without it, none is started.
    """
    overrides = _checked(sources, choice)
    found: Found = []
    for source in sources:
        for item in await _read_source(source, web, writer, live or _no_tools):
            found.append(item.updated(**overrides[source.name]) if isinstance(item, Tool) else item)
    unreadable = [item for item in found if isinstance(item, Reject)]
    tools, repeats = without_repeats([item for item in found if isinstance(item, Tool)])
    # Names are settled before the filters, so that a filter renames nothing.
    tools = _with_recipe_examples(with_unique_names(tools), sources)
    tools, own_routes = with_effects(tools, sources)
    tools, unwanted = chosen(tools, choice)
    if writer:
        tools, mislabelled = chosen(await labelled(tools, writer), choice)
        unwanted += mislabelled
        if choice.complete_docs:
            tools = await completed(tools, writer)
    return tools, unreadable + repeats + own_routes + unwanted


def _checked(sources: list[Source], choice: ToolChoice) -> dict[str, JsonObject]:
    """Refuse a wrong setting before any work, and give the fields that each source sets on its tools."""
    for country in choice.countries:
        known_country(country)
    for category in choice.categories:
        known_category(category)
    overrides = {}
    for source in sources:
        check_location(source)
        overrides[source.name] = fields = {"source": source.name}
        if source.country:
            fields["country"] = known_country(source.country)
        if source.category:
            fields["category"] = known_category(source.category)
    return overrides


async def _no_tools(source: Source, servers: list[McpServer]) -> Found:
    return []


async def _read_source(source: Source, web: Web, writer: Model | None, live: LiveTools) -> Found:
    if source.location == INVENTED:
        return await invented(source, writer)
    path = urlsplit(source.location).path.rstrip("/") if is_url(source.location) else ""
    if path.endswith(".py"):
        return [mcp_servers.not_named(path.strip("/"))]
    if servers := [server_at(source)] if path.endswith("/mcp") else servers_of(source):
        return await live(source, servers)
    if not (urls := urls_of(source)):
        folder, files = files_of(source)
        return await _read_files(files, folder, SourceContext(source, web, writer, folder))
    context = SourceContext(source, web, writer)
    found: Found = []
    for url in urls:
        try:
            document = await context.fetch(url)
        except Unreachable as error:
            if error.status in (400, 405, 406):  # as an MCP server answers a plain GET
                with suppress(ToolglotError):
                    return await live(source, [server_at(source)])
            raise ToolglotError(f"source '{source.name}' cannot be fetched: {error}") from None
        document = replace(document, origin=urlsplit(document.origin).path.strip("/") or source.name)
        found += await read_document(document, context) or [_unreadable(document)]
    return found


async def _read_files(files: list[Path], folder: Path, context: SourceContext) -> Found:
    found: Found = []
    unknown: dict[Path, Reject] = {}
    fragments: set[Path] = set()
    for file in files:
        if file.suffix.lower() == ".py":
            found.append(mcp_servers.not_named(file.relative_to(folder).as_posix()))
            continue
        document = await asyncio.to_thread(open_file, file, folder)
        if len(files) > 1:
            fragments |= referred_files(document) - {file}
        if held := await read_document(document, context):
            found += held
        else:
            unknown[file] = _unreadable(document)
    # Beside specs, a README or a licence is no failure, and nor is a part of another file.
    return found + [
        reject
        for file, reject in unknown.items()
        if not found or (file.suffix.lower() in DATA_SUFFIXES and file not in fragments)
    ]


def _unreadable(document: Document) -> Reject:
    if document.text.lstrip().startswith("<"):
        detail = "it is a web page or XML, not a description of an API; give the address of the spec itself"
    elif document.problem or document.value is None:
        detail = document.problem or "it is empty"
    else:
        detail = f"it is in none of the known formats: {', '.join(FORMATS)}"
    return Reject(id=document.origin, reason=Reason.UNREADABLE_SOURCE, detail=detail)


def _with_recipe_examples(tools: list[Tool], sources: list[Source]) -> list[Tool]:
    named = {tool.name: tool for tool in tools}
    for source in sources:
        for given in reversed(source.examples):
            about = f"source '{source.name}' has an example for '{given.tool}'"
            if not (tool := named.get(given.tool)):
                nearest = difflib.get_close_matches(given.tool, named, n=1)
                hint = f"did you mean '{nearest[0]}'?" if nearest else "`toolglot tools` lists the names"
                raise UsageError(f"{about}, but there is no such tool; {hint}")
            arguments = with_types(tool.parameters, given.arguments)
            if (arguments or not given.query) and (problem := fault_in(tool, arguments)):
                raise UsageError(f"{about} that does not fit the tool: {problem}")
            example = Example(arguments=arguments, **given.model_dump(exclude={"tool", "arguments"}))
            named[tool.name] = tool.updated(examples=[example, *tool.examples])
    return list(named.values())
