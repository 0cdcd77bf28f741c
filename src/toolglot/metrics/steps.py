"""A row as the decisions that its assistant makes, one for each of its messages."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from toolglot.canonical import JsonObject, digest
from toolglot.conversation import Call, Message, calls_in, text_message
from toolglot.metrics.gold import Gold


@dataclass(frozen=True)
class Step:
    gold: Gold
    at: int  # the place of the assistant's message
    number: int  # among the assistant's messages, from 1

    @property
    def id(self) -> str:
        return self.gold.id if self.number == 1 else f"{self.gold.id}-{self.number}"

    @property
    def prompt(self) -> list[Message]:
        return self.gold.messages[: self.at]

    @property
    def message(self) -> Message:
        return next(iter(self.gold.messages[self.at :]), text_message("assistant", ""))

    @property
    def follows_results(self) -> bool:
        return self.gold.messages[self.at - 1]["role"] == "tool"

    @cached_property
    def calls(self) -> list[Call]:
        return self._calls_in([self.message])

    @cached_property
    def earlier(self) -> list[Call]:
        return self._calls_in(self.prompt)

    @cached_property
    def due(self) -> list[Call]:
        """The calls from here until the user speaks again."""
        rest = takewhile(lambda message: message["role"] != "user", self.gold.messages[self.at :])
        return self._calls_in(list(rest))

    @cached_property
    def functions(self) -> dict[str, JsonObject]:
        """Those that the assistant has been shown by now."""
        searches = (call for call in self.earlier if call.is_search)
        return self.gold.offered | {one["name"]: one for call in searches for one in self.gold.found_by(call)}

    def _calls_in(self, messages: list[Message]) -> list[Call]:
        ids = {call["id"] for message in messages for call in calls_in(message)}
        return [call for call in self.gold.calls if call.id in ids]


def steps_of(gold: Gold) -> list[Step]:
    places = [at for at, message in enumerate(gold.messages) if message["role"] == "assistant" and at]
    # An import may say only that no call is due, and give no words for it.
    places = places or [len(gold.messages)] * (not gold.calls)
    return [Step(gold, at, number) for number, at in enumerate(places, 1)]


def environment_name(gold: Gold) -> str:
    """Rows with the same tools share an environment."""
    return digest(gold.functions)
