"""The servers that a source names. Only a file that is itself the source's location can start one."""

import os
import re
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from toolglot.canonical import Json, JsonObject, digest, from_json
from toolglot.errors import UsageError
from toolglot.lenient_json import listed, mapping, text
from toolglot.recipes.apis import Source, is_url
from toolglot.secrets import Secrets
from toolglot.storage.files import checksum

_LARGEST_FILE = 1_000_000
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")


@dataclass(frozen=True)
class McpServer:
    """Its `${VARIABLES}` are still unfilled, so it may be shown."""

    name: str
    url: str = ""
    command: list[str] = field(default_factory=list)
    folder: Path | None = None
    env: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    python_file: Path | None = None
    fault: str = ""  # why it cannot be used

    def __str__(self) -> str:
        return f"python {self.python_file}" if self.python_file else shlex.join(self.command)

    def address(self, source: Source) -> str:
        """What its tools give as their server: no query, which may hold a key, and nothing of this machine."""
        if self.url and not _VARIABLE.search(self.url.partition("?")[0]):
            return str(httpx.URL(self.url.partition("?")[0]).copy_with(userinfo=b""))
        return f"mcp://{digest(source.name, self.name)[:8]}"

    @property
    def setting(self) -> Json:
        """All of it that affects results. A port does not, since test servers change theirs."""
        return (
            checksum(self.python_file) if self.python_file else [self.command, re.sub(r":\d+", "", self.url)]
        )


def entries_in(document: Json) -> JsonObject:
    """The servers of an `mcpServers` file, or of VS Code's spelling of one."""
    given = mapping(document)
    entries = mapping(
        given.get("mcpServers") or given.get("servers") or mapping(given.get("mcp")).get("servers")
    )
    return entries if "openapi" not in given and "asyncapi" not in given else {}


def servers_of(source: Source) -> list[McpServer]:
    """Empty unless the location is a Python file or a file of servers."""
    path = Path(source.location)
    if is_url(source.location) or not path.is_file():
        return []
    if path.suffix.lower() == ".py":
        command = [sys.executable, "-P", str(Path(__file__).with_name("python_server.py")), str(path)]
        env = {name: f"${{{name}}}" for name in source.env}
        return [McpServer(path.stem, command=command, folder=path.parent, env=env, python_file=path)]
    try:
        entries = entries_in(from_json(path.read_bytes())) if path.stat().st_size <= _LARGEST_FILE else {}
    except (ValueError, OSError):
        return []  # the reader of documents says what is wrong
    return [
        _server(name, mapping(entry), path.parent)
        for name, entry in entries.items()
        if not mapping(entry).get("disabled")
    ]


def server_at(source: Source) -> McpServer:
    """For a location that is a server's own URL."""
    return McpServer(source.name, url=source.location)


def _server(name: str, entry: JsonObject, folder: Path) -> McpServer:
    env, headers = (
        {key: text(value) for key, value in mapping(entry.get(part)).items()} for part in ("env", "headers")
    )
    url = text(entry.get("url") or entry.get("httpUrl") or entry.get("serverUrl"))
    if entry.get("type") == "sse":
        return McpServer(name, fault="it uses the older SSE transport; give its streamable HTTP address")
    if is_url(url) or _VARIABLE.match(url):
        return McpServer(name, url=url, headers=headers)
    if not (program := text(entry.get("command"))):
        return McpServer(name, fault="it has neither a command nor a url")
    command = [program, *map(str, listed(entry.get("args")))]
    return McpServer(name, command=command, folder=folder / text(entry.get("cwd")), env=env)


def filled(value: str, secrets: Secrets, user: str, *, is_secret: bool = False) -> str:
    """With its variables filled in from the environment."""

    def variable(found: re.Match[str]) -> str:
        if (given := os.environ.get(found[1], found[2])) is None:
            raise UsageError(f"set {found[1]}, which {user} needs")
        return secrets.add(given) if is_secret or re.search(r"(?i)key|token|secret|pass", found[1]) else given

    whole = _VARIABLE.sub(variable, value)
    for secret in (whole, *whole.split()[1:]) if is_secret else ():  # as in "Bearer KEY"
        secrets.add(secret)
    return whole
