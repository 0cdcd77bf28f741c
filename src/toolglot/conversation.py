"""Chat messages with tool calls, typed by role. Rows hold them as they are here."""

import json
from typing import Literal, NotRequired, TypedDict, cast

from pydantic import Field

from toolglot.canonical import Json, JsonObject, digest, to_json
from toolglot.records import Record
from toolglot.tools import SEARCH


class SystemMessage(TypedDict):
    role: Literal["system"]
    content: str


class UserMessage(TypedDict):
    role: Literal["user"]
    content: str


class AssistantMessage(TypedDict):
    role: Literal["assistant"]
    content: str
    tool_calls: NotRequired[list[JsonObject]]


class ToolMessage(TypedDict):
    role: Literal["tool"]
    tool_call_id: str
    name: str
    content: str


Message = SystemMessage | UserMessage | AssistantMessage | ToolMessage


def call_id(row: str, label: object) -> str:
    """Nine letters or digits, which is all that some chat templates accept."""
    return digest(row, label)[:9]


class Dependency(Record):
    """An argument whose value is found at `pointer` in the result of the earlier `call`."""

    argument: str
    call: str
    pointer: str
    # In a candidate: the value, where the writer saw it. Its place may differ in the solver's result.
    value: Json = Field(default=None, exclude_if=lambda value: value is None)


class Call(Record):
    id: str
    app: str
    name: str
    arguments: JsonObject
    depends_on: list[Dependency] = []
    # Other values that an imported dataset accepts, by argument. None means that it may be left out.
    accepted: dict[str, list[Json]] = Field(default={}, exclude_if=lambda accepted: not accepted)
    # An imported call may work on what an earlier one left behind, though no argument comes from it.
    after: str | None = Field(default=None, exclude_if=lambda after: after is None)

    @property
    def needs(self) -> set[str]:
        """The ids of the calls that must come before it."""
        return {dependency.call for dependency in self.depends_on} | ({self.after} if self.after else set())

    @property
    def is_search(self) -> bool:
        return self.name == SEARCH


def text_message(role: str, text: str) -> Message:
    return cast(Message, {"role": role, "content": text})


def call_message(calls: list[Call], text: str = "") -> AssistantMessage:
    listed = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        for call in calls
    ]
    return {"role": "assistant", "content": text, "tool_calls": listed}


def result_message(call: Call, result: Json) -> ToolMessage:
    return {"role": "tool", "tool_call_id": call.id, "name": call.name, "content": to_json(result)}


def calls_in(message: Message) -> list[JsonObject]:
    return message.get("tool_calls", []) if message["role"] == "assistant" else []


def user_texts(messages: list[Message]) -> list[str]:
    return [message["content"] for message in messages if message["role"] == "user"]


def results_in(messages: list[Message]) -> dict[str, Json]:
    """The recorded result of each call, by its id."""
    return {m["tool_call_id"]: json.loads(m["content"]) for m in messages if m["role"] == "tool"}


def to_openai(message: Message) -> JsonObject:
    """The message as servers take it: arguments are a string, and a result has no name."""
    sent = {key: value for key, value in message.items() if key != "name"}
    listed = [
        call | {"function": call["function"] | {"arguments": to_json(call["function"]["arguments"])}}
        for call in calls_in(message)
    ]
    return sent | {"content": message["content"] or None, "tool_calls": listed} if listed else sent


def call_text(name: str, arguments: Json) -> str:
    return f"{name}({to_json(arguments)})"
