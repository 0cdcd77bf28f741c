"""The class that the docs show gives executed dialogues."""

import runpy
import shutil

from harness import ROOT, rows_of, write_recipe

from toolglot import export
from toolglot.conversation import results_in


def test_the_hotel_gives_dialogues_that_write_and_an_edit_makes_its_results_stale(build, models, tmp_path):
    file = shutil.copy(ROOT / "docs" / "examples" / "hotel.py", tmp_path / "hotel.py")
    source = {"location": "hotel.py", "writes": ["extend_stay", "cancel_booking"]}
    settings = {"rows": 30, "shapes": {"dialogue": 4, "recover": 1, "nested": 1}, "split": {"by": "record"}}
    path = write_recipe(
        tmp_path / "toolglot.toml",
        sources=[source],
        agent={"confirm_writes": True},
        **settings,
        **models.roles(),
    )

    def check(run):
        rows = rows_of(run.snapshot).values()
        assert len(rows) == 30 and {row["verification"] for row in rows} == {"executed"}
        assert run.tool_rows["cancel_booking"] and run.tool_rows["extend_stay"]
        for row in rows:
            hotel, results = runpy.run_path(file)["Hotel"](), results_in(row["messages"])
            for call in row["calls"]:
                try:
                    assert results[call["id"]] == getattr(hotel, call["name"])(**call["arguments"])
                except (LookupError, ValueError) as error:
                    assert results[call["id"]] == {"error": f"{type(error).__name__}: {error}"}

    check(first := build(path))
    assert build(path).model_requests == 0
    assert export(first.snapshot, "openai", tmp_path / "out").examples == 30
    file.write_text(file.read_text().replace("Ada Brook", "Ida Brook"))
    check(edited := build(path))
    assert not edited.unchanged
