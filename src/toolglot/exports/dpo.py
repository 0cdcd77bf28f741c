"""Preference pairs for TRL's DPOTrainer: one right and one wrong message after the same prompt."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from toolglot.arguments import arguments_fault, differing_arguments
from toolglot.canonical import JsonObject
from toolglot.conversation import Call, call_message
from toolglot.exports.format import StepFormat, gold_of
from toolglot.exports.mistakes import Planter
from toolglot.exports.trl import card
from toolglot.markup import call_markup
from toolglot.metrics.steps import steps_of
from toolglot.rows import Row
from toolglot.snapshots.manifest import REJECTS
from toolglot.snapshots.snapshot import Snapshot
from toolglot.storage.parquet import read_dicts

# In these, the writer's calls are the whole first answer.
_ANSWERED_AT_ONCE = ("single", "repeated", "parallel")


def _pair(id: str, kind: str, prompt: Sequence[object], chosen: object, rejected: object) -> JsonObject:
    return {"id": id, "kind": kind, "prompt": prompt, "chosen": [chosen], "rejected": [rejected]}


def converter(snapshot: Snapshot) -> Callable[[Row], list[JsonObject]]:
    planter = Planter(snapshot)
    return lambda row: [
        _pair(step.id, mistake.kind, step.prompt, step.message, mistake.message) | {"tools": row.tools}
        for step in steps_of(gold_of(row, planter.index))
        if (step.calls or step.message["content"]) and (mistake := planter.mistake_at(step, row.split))
    ]


def from_rejects(snapshot: Snapshot) -> Iterator[tuple[dict[str, str], JsonObject]]:
    """The solver's own mistakes. Where it only disagreed, the writer may have been the one who was wrong."""
    tools = {tool.name: tool for tool in snapshot.tools()}
    for reject in read_dicts(snapshot.path / REJECTS):
        tool, messages = tools.get(reject.get("tool") or ""), reject.get("messages") or []
        # Only a split by tool tells which side a reject would have been on.
        if not (tool and tool.split and reject["shape"] in _ANSWERED_AT_ONCE and reject.get("tools")):
            continue
        if [message["role"] for message in messages if message["role"] != "system"] != ["user", "assistant"]:
            continue
        meant = [Call.model_validate(call) for call in reject["calls"]]
        if kind := _certain_fault(messages[-1], meant, reject["tools"]):
            columns = {"split": tool.split, "verification": tool.verification}
            columns |= {name: reject[name] for name in ("language", "shape")}
            pair = _pair(reject["id"], kind, messages[:-1], call_message(meant), messages[-1])
            yield columns, pair | {"tools": reject["tools"]}


def _certain_fault(message: JsonObject, meant: list[Call], tools: list[JsonObject]) -> str | None:
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
    for call in (call["function"] for call in message.get("tool_calls", ())):
        if call["name"] not in schemas:
            return "solver_invented_tool"
        schema = schemas[call["name"]]
        is_meant = any(
            one.name == call["name"] and not differing_arguments(schema, one.arguments, call["arguments"])
            for one in meant
        )
        given = {name: value for name, value in call["arguments"].items() if value not in (None, "", [], {})}
        if not is_meant and arguments_fault(schema, given, call["name"]):
            return "solver_invalid_arguments"
    return "solver_call_as_text" if call_markup(message["content"], schemas) else None


_card = partial(card, texts=["id", "kind"], lists=["prompt", "chosen", "rejected", "tools"])
FORMAT = StepFormat(converter, _card, from_rejects)
