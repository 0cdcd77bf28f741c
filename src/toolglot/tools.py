"""A tool: a standard JSON Schema function, how to run it, where it came from, and what probing learns of it."""

from collections.abc import Collection, Iterable
from enum import StrEnum
from functools import lru_cache

import httpx
from pydantic import ConfigDict

from toolglot.canonical import Json, JsonObject
from toolglot.operations import Effect, Operation
from toolglot.records import Record

# The sandbox's address in tools, keys and snapshots. Its real port is put in only when connecting.
SANDBOX_ORIGIN = "http://sandbox.localhost"
GLOBAL, OTHER = "global", "other"  # the country and the category of a tool that has none
SEARCH = "search_tools"


class Verdict(StrEnum):
    ALIVE = "alive"
    CALL_FAILED = "call_failed"
    NEEDS_KEY = "needs_key"
    BLOCKED = "blocked"
    DEAD = "dead"
    NOT_PROBED = "not_probed"


class Example(Record):
    """Arguments that are documented to work, perhaps with a query for them, a thought and a reply."""

    model_config = ConfigDict(extra="forbid")  # people write these into their specs

    arguments: JsonObject = {}
    language: str | None = None
    query: str | None = None
    thought: str | None = None
    reply: str | None = None


class Tool(Record):
    name: str
    description: str
    parameters: JsonObject
    app: str
    app_description: str = ""
    operation: Operation | None = None  # None where the source defines a function but no way to call it
    examples: list[Example] = []
    tags: list[str] = []
    country: str | None = None  # ISO 3166-1 alpha-2, or "global"
    category: str | None = None
    licence: str | None = None
    terms: str | None = None
    source: str = ""  # the name of the recipe's source
    origin: str = ""  # the document, relative to its source, and the place in it
    checksum: str = ""  # of that document
    model_written: list[str] = []

    @property
    def executor(self) -> str | None:
        """The name of the executor that runs it."""
        return self.operation.executor if self.operation else None

    @property
    def server(self) -> httpx.URL:
        return _parsed((self.operation and self.operation.base_url) or "")

    @property
    def effect(self) -> Effect:
        return self.operation.effect if self.operation else "write"

    @property
    def is_method(self) -> bool:
        """Of a Python object, whose state any call may change."""
        return bool(self.operation and self.operation.owner)

    @property
    def definition(self) -> JsonObject:
        """What a model is offered."""
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}

    def is_named(self, entry: str) -> bool:
        """Whether a recipe's entry is this tool's name or its operation's."""
        return entry.strip() == self.name or bool(self.operation and self.operation.is_named(entry))

    def in_brief(self, given: Collection[str]) -> JsonObject:
        """Its function, without the prose of the options that are not given. On a real API that is most of it."""
        described = {*given, *self.parameters.get("required", ())}
        properties = {
            name: part if name in described or not isinstance(part, dict) else _without_prose(part)
            for name, part in self.parameters.get("properties", {}).items()
        }
        parameters = self.parameters | ({"properties": properties} if properties else {})
        return {"name": self.name, "description": self.description, "parameters": parameters}


def _without_prose(schema: JsonObject) -> JsonObject:
    return {key: value for key, value in schema.items() if key in ("type", "enum", "default", "items")}


def sources_of(tools: Iterable[Tool]) -> str:
    """The tools' sources as the cache records them: one a line."""
    return "\n".join(sorted({tool.source for tool in tools}))


SEARCH_TOOL = Tool(
    name=SEARCH,
    description="Find tools for one task, in any language. The tools that it returns can then be called.",
    parameters={
        "type": "object",
        "properties": {"keywords": {"type": "string", "description": "What the tool should do."}},
        "required": ["keywords"],
    },
    app="tool search",
)


def search_result(found: list[Tool]) -> JsonObject:
    return {"tools": [tool.definition["function"] for tool in found]}


@lru_cache(maxsize=4096)
def _parsed(url: str) -> httpx.URL:
    """Empty where it is not valid."""
    try:
        return httpx.URL(url)
    except (httpx.InvalidURL, ValueError):
        return httpx.URL()


class Question(Record):
    """One that a real user asked."""

    text: str
    language: str | None = None


class Sample(Record):
    """A call that worked."""

    arguments: JsonObject
    result: Json


class Link(Record):
    """A result that feeds another tool, confirmed by running both."""

    consumer: str
    pointers: dict[str, str]  # the consumer's argument -> a JSON Pointer into this tool's result
    arguments: JsonObject  # the consumer's other arguments in the confirming call
    items: str | None = None  # the list whose first item the pointers lead into; any other item will do
    carried: dict[str, str] = {}  # the consumer's argument -> the argument of this tool's that it repeats


class Probe(Record):
    tool: str
    verdict: Verdict
    evidence: str
    # Not the same as alive: a tool outlasts a failed round, and a new one may still lack its record.
    usable: bool = False
    # Prompts and keys are made of these four, so they change only when the samples are recorded anew.
    samples: list[Sample] = []
    links: list[Link] = []
    pool: list[JsonObject] = []  # arguments that name real records
    recording: int = 0
    # These tell of the tool's history.
    uptime: float | None = None
    latency_seconds: float | None = None
    drifted: bool = False
    qualifies_at: str | None = None
