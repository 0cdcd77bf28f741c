"""Which of the tools that were found are kept: one per operation, and those that the recipe asks for."""

import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from toolglot.apis.mcp.commands import is_command
from toolglot.canonical import digest
from toolglot.errors import UsageError
from toolglot.recipes.apis import RESTART, Source, ToolChoice
from toolglot.records import Reason, Reject
from toolglot.sources.labels import CATEGORIES, category_named, country_named
from toolglot.sources.signatures import SLOT
from toolglot.tools import Tool


def without_repeats(tools: list[Tool]) -> tuple[list[Tool], list[Reject]]:
    first: dict[str, Tool] = {}
    kept, rejects = [], []
    for tool in tools:
        original = first.setdefault(_identity(tool), tool)
        # One document may have its reasons to describe an address twice, under two names.
        if original is not tool and (original.checksum != tool.checksum or original.name == tool.name):
            detail = f"the same as {original.origin} in source '{original.source}'"
            rejects.append(Reject(id=tool.origin, reason=Reason.SAME_TOOL, detail=detail))
        else:
            kept.append(tool)
    return kept, rejects


def _identity(tool: Tool) -> str:
    if not (operation := tool.operation):
        return digest(tool.name, tool.description, tool.parameters)
    if operation.executor == "mcp":
        return f"{operation.url} {operation.path}"
    if not operation.base_url:
        return f"{operation.method} {tool.app} {SLOT.sub('{}', operation.path)}"
    server = urlsplit(operation.base_url)
    host = server.netloc.lower().removesuffix(":443").removesuffix(":80")
    return f"{operation.method} {host}{server.path.rstrip('/')}{SLOT.sub('{}', operation.path)}"


def with_effects(tools: list[Tool], sources: list[Source]) -> tuple[list[Tool], list[Reject]]:
    """Marks what a source says only reads, and leaves out its `reset` and `state`, which no assistant should have."""
    by_name, kept, rejects = {source.name: source for source in sources}, [], []
    for tool in _with_resets(tools, by_name):
        source = by_name[tool.source]
        if tool.executor == "http":
            _check_requests(source)
        # A tool that shows the state may well be one that users need, such as `read_graph`.
        controls = (source.reset, source.state) if tool.executor == "http" else (source.reset,)
        if any(entry and tool.is_named(entry) for entry in controls):
            detail = "it is its source's reset or state"
            rejects.append(Reject(id=tool.name, reason=Reason.FILTERED, detail=detail, tool=tool.name))
        elif tool.operation and tool.effect == "write" and any(map(tool.is_named, source.reads)):
            kept.append(tool.updated(operation=tool.operation.updated(only_reads=True)))
        else:
            kept.append(tool)
    return kept, rejects


def _with_resets(tools: list[Tool], sources: dict[str, Source]) -> list[Tool]:
    """Of a file's several servers, a reset is about the one that has that tool, or those that may be written to."""

    def is_reached(tool: Tool) -> bool:
        source, entry = sources[tool.source], sources[tool.source].reset or ""
        return any(map(tool.is_named, source.allow if entry == RESTART or is_command(entry) else [entry]))

    served = [
        tool
        for tool in tools
        if tool.operation and tool.operation.method == "MCP" and sources[tool.source].reset
    ]
    apps, reached = (
        {(tool.source, tool.app) for tool in some} for some in (served, filter(is_reached, served))
    )
    counts = Counter(source for source, _ in apps)
    beyond = {app for app in apps - reached if counts[app[0]] > 1}
    return [
        tool.updated(operation=tool.operation.updated(is_beyond_reset=True))
        if tool.operation and (tool.source, tool.app) in beyond
        else tool
        for tool in tools
    ]


def _check_requests(source: Source) -> None:
    for entry in filter(None, (source.reset, source.state)):
        if not re.fullmatch(r"(?i)(GET|POST|PUT|PATCH|DELETE)\s+/\S*", entry.strip()):
            raise UsageError(
                f"source '{source.name}': '{entry}' is no method and path, such as 'POST /_admin/reset'"
            )


def chosen(tools: list[Tool], choice: ToolChoice) -> tuple[list[Tool], list[Reject]]:
    """An unknown country or category passes, so that a dry run lists all that a build may call."""
    kept, rejects = [], []
    for tool in tools:
        if failed := next(_failed_filters(tool, choice), None):
            detail = f"left out by the filter '{failed}'"
            rejects.append(Reject(id=tool.name, reason=Reason.FILTERED, detail=detail, tool=tool.name))
        else:
            kept.append(tool)
    return kept, rejects


def _failed_filters(tool: Tool, choice: ToolChoice) -> Iterator[str]:
    if choice.names and not matches([tool.name], choice.names):
        yield "names"
    if matches([tool.name], choice.exclude):
        yield "exclude"
    if choice.tags and not matches(tool.tags, choice.tags):
        yield "tags"
    if choice.methods and not (tool.operation and matches([tool.operation.method], choice.methods)):
        yield "methods"
    if choice.licences and not (tool.licence and matches([tool.licence], choice.licences)):
        yield "licences"
    if choice.countries and tool.country and tool.country not in map(known_country, choice.countries):
        yield "countries"
    if choice.categories and tool.category and tool.category not in map(known_category, choice.categories):
        yield "categories"


def matches(values: list[str], globs: list[str]) -> bool:
    return any(fnmatchcase(value.casefold(), glob.casefold()) for glob in globs for value in values)


def known_country(written: str) -> str:
    if country := country_named(written):
        return country
    raise UsageError(f"'{written}' is no country; write an ISO code such as 'JP', or 'global'")


def known_category(written: str) -> str:
    if category := category_named(written):
        return category
    raise UsageError(f"'{written}' is no category; use one of {', '.join(CATEGORIES)}")
