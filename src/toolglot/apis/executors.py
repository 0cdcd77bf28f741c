"""Running a tool, whatever its kind. A write runs only where its source allows it."""

from dataclasses import dataclass, field
from typing import Protocol

from toolglot.canonical import Json, JsonObject
from toolglot.errors import ToolglotError
from toolglot.paging import with_paging
from toolglot.recipes.apis import Source
from toolglot.tools import Tool, Verdict


@dataclass(frozen=True)
class CallOutcome:
    verdict: Verdict
    evidence: str
    status: int | None = None  # None where no response came
    result: Json = None  # only where alive or empty
    is_empty: bool = False  # "nothing found" is an answer, but no proof that the tool works
    paging: JsonObject = field(
        default_factory=dict
    )  # what the response says of further pages, outside its body
    temporary: bool = False
    seconds: float = 0
    faked: frozenset[str] = frozenset()  # the text of each value in the result that a mask has changed

    @property
    def is_alive(self) -> bool:
        return self.verdict is Verdict.ALIVE

    @property
    def is_answer(self) -> bool:
        return self.is_alive or self.is_empty

    @property
    def shown(self) -> Json:
        """The result as a model gets it."""
        return with_paging(self.result, self.paging)


class Executor(Protocol):
    """Runs the tools of one kind."""

    def why_not_called(self, tool: Tool) -> str | None: ...

    async def call(self, tool: Tool, arguments: JsonObject) -> CallOutcome:
        """A failure is an outcome too. Only trouble with a credential raises."""

    def key_of(self, tool: Tool, arguments: JsonObject) -> Json:
        """All of a call that determines its result."""

    def setting_of(self, tool: Tool) -> str:
        """Names all else that affects a result."""

    def may_share(self, producer: Tool, consumer: Tool) -> bool:
        """Whether one tool's results may be sent to another. What may be confidential stays in its source."""

    def signs(self, tool: Tool) -> bool:
        """Whether this tool's calls carry a credential."""

    async def check_credentials(self) -> None:
        """Raises if the calls so far, taken together, show that a source's credential is refused."""


class Executors:
    def __init__(self, sources: list[Source], **by_name: Executor) -> None:
        self._allowed, self._by_name = {source.name: source.allow for source in sources}, by_name

    def of(self, tool: Tool) -> Executor:
        """The tool must have one."""
        return self._by_name[tool.executor or ""]

    def may_call(self, tool: Tool) -> bool:
        return self.why_not_called(tool) is None

    def why_not_called(self, tool: Tool) -> str | None:
        if not tool.operation:
            return "the source says what this tool takes, but not how to call it; give a spec of its API"
        if reason := self.of(tool).why_not_called(tool):
            return reason
        if tool.effect == "read" or any(allows(entry, tool) for entry in self._allowed.get(tool.source, ())):
            return None
        return f'only GET is sent unless allowed; add "{tool.operation}" to its source\'s allow list'

    async def call(self, tool: Tool, arguments: JsonObject) -> CallOutcome:
        if reason := self.why_not_called(tool):
            return CallOutcome(Verdict.NOT_PROBED, reason)
        return await self.of(tool).call(tool, arguments)

    async def check_credentials(self) -> None:
        for executor in self._by_name.values():
            await executor.check_credentials()


def allows(entry: str, tool: Tool) -> bool:
    """Whether an entry of `allow` is this tool's name or its operation's."""
    return entry.strip() == tool.name or bool(tool.operation and tool.operation.is_named(entry))


def refused_credential(source: str, evidence: str) -> ToolglotError:
    return ToolglotError(f"the credential of the source '{source}' was refused ({evidence})")
