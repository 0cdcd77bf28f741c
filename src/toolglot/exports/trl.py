"""The conversational format of TRL and axolotl, which is what Hugging Face's chat templates take."""

from collections.abc import Iterator, Sequence
from functools import partial

import yaml

from toolglot.conversation import Message, calls_in
from toolglot.exports.format import ExportedRow, ExportFormat, flat_parameters, functions, whole_dialogue
from toolglot.rows import Row


def convert(row: Row, number: int) -> ExportedRow:
    messages, left_out = whole_dialogue(row)
    line = {"id": row.id, "messages": messages, "tools": row.tools}
    return ExportedRow({f"{row.split}.jsonl": line}, left_out, list(_warnings(row, messages)))


def _warnings(row: Row, messages: list[Message]) -> Iterator[str]:
    if any(len(calls_in(message)) > 1 for message in messages):
        yield (
            "calls are parallel, which gpt-oss's chat template silently cuts to one and Llama 3's refuses; "
            "--sequential-calls parts those that have results"
        )
    for function in functions(row):
        for name, schema in flat_parameters(function).items():
            if schema.get("enum") and not isinstance(schema.get("default", ""), str):
                yield (
                    f"{function['name']}'s {name} is an enum whose default is no string, on which gpt-oss's "
                    "chat template fails; for that model, remove the default from the spec"
                )


def card(name: str, splits: list[str], *, texts: Sequence[str], lists: Sequence[str]) -> dict[str, str]:
    """It declares the columns. Left to infer them, `datasets` goes by the first rows of one file."""
    files = [{"split": split, "path": f"{split}.jsonl"} for split in splits]
    features = [{"name": column, "dtype": "string"} for column in texts]
    features += [{"name": column, "list": "json"} for column in lists]
    header = {
        "configs": [{"config_name": "default", "data_files": files}],
        "dataset_info": {"features": features},
    }
    return {"README.md": f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n\n# {name}, for TRL\n"}


FORMAT = ExportFormat(convert, partial(card, texts=["id"], lists=["messages", "tools"]))
