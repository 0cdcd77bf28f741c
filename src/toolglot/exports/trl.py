"""The conversational format of TRL and axolotl, which is what Hugging Face's chat templates take."""

from collections.abc import Sequence
from functools import partial

import yaml

from toolglot.exports.format import ExportedRow, ExportFormat, whole_dialogue
from toolglot.rows import Row


def convert(row: Row, number: int) -> ExportedRow:
    messages, left_out = whole_dialogue(row)
    line = {"id": row.id, "messages": messages, "tools": row.tools}
    return ExportedRow({f"{row.split}.jsonl": line}, left_out)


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
