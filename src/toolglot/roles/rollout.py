"""A model plays a conversation, turn by turn. A build and an evaluation differ only in the environment."""

from collections.abc import Callable
from typing import Protocol

from toolglot.canonical import JsonObject
from toolglot.conversation import Call, Message, call_message, calls_in, to_openai
from toolglot.models.completions import ChatRequest, Completion, ToolCall
from toolglot.models.model import Model
from toolglot.records import Rejected


class Rollout:
    """The conversation so far, and the model that continues it."""

    def __init__(
        self, model: Model, opening: Callable[[Model, str | None], list[Message]], source: str, draw: str = ""
    ) -> None:
        self.model, self.source, self._opening = model, source, opening
        self._draw = draw
        self.messages: list[Message] = []
        self._as_sent: dict[
            str, JsonObject
        ] = {}  # the model's own calls with its provider's fields, by the first's id

    async def ask(self, tools: list[JsonObject], *, may_call: bool = True) -> Completion:
        has_system = self.messages[0]["role"] == "system"
        opening = self._opening(self.model, self.messages[0]["content"] if has_system else None)
        request = ChatRequest(
            [*opening, *map(to_openai, self.messages[has_system:])],
            tools=tools,
            may_call=may_call,
            draw=self._draw,
            source=self.source,
            restored={
                at: self._as_sent[call["id"]]
                for at, message in enumerate(self.messages[has_system:], len(opening))
                for call in calls_in(message)[:1]
                if call["id"] in self._as_sent
            },
        )
        return await self.model.ask(request)

    def add_calls(self, completion: Completion, calls: list[Call]) -> None:
        self._as_sent[calls[0].id] = completion.restore(message := call_message(calls))
        self.messages.append(message)


class Environment(Protocol):
    """Who speaks, where results come from, and what a wrong call does."""

    rollout: Rollout
    tools: dict[str, JsonObject]  # the definitions of those that may be called now, by name

    async def start_turn(self) -> bool:
        """Bring the messages up to the model's next turn. False when the conversation is over."""

    def may_call(self) -> bool:
        """Whether the model is free to call. Otherwise only its reply is left."""

    async def accept(self, calls: list[ToolCall]) -> list[Call]:
        """The model's calls as the conversation will hold them. None, to leave them unanswered."""

    async def run(self, calls: list[Call]) -> None:
        """Add their results to the messages."""

    async def hear(self, text: str) -> None:
        """The model spoke where it was free to call, which ends its turn."""

    async def reply(self) -> None:
        """Have the model report its results."""

    def fail(self, rejected: Rejected) -> None:
        """Raise it to give up the conversation, or note it to go on."""


async def play(environment: Environment) -> None:
    rollout = environment.rollout
    while await environment.start_turn():
        try:
            while environment.may_call():
                completion = await rollout.ask(list(environment.tools.values()))
                if not completion.calls:
                    await environment.hear(completion.text)
                    break
                if calls := await environment.accept(completion.calls):
                    rollout.add_calls(completion, calls)
                    await environment.run(calls)
            else:
                await environment.reply()
        except Rejected as rejected:
            environment.fail(rejected)
