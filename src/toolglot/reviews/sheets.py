"""A sample of rows as a spreadsheet, and the reviews that come back in it."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from pathlib import Path

import openpyxl
from openpyxl.styles import Alignment, Font
from openpyxl.worksheet.datavalidation import DataValidation

from toolglot.canonical import JsonObject
from toolglot.conversation import call_text, calls_in
from toolglot.errors import UsageError
from toolglot.reviews.store import Review, content_digest, query_digest
from toolglot.snapshots.samples import in_brief
from toolglot.storage.files import atomically

_WIDTHS = {
    "language": 9,
    "shape": 11,
    "query": 50,
    "calls": 45,
    "results": 45,
    "reply": 50,
    "verdict": 10,
    "corrected_query": 50,
    "note": 30,
    "key": 20,
}
_VERDICTS = dict.fromkeys(
    ("accept", "accepted", "yes", "y", "ok", "good", "keep", "true", "1"), True
) | dict.fromkeys(("reject", "rejected", "no", "n", "bad", "drop", "false", "0"), False)
_DIGEST = "[0-9a-f]{10}"
_KEY = re.compile(
    rf"(?P<dataset>\w[\w.-]*)/(?P<row>.+)/(?P<query>{_DIGEST})-(?P<content>{_DIGEST})(?:-(?P<cell>{_DIGEST}))?"
)
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # so a workbook cannot hold them
_READ_AS_FORMULA = tuple("=+-@\t\r")
_LONGEST_CELL = 32_000
_LARGEST_FILE = 100_000_000


def write_sheet(path: Path, dataset: str, rows: Iterator[JsonObject]) -> None:
    if path.suffix.lower() not in (".xlsx", ".csv"):
        raise UsageError(f"{path} must end in .xlsx or .csv")
    if path.exists():
        raise UsageError(f"{path} exists already and may hold reviews; name another file with --out")
    lines = [list(_WIDTHS), *(_cells(dataset, row) for row in rows)]
    with atomically(path) as draft:
        (_write_csv if path.suffix.lower() == ".csv" else _write_workbook)(draft, lines)


def _cells(dataset: str, row: JsonObject) -> list[str]:
    digests = query_digest(row["query"]), content_digest(row["messages"]), _cell_digest(_fitted(row["query"]))
    turns = [message for message in row["messages"] if message["role"] in ("user", "assistant")][1:]
    after_the_query = [turn["content"] for turn in turns if turn["content"]]
    if any(
        turn["role"] == "user" for turn in turns
    ):  # then it matters who speaks, and when each call is made
        after_the_query = [
            f"{turn['role']}: {turn['content'] or '; '.join(call_text(**call['function']) for call in calls_in(turn))}"
            for turn in turns
        ]
    cells = in_brief(row) | {
        "results": "\n".join(message["content"] for message in row["messages"] if message["role"] == "tool"),
        "reply": "\n".join(after_the_query),
        "key": f"{dataset}/{row['id']}/{'-'.join(digests)}",
    }
    return [_fitted(cells.get(column, "")) for column in _WIDTHS]


def _fitted(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)[:_LONGEST_CELL]


def _cell_digest(cell: str) -> str:
    """Tells an edit of the words from what saving does to spaces, line ends and a leading apostrophe."""
    return query_digest(" ".join(unicodedata.normalize("NFKC", cell).split()).lstrip("' "))


def _write_csv(path: Path, lines: list[list[str]]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        for line in lines:
            writer.writerow(f"'{cell}" if cell.startswith(_READ_AS_FORMULA) else cell for cell in line)


def _write_workbook(path: Path, lines: list[list[str]]) -> None:
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    for number, line in enumerate(lines, 1):
        for column, text in enumerate(line, 1):
            cell = sheet.cell(number, column, text)
            # Text, whatever it looks like and whatever is typed.
            cell.data_type, cell.number_format = "s", "@"
            cell.alignment, cell.font = Alignment(wrap_text=True, vertical="top"), Font(bold=number == 1)
    letters = dict(zip(_WIDTHS, "ABCDEFGHIJ", strict=True))
    for name, width in _WIDTHS.items():
        sheet.column_dimensions[letters[name]].width = width
    choices = DataValidation(type="list", formula1='"accept,reject"', allow_blank=True)
    choices.add(f"{letters['verdict']}2:{letters['verdict']}{len(lines) + 1}")
    sheet.add_data_validation(choices)
    sheet.freeze_panes = "A2"
    book.save(path)


def read_sheet(path: Path) -> list[tuple[str, Review]]:
    """Each review with its dataset's name. One unreadable line refuses the file, so that none is lost unseen."""
    if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
        raise UsageError(f"{path} is no file of at most {_LARGEST_FILE // 10**6} MB")
    for table in _tables(path):
        for number, line in enumerate(table, 1):
            header = [re.sub(r"[\s_-]+", "_", cell.strip().lower()) for cell in line]
            if {"key", "verdict"} <= set(header):
                found = (
                    _review(dict(zip(header, map(_as_typed, cells), strict=False)), f"{path}, row {row}")
                    for row, cells in enumerate(table[number:], number + 1)
                    if cells != line
                )
                return [review for review in found if review]
    raise UsageError(
        f"{path} has no row of headers with 'key' and 'verdict'; use a sheet from `review sample`"
    )


def _tables(path: Path) -> Iterator[list[list[str]]]:
    """Each sheet of a workbook, or a text file under each separator."""
    try:
        if zipfile.is_zipfile(path):
            book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
            for sheet in book.worksheets:
                yield [["" if cell is None else str(cell) for cell in line] for line in sheet.values]
        else:
            text = path.read_text(encoding="utf-8-sig")
            for separator in ",;\t|":
                yield list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
    except (UnicodeDecodeError, OSError, KeyError, zipfile.BadZipFile, csv.Error):
        raise UsageError(f"{path} cannot be read; save it as .xlsx, or as CSV in UTF-8") from None


def _as_typed(cell: str) -> str:
    text = cell.strip()
    return text[1:] if text.startswith("'") and text[1:].startswith(_READ_AS_FORMULA) else text


def _review(cells: dict[str, str], place: str) -> tuple[str, Review] | None:
    verdict, query = cells.get("verdict", "").lower(), cells.get("query", "")
    key = _KEY.fullmatch(cells.get("key", ""))
    is_edited = bool(query and key and key["cell"] and key["cell"] != _cell_digest(query))
    corrected = cells.get("corrected_query", "")
    corrected = "" if corrected == query and not is_edited else corrected
    if is_edited and not corrected:
        # It is not taken as a correction, since a spreadsheet that garbles a script changes the cell too.
        raise UsageError(
            f"{place}: its query was changed; copy the new wording to corrected_query, "
            "or delete the query column if no change was meant"
        )
    if not (verdict or corrected or cells.get("note")):
        return None
    if verdict and verdict not in _VERDICTS:
        raise UsageError(f"{place}: the verdict '{verdict:.40}' is neither accept nor reject")
    if not key:
        raise UsageError(f"{place}: its key is missing or was changed")
    return key["dataset"], Review(
        row=key["row"],
        query=key["query"],
        content=key["content"],
        accepted=_VERDICTS.get(verdict),
        corrected_query=corrected or None,
        note=cells.get("note") or None,
    )
