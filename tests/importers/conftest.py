import json

import pytest

from toolglot.importers.table import convert, start_reading
from toolglot.rows import Row


@pytest.fixture
def converted(tmp_path):
    """Writes files, given as text or as records, and converts the first. Returns rows and rejects."""

    def run(format, files, **options):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
            (tmp_path / name).write_text(text, encoding="utf-8")
        outcomes = list(convert(start_reading(format, [tmp_path / next(iter(files))], **options)))
        rows = [outcome for outcome in outcomes if isinstance(outcome, Row)]
        return rows, [outcome for outcome in outcomes if not isinstance(outcome, Row)]

    return run
