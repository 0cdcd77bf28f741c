"""Review by people, through a spreadsheet."""

import csv

import openpyxl
import pytest
from harness import rows_of

from toolglot.errors import UsageError
from toolglot.reviews.sheets import read_sheet, write_sheet
from toolglot.reviews.store import load_reviews
from toolglot.storage.workspace import Workspace

ROW = {
    "id": "1e500",
    "language": "en",
    "shape": "single",
    "query": '=HYPERLINK("x")',
    "calls": [],
    "messages": [{"role": "user", "content": "q"}, {"role": "assistant", "content": "-1\x07"}],
}


def test_verdicts_and_corrections_last_while_the_content_does(recipe, build, toolglot, tmp_path):
    before = rows_of(build(recipe()).snapshot)
    assert "People reviewed" not in (build(recipe()).snapshot / "README.md").read_text()
    toolglot("review", "sample", "shop", "--rows", 6, "--out", "sheet.xlsx")
    book = openpyxl.load_workbook(tmp_path / "sheet.xlsx")
    header, *lines = book.active.rows
    cells = [dict(zip((cell.value for cell in header), line, strict=True)) for line in lines]
    assert sorted(line["language"].value for line in cells) == ["en"] * 3 + ["ja"] * 3
    accepted, rejected, corrected = (line["key"].value.split("/")[1] for line in cells[:3])
    cells[0]["verdict"].value, cells[1]["verdict"].value = "Accept", " REJECT"
    cells[2]["corrected_query"].value = better = cells[2]["query"].value + " ."
    book.save(tmp_path / "sheet.xlsx")

    assert "1 accepted, 1 rejected, 1 corrected" in toolglot("review", "apply", "sheet.xlsx").stdout
    run = build(recipe())

    after = rows_of(run.snapshot)
    assert (after[accepted], rejected in after, after[corrected]["query"]) == (
        before[accepted],
        False,
        better,
    )
    assert "People reviewed 2 of the candidates, and accepted 1" in (run.snapshot / "README.md").read_text()
    assert build(recipe()).unchanged
    assert rejected in rows_of(build(recipe(), stage="generate", fresh=True).snapshot)


def test_cells_stay_text(tmp_path):
    write_sheet(tmp_path / "a.xlsx", "d", iter([ROW]))
    write_sheet(tmp_path / "a.csv", "d", iter([ROW]))

    query = openpyxl.load_workbook(tmp_path / "a.xlsx").active["C2"]
    assert (query.value, query.data_type) == (ROW["query"], "s")
    [line] = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    assert (line["query"], line["reply"]) == (f"'{ROW['query']}", "'-1 ")
    with pytest.raises(UsageError, match="may hold reviews"):
        write_sheet(tmp_path / "a.csv", "d", iter([ROW]))


KEY = "d/1e500/0123456789-abcdefabcd"


@pytest.mark.parametrize(
    "saved",
    [
        f"key,verdict,corrected_query\n{KEY},reject,'+49 ¿sí?\n",
        f"\ufeffMy review;;\r\n\r\nVerdict;Corrected Query;Key\r\n;;\r\nNo;+49 ¿sí?;{KEY}\r\n",
        f'"KEY"\t"verdict"\t"corrected-query"\t"mine"\n{KEY}\tFALSE\t"+49 ¿sí?"\tx\n',
    ],
)
def test_a_sheet_is_read_however_it_was_saved(tmp_path, saved):
    (tmp_path / "a.csv").write_text(saved, newline="")

    [(dataset, review)] = read_sheet(tmp_path / "a.csv")

    assert (dataset, review.row, review.accepted, review.corrected_query) == ("d", "1e500", False, "+49 ¿sí?")


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (f"key,verdict\n{KEY},accept\n{KEY},maybe\n".encode(), "row 3: the verdict 'maybe'"),
        (b"key,verdict\n,accept\n", "row 2: its key is missing"),
        (b"id,score\n1,2\n", "no row of headers"),
        ("key,verdict\né".encode("cp1252"), "CSV in UTF-8"),
    ],
)
def test_an_unreadable_sheet_is_refused_with_its_cause(tmp_path, saved, message):
    (tmp_path / "a.csv").write_bytes(saved)
    with pytest.raises(UsageError, match=message):
        read_sheet(tmp_path / "a.csv")


def filled_in(path, query=ROW["query"], **cells):
    """Writes a sheet of one row, and changes these cells."""
    write_sheet(path, "d", iter([ROW | {"query": query}]))
    with path.open(encoding="utf-8-sig", newline="") as file:
        return save(path, [line | cells for line in csv.DictReader(file)])


def save(path, lines):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([lines[0], *(line.values() for line in lines)])
    return path


@pytest.mark.parametrize("query", ["=1+1", "'=1", " two\r\nlines\x07 ", "\tCafe\u0301"])
def test_a_note_alone_is_kept_and_saving_is_no_edit(tmp_path, query):
    [(_, review)] = read_sheet(filled_in(tmp_path / "a.csv", query, note="odd"))

    assert (review.accepted, review.corrected_query, review.note) == (None, None, "odd")


def test_a_query_that_was_edited_in_place_is_refused_until_it_is_a_correction(tmp_path):
    [line] = csv.DictReader(filled_in(tmp_path / "a.csv").read_text().splitlines())

    with pytest.raises(UsageError, match="row 2: its query was changed; copy the new wording"):
        read_sheet(save(tmp_path / "a.csv", [line | {"query": "better"}]))
    [(_, review)] = read_sheet(
        save(tmp_path / "a.csv", [line | {"query": "better", "corrected_query": "better"}])
    )
    assert review.corrected_query == "better"


def test_a_later_sheet_undoes_a_rejection_or_correction_only_when_told_to(toolglot, workspace, tmp_path):
    (workspace / "snapshots" / "d").mkdir(parents=True)
    first = filled_in(tmp_path / "a.csv", verdict="reject", corrected_query="better", note="stiff")
    second = filled_in(tmp_path / "b.csv", verdict="accept", note="fine")

    def applied(*arguments):
        said = " ".join(toolglot("review", "apply", *arguments).stdout.split())
        [review] = load_reviews(Workspace(workspace), "d").all()
        return "differs from an earlier" in said, review.accepted, review.corrected_query, review.note

    assert applied(first) == applied(first) == (False, False, "better", "stiff")
    assert applied(second) == (True, False, "better", "stiff\nfine")
    assert applied(second, "--overrule") == (True, True, None, "fine")


def test_a_review_that_accepts_every_row_reaches_the_card(recipe, build, toolglot, tmp_path):
    build(recipe())
    toolglot("review", "sample", "shop", "--rows", 4, "--out", "sheet.csv")
    lines = csv.DictReader((tmp_path / "sheet.csv").read_text("utf-8-sig").splitlines())
    toolglot(
        "review", "apply", save(tmp_path / "sheet.csv", [line | {"verdict": "accept"} for line in lines])
    )

    card = (build(recipe()).snapshot / "README.md").read_text()

    assert "People reviewed 4 of the candidates, and accepted 4.\nThe judges had passed them all" in card
    assert build(recipe()).unchanged
