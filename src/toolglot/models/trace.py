"""What was asked for one item: the history behind `toolglot explain`, and what a dry run counts."""

from contextvars import ContextVar

from toolglot.canonical import Json, JsonObject
from toolglot.models.completions import ChatRequest
from toolglot.records import Record


class Exchange(Record):
    id: str  # of the row
    role: str
    messages: Json
    tools: Json
    reply: Json = None  # the model's message, or None if the request was not sent
    prompt_chars: int = 0
    input_tokens: int = 0  # by the server's count


_tracing: ContextVar[tuple[str, list[Exchange]] | None] = ContextVar("tracing", default=None)


def start_trace(row: str, exchanges: list[Exchange]) -> None:
    """From here on, the requests of this asyncio task and of those that it starts are added to the list."""
    _tracing.set((row, exchanges))


def trace(role: str, request: ChatRequest, completion: JsonObject | None) -> None:
    if tracing := _tracing.get():
        reply = completion and completion["message"] | {"finish_reason": completion["finish_reason"]}
        counts = {
            name: completion[name]
            for name in ("prompt_chars", "input_tokens")
            if completion and name in completion
        }
        tracing[1].append(
            Exchange(
                id=tracing[0],
                role=role,
                messages=request.messages,
                tools=request.tools,
                reply=reply,
                **counts,
            )
        )
