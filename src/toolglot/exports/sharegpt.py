"""ShareGPT as LLaMA-Factory reads it."""

import json
from collections.abc import Iterator
from itertools import cycle, groupby

from toolglot.canonical import to_json
from toolglot.conversation import Message, calls_in
from toolglot.exports.format import (
    ExportedRow,
    ExportFormat,
    Inexpressible,
    flat_parameters,
    functions,
    parts,
    whole_dialogue,
)
from toolglot.lenient_json import listed
from toolglot.rows import Row

_SIDES = ({"human", "observation"}, {"gpt", "function_call"})
_SPEAKERS = {"user": "human", "assistant": "gpt", "system": "system"}


def convert(row: Row, number: int) -> ExportedRow:
    messages, left_out = whole_dialogue(row)
    system = messages[0]["content"] if messages[0]["role"] == "system" else None
    turns = list(_turns(messages if system is None else messages[1:]))
    if any(speaker not in side for (speaker, _), side in zip(turns, cycle(_SIDES))):
        raise Inexpressible("its turns do not alternate")
    line = {
        "id": row.id,
        "conversations": [{"from": speaker, "value": value} for speaker, value in turns],
        "system": system or "",
        "tools": to_json(functions(row)),
    }
    beside = any(calls_in(message) and message["content"] for message in messages)
    left_out += parts(text_beside_a_call=beside)
    return ExportedRow({f"{row.split}.jsonl": line}, left_out, list(_warnings(row)))


def _warnings(row: Row) -> Iterator[str]:
    remedy = "LLaMA-Factory's default tool format cannot {}; use another, such as qwen"
    schemas = (schema for function in functions(row) for schema in flat_parameters(function).values())
    if any(not isinstance(choice, str) for schema in schemas for choice in listed(schema.get("enum"))):
        yield "an enum holds a number or null, which " + remedy.format("print")
    if any("-" in call.name for call in row.calls):
        yield "a called tool's name holds '-', which " + remedy.format("read back")


def _turns(messages: list[Message]) -> Iterator[tuple[str, str]]:
    """Parallel calls are one turn, and so are their results."""
    for role, run in groupby(messages, key=lambda message: message["role"]):
        if role == "tool":
            yield "observation", _one_or_list([message["content"] for message in run])
            continue
        for message in run:
            calls = [to_json(call["function"]) for call in calls_in(message)]
            yield ("function_call", _one_or_list(calls)) if calls else (_SPEAKERS[role], message["content"])


def _one_or_list(documents: list[str]) -> str:
    return documents[0] if len(documents) == 1 else f"[{', '.join(documents)}]"


def describe(name: str, splits: list[str]) -> dict[str, str]:
    columns = {"messages": "conversations", "system": "system", "tools": "tools"}
    datasets = {
        f"{name}_{split}": {"file_name": f"{split}.jsonl", "formatting": "sharegpt", "columns": columns}
        for split in splits
    }
    # Escaped, since LLaMA-Factory reads this file in the system's own encoding.
    return {"dataset_info.json": json.dumps(datasets, indent=2)}


FORMAT = ExportFormat(convert, describe)
