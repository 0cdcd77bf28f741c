"""The format of International Tool Calling: tools in the system prompt, and a Thought and Action as the answer."""

from collections.abc import Iterator

from toolglot.canonical import JsonObject, to_json
from toolglot.conversation import Call, Message, text_message
from toolglot.exports.format import (
    ExportedRow,
    ExportFormat,
    alternatives,
    description_with_choices,
    flat_parameters,
    functions,
    one_step,
    schema_details,
    sole_type,
)
from toolglot.rows import Row

_INSTRUCTIONS = (
    "Decide which of the tools below serve the user's request. Answer with one JSON object that has two keys. "
    "Under Thought, explain your choice in the user's language. "
    "Under Action, write the calls as one string, such as [first_tool(city='Oslo'),second_tool(days=2)]. "
    "Leave that list empty if no tool fits or a required value is missing."
)


def convert(row: Row, number: int) -> ExportedRow:
    opening, left_out = one_step(row)
    tools = [_tool(function) for function in functions(row)]
    system = [message["content"] for message in opening if message["role"] == "system"]
    prompt = "\n\n".join([_INSTRUCTIONS, f"Tools:\n{to_json(tools)}", *system])
    line = {
        "id": row.id,
        "language": row.language,
        "messages": [text_message("system", prompt), *_turns(row, opening)],
    }
    return ExportedRow({f"{row.split}.jsonl": line}, left_out + schema_details(row) + alternatives(row))


def _turns(row: Row, opening: list[Message]) -> Iterator[Message]:
    """What the assistant says without calling, such as a question, is a thought with no action."""
    thought = row.thought or ""
    for message in opening:
        if message["role"] == "user":
            yield message
        elif message["role"] == "assistant":
            # A generated thought is about the first request, and says what that lacks.
            before, thought = ("", thought) if row.verification == "imported" else (thought, "")
            yield _answer(f"{before} {message['content']}".strip(), [])
    if not (thought or row.calls):
        thought = " ".join(message["content"] for message in row.messages[len(opening) :])
    yield _answer(thought, row.calls)


def _answer(thought: str, calls: list[Call]) -> Message:
    written = (
        f"{call.name}({','.join(f'{name}={value!r}' for name, value in call.arguments.items())})"
        for call in calls
    )
    return text_message("assistant", to_json({"Thought": thought, "Action": f"[{','.join(written)}]"}))


def _tool(function: JsonObject) -> JsonObject:
    required = function["parameters"].get("required", ())
    parameters = [
        {
            "name": name,
            "type": sole_type(schema),
            "description": description_with_choices(schema),
            "default": schema.get("default", ""),
        }
        for name, schema in flat_parameters(function).items()
    ]
    return {
        "api_name": function["name"],
        "api_description": function.get("description", ""),
        "required_parameters": [parameter for parameter in parameters if parameter["name"] in required],
        "optional_parameters": [parameter for parameter in parameters if parameter["name"] not in required],
    }


FORMAT = ExportFormat(convert, holds_one_step=True)
