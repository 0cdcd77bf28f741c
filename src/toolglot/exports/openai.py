"""OpenAI's fine-tuning format."""

import re

from toolglot.conversation import Message, calls_in, to_openai
from toolglot.exports.format import ExportedRow, ExportFormat, Inexpressible, whole_dialogue
from toolglot.rows import Row

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_MOST_TOOLS = 128


def convert(row: Row, number: int) -> ExportedRow:
    messages, left_out = whole_dialogue(row)
    names = [*(tool["function"]["name"] for tool in row.tools), *(call.name for call in row.calls)]
    if not all(map(_NAME.fullmatch, names)):
        raise Inexpressible("a tool's name is not 1 to 64 of A-Z, a-z, 0-9, _ and -")
    if len(row.tools) > _MOST_TOOLS:
        raise Inexpressible(f"it offers more than {_MOST_TOOLS} tools")
    if _goes_on_without_a_result(messages):
        raise Inexpressible("it goes on after a call that has no result")
    line = {"messages": [to_openai(message) for message in messages]}
    return ExportedRow({f"{row.split}.jsonl": line | {"tools": row.tools} if row.tools else line}, left_out)


def _goes_on_without_a_result(messages: list[Message]) -> bool:
    made = {call["id"] for message in messages[:-1] for call in calls_in(message)}
    return bool(made - {message.get("tool_call_id") for message in messages})


FORMAT = ExportFormat(convert)
