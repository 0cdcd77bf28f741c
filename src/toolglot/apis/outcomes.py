"""What comes of a call, and what runs one."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from toolglot.canonical import Json, JsonObject
from toolglot.errors import ToolglotError
from toolglot.paging import with_paging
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
    error: Json = None  # the API's own refusal, as a model may see it
    temporary: bool = False
    had_no_effect: bool = False  # the request is known not to have been acted on
    seconds: float = 0
    faked: frozenset[str] = frozenset()  # the text of each value in the result that a mask has changed
    is_doubtful: bool = False  # alive, but it may be an error in words that are not known
    response: JsonObject | None = None  # masked, and fit to be stored and judged again

    @property
    def is_alive(self) -> bool:
        return self.verdict is Verdict.ALIVE

    @property
    def is_answer(self) -> bool:
        return self.is_alive or self.is_empty

    @property
    def is_found(self) -> bool:
        """Whether the record that was named is there, if only with an empty list or in the wrong state."""
        return self.is_answer or self.status == 409

    @property
    def shown(self) -> Json:
        """The result as a model gets it."""
        return with_paging(self.result, self.paging)


class Write(NamedTuple):
    """A call that a row has made with success, and that may have changed something."""

    tool: Tool
    arguments: JsonObject
    result: Json


class Executor(Protocol):
    """Runs the tools of one kind."""

    def why_not_called(self, tool: Tool) -> str | None: ...

    async def call(self, tool: Tool, arguments: JsonObject) -> CallOutcome:
        """A failure is an outcome too. Only trouble with a credential raises."""

    def judge(self, tool: Tool, arguments: JsonObject, response: JsonObject) -> CallOutcome:
        """Today's verdict on a response that was stored."""

    def control(self, tool: Tool, entry: str) -> Tool:
        """What a source's `state` names, as a tool at this one's server."""

    async def reset(self, tool: Tool, entry: str) -> CallOutcome:
        """Does what a source's `reset` says, at this tool's server."""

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


def refused_credential(source: str, evidence: str) -> ToolglotError:
    return ToolglotError(f"the credential of the source '{source}' was refused ({evidence})")
