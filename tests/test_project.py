"""The docs are current, and the package works wherever it is installed."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from harness import ROOT, rows_of, write_recipe

from toolglot import load_snapshot
from toolglot.records import Reason
from toolglot.rows import Row
from toolglot.shapes.table import SHAPES


def test_the_references_are_generated_from_todays_code():
    for page, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["PAGES"].items():
        assert (ROOT / "docs" / page).read_text() == text(), "run python docs/generate.py"


def test_the_docs_name_every_column_reason_and_shape_and_their_links_lead_somewhere():
    for page, names in {"snapshots.md": Row.model_fields, "rows.md": [*Reason, *SHAPES]}.items():
        assert [name for name in names if f"`{name}`" not in (ROOT / "docs" / page).read_text()] == []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
        assert [target for target in targets if not (page.parent / target).exists()] == [], page


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_package_builds_outside_the_checkout(origin, tmp_path, standin):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    target = f"git+file://{tmp_path / 'clone'}"
    if origin == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", "dist", "clone"], cwd=tmp_path, check=True)
        [target] = tmp_path.glob("dist/*.whl")
        package = tmp_path / "clone" / "src" / "toolglot"
        sources = {
            path.relative_to(package.parent).as_posix() for path in package.rglob("*") if path.is_file()
        }
        assert sources <= set(zipfile.ZipFile(target).namelist())
    site = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, target], check=True
    )
    shutil.rmtree(tmp_path / "clone")
    role = {"model": "standin", "base_url": standin}
    write_recipe(tmp_path / "toolglot.toml", rows=20, writer=role, judges=[role], solver=role)
    own = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    # Without `site`, the checkout's editable install is invisible, while its dependencies are found.
    env = own | {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])}

    subprocess.run(
        [sys.executable, "-S", site / "bin" / "toolglot", "build"], cwd=tmp_path, env=env, check=True
    )

    assert load_snapshot("dataset", tmp_path / "data").manifest.rows == 20


@pytest.mark.slow
def test_the_real_embedded_model_makes_a_few_executed_rows(toolglot, tmp_path):
    settings = {
        "languages": ["en", "es"],
        "rows": 2,
        "shapes": {"single": 1},
        "score": {"filter": False, "audit": 0},
    }
    write_recipe(tmp_path / "toolglot.toml", **settings)

    done = toolglot("build", "--json", timeout=1800)

    assert (done.json["error"], done.json["rows"]) == (None, 2)
    assert "does not give training quality" in done.stderr
    rows = rows_of(done.json["snapshot"]).values()
    assert {row["language"] for row in rows} == {"en", "es"}
    for row in rows:
        assert (row["verification"], len(row["calls"]), len(row["scores"])) == ("executed", 1, 1)
    assert toolglot("build", "--json").json["model_requests"] == 0


def test_the_sample_is_whole_and_needs_no_workspace(toolglot):
    counts = load_snapshot("sample").manifest.counts
    assert counts["shape"].keys() == SHAPES.keys() and len(counts["language"]) >= 8
    assert toolglot("verify", "sample").returncode == 0
    assert toolglot("show", "sample", "--language", "ja", "--limit", "1", "--json").json["language"] == "ja"
