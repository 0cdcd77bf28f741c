"""An import from end to end: files in, and a version of a dataset out."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, Field

from toolglot.concurrency import all_finished
from toolglot.conversation import call_message, text_message
from toolglot.errors import ToolglotError, UsageError, join_names
from toolglot.importers.reading import Reading
from toolglot.importers.table import FORMATS, convert, start_reading
from toolglot.languages.tags import language_name
from toolglot.models.clients import standalone_models
from toolglot.models.model import Model
from toolglot.models.openai_client import key_of
from toolglot.recipes.recipe import DATASET_NAME, DATASET_NAME_RULE
from toolglot.recipes.roles import Role
from toolglot.records import Record, Reject, Rejected
from toolglot.reports import StageReport
from toolglot.rows import Row
from toolglot.runs.run import NewSnapshot, Run, RunRecorder
from toolglot.shapes.assembly import reassembled
from toolglot.snapshots.manifest import ListedTool, Provenance
from toolglot.snapshots.snapshot import check_name_is_own
from toolglot.snapshots.writing import Contents, add_version
from toolglot.storage.files import remove
from toolglot.storage.parquet import read_table, write_records
from toolglot.storage.workspace import Workspace

_ROWS_PER_PIECE = 500


class Import(Record):
    """What a user asks to import."""

    format: str
    paths: list[Path]
    tools: list[Path] = []
    name: str | None = None
    language: str | None = None
    split: str | None = None
    writer: Role | None = None

    @property
    def dataset(self) -> str:
        return self.name or re.sub(r"[^\w.-]+", "-", f"{self.format}-{self.paths[0].resolve().stem}")[:64]

    def start(self, workspace: Workspace) -> Reading:
        """Raises what would stop the import at once."""
        reading = start_reading(self.format, self.paths, self.tools, self.language, self.split)
        if not re.fullmatch(DATASET_NAME, self.dataset):
            raise UsageError(f"a name has {DATASET_NAME_RULE}")
        check_name_is_own(workspace.snapshots / self.dataset, imported=True)
        if self.writer:
            if not FORMATS[self.format].may_be_worded:
                able = [name for name, format in FORMATS.items() if format.may_be_worded]
                raise UsageError(f"only {join_names(able)} dialogues can be worded by a writer")
            key_of("writer", self.writer)
        return reading


def run_import(asked: Import, recorder: RunRecorder) -> None:
    """The caller holds the dataset's lock."""
    workspace = Workspace(recorder.run.workspace)
    reading = asked.start(workspace)
    folder = workspace.stages(asked.dataset) / "import"
    remove(folder)
    folder.mkdir(parents=True)
    try:
        with recorder.stage("collect"), ExitStack() as stack:
            outcomes = convert(reading)
            pieces = iter(lambda: list(islice(outcomes, _ROWS_PER_PIECE)), [])
            if asked.writer:
                writer = standalone_models({"writer": asked.writer}, workspace, recorder.run.id, "collect")
                models, loop, ledger = stack.enter_context(writer)
                model = models.get("writer", "collect")
                stack.callback(lambda: recorder.update(spending=ledger.spending()))
                pieces = (loop.run(all_finished(_worded(one, model) for one in piece)) for piece in pieces)
            recorder.report(_collect(pieces, folder))
        recorder.note(reading.warnings())
        with recorder.stage("snapshot"):
            recorder.add_snapshot(_snapshot(asked, reading, folder, recorder.run))
    finally:
        remove(folder)


class _Worded(BaseModel):
    request: str = Field(min_length=1)


async def _worded(row: Row | Reject, writer: Model) -> Row | Reject:
    """A dialogue as one request, worded by a model from its calls, as in API-BLEND."""
    if isinstance(row, Reject):
        return row
    purposes = {tool["function"]["name"]: tool["function"]["description"] for tool in row.tools}
    wanted = [{"purpose": purposes[call.name], "arguments": call.arguments} for call in row.calls]
    values = {"language": language_name(row.language), "facts": {"wanted": wanted}}
    try:
        request = (await writer.ask_json("imports/request", values, _Worded)).request
    except Rejected as rejected:
        return Reject(id=row.id, reason=rejected.reason, detail=rejected.detail, query=row.query)
    return reassembled(row, query=request, messages=[text_message("user", request), call_message(row.calls)])


def _collect(pieces: Iterator[list[Row | Reject]], folder: Path) -> StageReport:
    kept, reasons, first = 0, Counter[str](), ""
    for number, piece in enumerate(pieces):
        rows = [outcome for outcome in piece if isinstance(outcome, Row)]
        rejects = [outcome for outcome in piece if isinstance(outcome, Reject)]
        write_records(folder / f"{number:08}.rows", rows, Row)
        write_records(folder / f"{number:08}.rejects", rejects, Reject)
        kept += len(rows)
        reasons.update(reject.reason.value for reject in rejects)
        first = first or next((reject.detail for reject in rejects), "")
    if not kept:
        raise ToolglotError(f"no row could be converted: {first or 'the files are empty'}")
    return StageReport(
        name="collect",
        status="completed",
        kept=kept,
        rejected=reasons.total(),
        reasons=dict(reasons.most_common()),
    )


def _snapshot(asked: Import, reading: Reading, folder: Path, run: Run) -> NewSnapshot:
    done = StageReport(name="snapshot", status="completed", kept=run.stage("collect").kept)
    credit = {"source": reading.format, "licence": _licence(asked.paths), "verification": "imported"}
    provenance = Provenance(
        run=run.id,
        models={"writer": asked.writer.model_id} if asked.writer else {},
        stages=[*run.stages[:-1], done],
        spending=run.spending,
        notes=list(_notes(asked, reading)),
    )
    contents = Contents(
        rows=lambda columns: (read_table(piece, columns) for piece in sorted(folder.glob("*.rows"))),
        tools=[ListedTool(**dict(tool) | credit) for tool in reading.tools.values()],
        rejects=lambda: (("collect", read_table(piece)) for piece in sorted(folder.glob("*.rejects"))),
        provenance=lambda: provenance,
    )
    return NewSnapshot(done, *add_version(Workspace(run.workspace).snapshots / run.dataset, contents))


def _licence(paths: list[Path]) -> str | None:
    """The first line of each licence file that lies with the data."""
    folders = dict.fromkeys(path if path.is_dir() else path.parent for path in paths)
    files = [file for folder in folders for file in sorted(folder.glob("LICEN[CS]E*")) if file.is_file()]
    texts = (file.read_text(encoding="utf-8-sig", errors="replace") for file in files)
    return "; ".join(dict.fromkeys(text.strip().partition("\n")[0][:100] for text in texts)) or None


def _notes(asked: Import, reading: Reading) -> Iterator[str]:
    yield (
        f"Imported from {join_names(f'{file.parent.name}/{file.name}' for file in reading.files)}, in "
        f"{FORMATS[reading.format].credit}. The rows are the work of that dataset's authors, under its licence."
    )
    if reading.mended:
        yield f"These definitions were widened to fit the dataset's own calls: {join_names(sorted(reading.mended))}."
    if asked.writer:
        yield f"The queries were written by {asked.writer.model_id} from the calls, and no judge has seen them."
