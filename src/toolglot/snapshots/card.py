"""The dataset card, which also tells `datasets.load_dataset` where the splits are."""

import re
from collections import Counter
from pathlib import Path

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from toolglot.languages.tags import base_language
from toolglot.snapshots.snapshot import Snapshot

_MARKUP = re.compile(r"([\\`*_\[\]<>|&!#~])")


def _as_text(value: object) -> str:
    return _MARKUP.sub(r"\\\1", " ".join(str(value).split()))


# Everything that the template prints is escaped: specs and models wrote much of it.
_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    finalize=_as_text,
)


def dataset_card(snapshot: Snapshot) -> str:
    manifest = snapshot.manifest
    header = {
        "pretty_name": manifest.name,
        "language": sorted({base_language(tag) for tag in manifest.counts["language"]}),
        "task_categories": ["text-generation"],
        "tags": ["function-calling", "tool-use", "toolglot"],
        "configs": [
            {
                "config_name": "default",
                # Without it, `datasets` returns the cached rows of any other folder of the same name.
                "description": f"{manifest.name} {manifest.digest}",
                "data_files": [
                    {"split": split, "path": f"data/{split}-*.parquet"} for split in snapshot.splits
                ],
            }
        ],
    }
    credits = Counter((tool.source, tool.app, tool.licence, tool.terms) for tool in snapshot.tools())
    body = _templates.get_template("card.md.j2").render(manifest=manifest, credits=credits)
    return f"---\n{yaml.safe_dump(header, sort_keys=False, allow_unicode=True)}---\n\n{body}"
