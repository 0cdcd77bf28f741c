"""A request, and what a model wrote. That is read after the cache, so mending it costs no request."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from toolglot.canonical import Json, JsonObject, from_json, stable_number
from toolglot.conversation import AssistantMessage, Message, to_openai
from toolglot.markup import call_markup, without_reasoning
from toolglot.recipes.roles import Role
from toolglot.records import Reason, Rejected

ReplyType = TypeVar("ReplyType", bound=BaseModel)

_FENCED = re.compile(r"```[a-zA-Z]*\s*(.*?)```", re.DOTALL)
_STANDARD_MESSAGE = {"role", "content", "tool_calls", "refusal", "annotations", "audio", "function_call"}
_STANDARD_CALL = {"id", "type", "function", "index"}


@dataclass(frozen=True)
class ChatRequest:
    messages: Sequence[Message | JsonObject]  # as servers take them
    tools: list[JsonObject] = field(default_factory=list)
    may_call: bool = True
    schema: JsonObject | None = None
    draw: str = ""  # names one of several draws from the same prompt
    temperature: float = 0
    source: str | None = None  # the recipe's source whose data the reply may repeat
    # Messages by index, with the provider's own fields put back. They are sent, but enter no key.
    restored: dict[int, JsonObject] = field(default_factory=dict)


@cache
def reply_schema(reply_type: type[BaseModel]) -> JsonObject:
    return reply_type.model_json_schema()


def lean_schema(schema: JsonObject) -> None:
    """For `json_schema_extra`: titles and defaults tell a model nothing, and are paid for in every request."""
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
        part.pop("default", None)


def request_body(role: Role, request: ChatRequest, epoch: int = 0) -> JsonObject:
    body: JsonObject = {
        "model": role.model_id,
        "messages": request.messages,
        "temperature": request.temperature if role.temperature is None else role.temperature,
        "max_tokens": role.max_tokens,
        "seed": stable_number(request.draw, epoch) % 2**31,
    }
    if request.tools:
        body |= {"tools": request.tools, "tool_choice": "auto" if request.may_call else "none"}
    if request.schema and role.response_format != "none":
        body["response_format"] = {"type": role.response_format}
        if role.response_format == "json_schema":
            body["response_format"]["json_schema"] = {"name": "reply", "schema": request.schema}
    return {name: value for name, value in body.items() if name not in role.omit} | role.extra_body


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: JsonObject
    private: JsonObject  # the provider's own fields, which it wants back in the next turn


@dataclass(frozen=True)
class Completion:
    text: str
    calls: list[ToolCall]
    private: JsonObject

    def restore(self, message: AssistantMessage) -> JsonObject:
        """Our own message for this reply's calls, as it is sent: with the provider's fields put back."""
        sent = to_openai(message)
        calls = [call | given.private for call, given in zip(sent["tool_calls"], self.calls, strict=True)]
        return sent | self.private | {"tool_calls": calls}


def read_completion(completion: JsonObject, role: str) -> Completion:
    """Raises Rejected for a completion that holds no usable reply."""
    message = completion["message"]
    if refusal := message.get("refusal") or "content_filter" in str(completion["finish_reason"]).lower():
        raise Rejected(
            Reason.REFUSED, f"the {role} refused: {'content filter' if refusal is True else refusal}"
        )
    if str(completion["finish_reason"]).lower() in ("length", "model_length", "max_tokens"):
        raise Rejected(Reason.TRUNCATED, f"the {role}'s reply was cut off; raise its max_tokens")
    text = text_of(message)
    listed = message.get("tool_calls")
    calls = [_read_call(call, role) for call in listed] if isinstance(listed, list) else []
    if not text and not calls:
        why = "" if completion["finish_reason"] in (None, "stop") else f" ({completion['finish_reason']})"
        raise Rejected(Reason.UNREADABLE_REPLY, f"the {role}'s reply was empty{why}")
    return Completion(text, calls, _beyond(message, _STANDARD_MESSAGE))


def text_of(message: JsonObject) -> str:
    """The message's text, without any reasoning before it."""
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return without_reasoning(content) if isinstance(content, str) else ""


def is_call_as_text(message: JsonObject) -> bool:
    """Whether this looks like a call that the server failed to parse."""
    return not message.get("tool_calls") and bool(call_markup(text_of(message)))


def _read_call(call: Json, role: str) -> ToolCall:
    try:
        name, arguments = call["function"]["name"], call["function"].get("arguments") or {}
        while isinstance(arguments, str):  # some servers encode them twice
            arguments = from_json(arguments.strip() or "{}") or {}
        if isinstance(name, str) and isinstance(arguments, dict):
            return ToolCall(name, arguments, _beyond(call, _STANDARD_CALL))
    except (TypeError, KeyError, ValueError):
        pass
    raise Rejected(
        Reason.UNREADABLE_REPLY, f"the {role}'s call has no JSON object as arguments: {call!r:.200}"
    )


def _beyond(fields: JsonObject, standard: set[str]) -> JsonObject:
    return {name: value for name, value in fields.items() if value and name not in standard}


def read_json(text: str, reply_type: type[ReplyType], role: str) -> ReplyType:
    """The JSON object in the text, also inside a code fence or prose, with its keys in any letter case."""
    attempts = [text[text.find("{") : text.rfind("}") + 1], *_FENCED.findall(text)]
    for attempt in attempts:
        try:
            found = from_json(attempt)
        except ValueError:
            continue
        if not isinstance(found, dict):
            continue
        try:
            return reply_type.model_validate({key.strip().lower(): value for key, value in found.items()})
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            raise Rejected(Reason.UNREADABLE_REPLY, f"the {role}'s '{place}': {fault['msg']}") from None
    raise Rejected(Reason.UNREADABLE_REPLY, f"the {role} wrote no JSON object: {text[:120]!r}")
