"""A later release may add a column."""

import shutil

from harness import ROOT

from toolglot import load_snapshot

STORED = ROOT / "tests" / "format-1" / "snapshots" / "stored"


def test_stored_snapshots_outlast_a_new_column_and_new_ones_open_without_it(toolglot, tmp_path):
    package = shutil.copytree(ROOT / "src" / "toolglot", tmp_path / "site" / "toolglot")
    for module, field in {"rows.py": '    digest: str = ""', "tools.py": "    licence: str"}.items():
        text = (package / module).read_text()
        (package / module).write_text(text.replace(field, f"    added: list[str] = []\n{field}"))
    later = {"env": {"PYTHONPATH": str(package.parent)}}

    assert toolglot("verify", STORED, "--json", **later).json["intact"]
    assert toolglot("export", STORED, "--format", "trl", "--out", "old", "--json", **later).json["rows"] == 9
    assert toolglot("publish", STORED, "public", "--public", **later).returncode == 0

    rewritten = load_snapshot(tmp_path / "public" / "stored")
    assert [row["added"] for row in rewritten.rows()] == [[]] * 9
    assert rewritten.manifest.digest == load_snapshot(STORED).manifest.digest
    assert toolglot("export", rewritten.path, "--format", "trl", "--out", "new", "--json").json["rows"] == 9
