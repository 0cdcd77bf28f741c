"""What a model is asked, and the request that asks it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from pydantic import BaseModel

from toolglot.canonical import JsonObject, stable_number
from toolglot.conversation import Message
from toolglot.recipes.roles import Role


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
