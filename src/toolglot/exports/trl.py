"""The conversational format of TRL and axolotl, which is what Hugging Face's chat templates take."""

import yaml

from toolglot.exports.format import ExportedRow, ExportFormat, whole_dialogue
from toolglot.rows import Row


def convert(row: Row, number: int) -> ExportedRow:
    messages, left_out = whole_dialogue(row)
    line = {"id": row.id, "messages": messages, "tools": row.tools}
    return ExportedRow({f"{row.split}.jsonl": line}, left_out)


def describe(name: str, splits: list[str]) -> dict[str, str]:
    """A card that declares the columns. Left to infer them, `datasets` goes by the first rows of one file."""
    files = [{"split": split, "path": f"{split}.jsonl"} for split in splits]
    features = [
        {"name": "id", "dtype": "string"},
        {"name": "messages", "list": "json"},
        {"name": "tools", "list": "json"},
    ]
    header = {
        "configs": [{"config_name": "default", "data_files": files}],
        "dataset_info": {"features": features},
    }
    return {"README.md": f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n\n# {name}, for TRL\n"}


FORMAT = ExportFormat(convert, describe)
