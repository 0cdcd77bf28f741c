"""The tools of live MCP servers and Python files."""

import re
from pathlib import Path

from toolglot.apis.mcp.executor import McpExecutor
from toolglot.apis.mcp.results import ServerFailed
from toolglot.apis.mcp.servers import McpServer, entries_in
from toolglot.canonical import JsonObject, digest
from toolglot.concurrency import all_finished
from toolglot.errors import ToolglotError
from toolglot.field_names import last_word
from toolglot.lenient_json import mapping
from toolglot.operations import Binding, Operation
from toolglot.recipes.apis import Source, is_url
from toolglot.records import Reason, Reject, Rejected
from toolglot.sources.documents import Document, Found, SourceContext, broken
from toolglot.sources.functions import function_signature
from toolglot.tools import Example, Tool


def recognise(document: Document) -> bool:
    return bool(entries_in(document.value))


async def read(document: Document, context: SourceContext) -> Found:
    """For a file that was found, and not named."""
    return [not_named(document.origin)]


def not_named(origin: str) -> Reject:
    detail = (
        "it would run a program, which only a file that is named does; make a local copy a source's location"
    )
    detail += f', as in location = "{Path(origin).name}"'
    return Reject(id=origin, reason=Reason.UNREADABLE_SOURCE, detail=detail)


async def live_tools(source: Source, servers: list[McpServer], executor: McpExecutor) -> Found:
    listings = await all_finished(_listed(source, server, executor) for server in servers)
    return [item for found in listings for item in found]


async def _listed(source: Source, server: McpServer, executor: McpExecutor) -> Found:
    document = server.name if is_url(source.location) else Path(source.location).name
    place = document if server.python_file or is_url(source.location) else f"{document}#{server.name}"
    try:
        if server.fault:
            raise ServerFailed(server.fault)
        definitions = await executor.list_tools(source, server)
    except ServerFailed as failure:
        if is_url(source.location) or (server.headers and failure.status == 401):
            raise ToolglotError(
                f"source '{source.name}': the MCP server '{server.name}' failed: {failure.cause}"
            ) from None
        return [Reject(id=place, reason=Reason.UNREADABLE_SOURCE, detail=failure.cause)]
    found: Found = []
    for definition in definitions:
        origin = f"{document}#{server.name}/{definition['name']}"
        try:
            found.append(
                _tool(source, server, definition).updated(origin=origin, checksum=digest(definition))
            )
        except Rejected as problem:
            found.append(Reject(id=origin, reason=problem.reason, detail=problem.detail))
    return found or [Reject(id=place, reason=Reason.NO_API_FOUND, detail="it has no tool")]


def _tool(source: Source, server: McpServer, definition: JsonObject) -> Tool:
    if server.python_file and (fault := mapping(definition.get("_meta")).get("fault")):
        raise broken(fault)
    path = definition["name"]
    owner, _, name = path.rpartition(".") if server.python_file else ("", "", path)
    tool, names = function_signature(definition | {"name": name}, owner or server.name)
    if server.python_file:
        only_reads = not {name, path} & set(source.writes)
    else:
        only_reads = mapping(definition.get("annotations")).get("readOnlyHint") is True
    operation = Operation(
        method="PYTHON" if server.python_file else "MCP",
        base_url=f"{server.address(source)}/{owner}" if owner else server.address(source),
        path=path,
        bindings=[
            Binding(argument=own, name=sent, location="field") for own, sent in names.items() if own != sent
        ],
        only_reads=only_reads,
    )
    return tool.updated(operation=operation, examples=[*tool.examples, *_folder_examples(tool, server)])


def _folder_examples(tool: Tool, server: McpServer) -> list[Example]:
    """A server that was started on a folder mostly wants that folder as an argument too."""
    names = [
        name
        for name in tool.parameters.get("required", ())
        if re.fullmatch("path|dir(ectory)?|folder", last_word(name))
    ]
    short = (part for part in server.command[1:] if 0 < len(part) < 200)
    folders = [part for part in short if server.folder and (server.folder / part).is_dir()]
    return [Example(arguments={names[0]: folder}) for folder in folders] if names else []
