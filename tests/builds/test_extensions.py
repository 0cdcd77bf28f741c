"""A new shape, export, import or metric is one file and one line, as docs/extending.md says."""

import shutil

from harness import ROOT, rows_of

ADDED = {
    ("shapes/twice", "SHAPE_NAMES"): """
from toolglot.shapes.shape import Brief, Goal, Shape
SHAPE = Shape(weight=1, instructions="Ask twice.", brief=lambda pool, draw: Brief(
    [Goal([pool.step(draw.tool, draw, offset) for offset in (0, 1)])]))
""",
    ("exports/queries", "EXPORT_NAMES"): """
from toolglot.exports.format import ExportedRow, ExportFormat
FORMAT = ExportFormat(lambda row, number: ExportedRow({"queries.jsonl": {"query": row.query}}))
""",
    ("importers/asked", "IMPORT_NAMES"): """
from toolglot.conversation import text_message
from toolglot.importers.catalogue import Catalogue
from toolglot.importers.drafts import Draft
from toolglot.importers.files import each_record
from toolglot.importers.reading import ImportFormat
def read(reading):
    def row(place, record):
        return reading.row(Draft(place, [text_message("user", record["query"])]), Catalogue([]))
    return each_record(reading.files, row)
FORMAT = ImportFormat(read, "a list of queries")
""",
    ("metrics/effort", "METRIC_MODULES"): """
METRICS = {"calls_made": lambda row: (len(row.made), 4)}
""",
}


def test_each_works_from_its_file_and_its_name(recipe, toolglot, models, tmp_path):
    package = shutil.copytree(ROOT / "src" / "toolglot", tmp_path / "site" / "toolglot")
    names = (package / "extensions.py").read_text()
    for (module, table), text in ADDED.items():
        (package / f"{module}.py").write_text(text)
        names = names.replace(f"{table} = (", f"{table} = ({module.partition('/')[2]!r}, ")
    (package / "extensions.py").write_text(names)

    def run(*arguments):
        return toolglot(*arguments, env={"PYTHONPATH": str(package.parent)})

    built = run("build", recipe(rows=4, shapes={"twice": 1}), "--json").json
    assert [(row["shape"], len(row["calls"])) for row in rows_of(built["snapshot"]).values()] == [
        ("twice", 2)
    ] * 4
    assert "Ask twice." in "".join(models.asked("writer"))
    assert "queries, openai" in run("export", "--help").stdout
    assert run("export", "shop", "--format", "queries", "--out", "out", "--json").json["rows"] == 4
    assert run("import", "asked", "out", "--json").json["rows"] == 4
    scored = run("eval", "shop", "--split", "all", "--model", "m", "--base-url", models.url, "--json").json
    assert scored["overall"]["calls_made"] == 0.5
