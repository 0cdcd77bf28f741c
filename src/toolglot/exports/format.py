"""What an export format is, and the views of a row that several formats share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from toolglot.canonical import Json, JsonObject
from toolglot.conversation import Message, calls_in
from toolglot.lenient_json import mapping
from toolglot.metrics.gold import Gold, ToolIndex, gold_rows
from toolglot.rows import Row
from toolglot.snapshots.snapshot import Snapshot
from toolglot.storage.parquet import to_table

_FLAT_KEYWORDS = {"type", "description", "default", "enum"}


class Inexpressible(Exception):
    """The format cannot hold this row. The message says why, in words that all such rows share."""


@dataclass(frozen=True)
class ExportedRow:
    """One row in a format."""

    lines: dict[str, JsonObject]  # by the file that each belongs in
    left_out: list[str] = field(default_factory=list)  # the parts of the row that the format has no place for
    warnings: list[str] = field(default_factory=list)  # what some of its consumers get wrong, and the remedy


@dataclass(frozen=True)
class ExportFormat:
    # Takes a row and its number in the export. Raises Inexpressible.
    convert: Callable[[Row, int], ExportedRow]
    # Takes the dataset's name and the splits that were written, and gives the text of further files.
    describe: Callable[[str, list[str]], dict[str, str]] = lambda name, splits: {}
    holds_one_step: bool = False  # so a dialogue becomes an example for each of the assistant's turns


@dataclass(frozen=True)
class StepFormat:
    """A format with a line for each decision of the assistant, which depends on the rest of the snapshot."""

    # Takes the snapshot, and gives the function from a row to its lines.
    converter: Callable[[Snapshot], Callable[[Row], list[JsonObject]]]
    describe: Callable[[str, list[str]], dict[str, str]]
    # Lines from the snapshot's rejects, each with its split and the columns that filters go by.
    from_rejects: Callable[[Snapshot], Iterable[tuple[dict[str, str], JsonObject]]] = lambda snapshot: ()


def gold_of(row: Row, index: ToolIndex) -> Gold:
    [gold] = gold_rows(to_table([row], Row), index)
    return gold


def parts(**present: object) -> list[str]:
    """The names, with spaces for underscores, of those parts that a row has."""
    return [name.replace("_", " ") for name, value in present.items() if value]


def whole_dialogue(row: Row) -> tuple[list[Message], list[str]]:
    """The messages up to the assistant's last, where trainers want them to end, and what that leaves out."""
    answers = [index for index, message in enumerate(row.messages) if message["role"] == "assistant"]
    if not answers:
        raise Inexpressible("the assistant says nothing")
    end = answers[-1] + 1
    left_out = parts(the_thought=row.thought, turns_after_the_last_answer=row.messages[end:])
    return row.messages[:end], left_out + alternatives(row)


def one_step(row: Row) -> tuple[list[Message], list[str]]:
    """For formats that hold one answer: the messages that lead to all the calls, and what that leaves out."""
    if any(call.is_search for call in row.calls):
        raise Inexpressible("it searches for its tools")
    if any(call.needs for call in row.calls):
        raise Inexpressible("a call depends on another")
    calling = [index for index, message in enumerate(row.messages) if calls_in(message)]
    asking = [index for index, message in enumerate(row.messages) if message["role"] == "user"]
    if calling and any(calling[0] < index < calling[-1] for index in asking):
        raise Inexpressible("the user speaks between its calls")
    end = calling[0] if calling else asking[-1] + 1
    return row.messages[:end], parts(
        the_results=any(message["role"] == "tool" for message in row.messages[end:]),
        the_reply=any(message["role"] != "tool" and message["content"] for message in row.messages[end:]),
    )


def alternatives(row: Row) -> list[str]:
    return parts(other_accepted_values=any(call.accepted for call in row.calls))


def functions(row: Row) -> list[JsonObject]:
    """The tools without their envelope, and with the keys that consumers take for granted."""
    return [
        tool["function"]
        | {"parameters": {"type": "object", "properties": {}} | tool["function"]["parameters"]}
        for tool in row.tools
    ]


def sole_type(schema: Json) -> str:
    """A schema's type apart from null, or `any` where it has several or none."""
    stated = schema.get("type", []) if isinstance(schema, dict) else []
    types = [kind for kind in ([stated] if isinstance(stated, str) else stated) if kind != "null"]
    return types[0] if len(types) == 1 else "any"


def flat_parameters(function: JsonObject) -> dict[str, JsonObject]:
    """For formats without JSON Schema: each parameter's keywords."""
    return {name: mapping(schema) for name, schema in function["parameters"]["properties"].items()}


def schema_details(row: Row) -> list[str]:
    """A note if any parameter says more than those formats can hold."""
    schemas = (schema for function in functions(row) for schema in flat_parameters(function).values())
    return parts(schema_details=any(schema.keys() - _FLAT_KEYWORDS for schema in schemas))


def description_with_choices(schema: JsonObject) -> str:
    """Without its allowed values, a model could not know how to spell an argument."""
    choices = f"One of: {', '.join(map(str, schema['enum']))}." if schema.get("enum") else ""
    return f"{schema.get('description', '')} {choices}".strip()
