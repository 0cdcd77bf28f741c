"""An evaluation from end to end: have a model predict, score predictions, and keep the scores."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from toolglot.canonical import JsonObject, digest, to_json, well_formed
from toolglot.errors import UsageError
from toolglot.evaluation.execution import Recorded, live_calls
from toolglot.evaluation.gold import Gold, Shelf, gold_rows, sample_of
from toolglot.evaluation.marking import Marker
from toolglot.evaluation.playing import Examinee, Player
from toolglot.evaluation.predictions import Predictions, as_record, read_predictions
from toolglot.evaluation.searching import Searcher
from toolglot.evaluation.tally import Group, Tally
from toolglot.models.clients import key_of
from toolglot.models.embeddings import Embeddings
from toolglot.models.lone_model import lone_model
from toolglot.phrases import some
from toolglot.recipes.recipe import Recipe
from toolglot.recipes.roles import Role
from toolglot.records import Record
from toolglot.running.session import all_finished
from toolglot.snapshots.snapshot import Snapshot
from toolglot.storage.cache import Cache
from toolglot.storage.database import open_database
from toolglot.storage.files import atomically, write_text
from toolglot.storage.formats import read_versioned
from toolglot.storage.ledger import total
from toolglot.storage.workspace import Workspace

FORMAT = 1

_PROMISED = ("api_f1", "parameter_f1", "lcs_f1", "app_f1")

_progress = logging.getLogger("toolglot_progress")


class Scores(Record):
    format: int = FORMAT
    snapshot: str
    split: str
    model: str
    predictions: str
    model_requests: int
    groups: list[Group]
    unknown_ids: list[str]
    warnings: list[str]

    def summary(self) -> JsonObject:
        """What `--json` prints."""
        overall = self.groups[0]
        # With nothing to find and nothing predicted, an F1 is 1.
        rates = dict.fromkeys(_PROMISED, 1.0) | {
            metric: rate.value for metric, rate in overall.metrics.items()
        }
        return {"overall": {"rows": overall.rows, **rates}, "errors": overall.errors, **self.model_dump()}


@dataclass(frozen=True)
class Exam:
    """The rows that models are compared on."""

    workspace: Workspace
    snapshot: Snapshot
    split: str = "test"
    sample: int | None = None

    @cached_property
    def _only(self) -> set[str] | None:
        return sample_of(self.snapshot, self.split, self.sample) if self.sample else None

    @cached_property
    def _shelf(self) -> Shelf:
        return Shelf(self.snapshot)

    def _rows(self) -> Iterator[Gold]:
        return gold_rows(self.snapshot, self._shelf.by_name, self.split, self._only)

    @contextmanager
    def _searcher(self) -> Iterator[Searcher]:
        """It searches by meaning if the snapshot's build did."""
        model = (self.snapshot.manifest.recipe or {}).get("embedding_model", "")
        with ExitStack() as stack:
            database = open_database(self.workspace.database_url(None))
            stack.callback(database.dispose)
            yield Searcher(self._shelf, Embeddings(model, stack.enter_context(closing(Cache(database)))))

    @property
    def _folder(self) -> Path:
        return (
            self.workspace.root
            / "evaluations"
            / digest(self.snapshot.manifest.digest, self.split, self.sample)
        )

    def score_file(self, file: Path, live: Recipe | None = None) -> Scores:
        if not file.exists():
            raise UsageError(f"{file} does not exist")
        return self._score(well_formed(str(file)), file, live, requests=0, warnings=[])

    def score_model(
        self, role: Role, live: Recipe | None = None, *, gold_history: bool = False, fresh: bool = False
    ) -> Scores:
        self.snapshot.files(self.split)
        key_of("solver", role)
        name = _name_of(role, gold_history)
        file = self._folder / f"{digest(name)}.jsonl"
        requests, calls = self._predict(role, file, gold_history, fresh)
        return self._score(name, file, live, requests, list(self._doubts(role, requests, calls)))

    def _doubts(self, role: Role, requests: int, calls: int) -> Iterator[str]:
        if roles := [part for part, model in self.snapshot.manifest.models.items() if model == role.model_id]:
            yield f"{role.model_id} helped to build this dataset, as {' and '.join(roles)}, so its score is flattered"
        if not requests:
            yield f"every reply came from the cache; if {role.model_id} now names other weights, add --fresh"
        if not calls and not role.is_embedded:
            yield "the model made no call; if its server lacks a tool parser, start it with one and add --fresh"

    def kept_scores(self) -> list[Scores]:
        """The latest scores of every model that has taken this exam."""
        found = (read_versioned(file, Scores, FORMAT) for file in self._folder.glob("*.json"))
        return sorted(found, key=lambda scores: (-scores.groups[0].metrics["success"].value, scores.model))

    def _predict(self, role: Role, file: Path, gold_history: bool, fresh: bool) -> tuple[int, int]:
        """Returns the numbers of requests sent and of calls made."""
        counts = self.snapshot.manifest.counts["split"]
        expected = len(self._only) if self._only else counts.get(self.split, self.snapshot.manifest.rows)
        rows, run, done, calls = self._rows(), f"eval-{secrets.token_hex(8)}", 0, 0
        with (
            lone_model("solver", role, self.workspace, run, "eval", fresh=fresh, model_type=Examinee) as lone,
            self._searcher() as searcher,
            atomically(file) as draft,
            draft.open("w", encoding="utf-8") as out,
        ):
            player = Player(lone.model, self._shelf, searcher, gold_history)

            async def work() -> None:
                nonlocal done, calls
                for gold in rows:
                    prediction = await player.play(gold)
                    out.write(to_json(as_record(gold.id, prediction)) + "\n")
                    done, calls = done + 1, calls + len(prediction.calls)
                    _progress.info("", extra={"progress": {"eval": (done, expected)}})

            lone.runner.run(all_finished(work() for _ in range(role.concurrency)))
            return total(lone.ledger.spending()).requests, calls

    def _score(
        self, name: str, file: Path, live: Recipe | None, requests: int, warnings: list[str]
    ) -> Scores:
        self.snapshot.files(self.split)
        predictions, tally, first_error = read_predictions(file), Tally(), ""
        with_replies = any(prediction.replies for prediction in predictions.by_id.values())
        with (
            live_calls(live, self.workspace, self._shelf) if live else nullcontext() as calls,
            self._searcher() as searcher,
        ):
            marker = Marker(self._shelf, searcher, Recorded(self.snapshot, self._shelf), calls, with_replies)
            for gold in self._rows():
                # An import puts the split before an id that another split has too.
                own = gold.id if gold.id in predictions.by_id else gold.id.removeprefix(f"{self.split}:")
                prediction = predictions.by_id.pop(own, None)
                tally.add(gold, *marker.mark(gold, prediction))
                if prediction and prediction.error and not first_error:
                    first_error = f"{own}: {prediction.error:.200}"
        elsewhere = {row["id"] for row in self.snapshot.rows(columns=["id"])} if predictions.by_id else set()
        unknown, groups = [row for row in predictions.by_id if row not in elsewhere], tally.groups()
        scores = Scores(
            snapshot=str(self.snapshot),
            split=self.split,
            model=name,
            predictions=well_formed(str(file)),
            model_requests=requests,
            groups=groups,
            unknown_ids=unknown,
            warnings=[*warnings, *_warnings(predictions, unknown, groups[0], first_error)],
        )
        write_text(self._folder / f"{digest(name)}.json", scores.model_dump_json())
        return scores


def _name_of(role: Role, gold_history: bool) -> str:
    """Settings that change replies are part of it, so that their scores stand side by side."""
    usual = Role(model=role.model, base_url=role.base_url).shaping
    ways = [f"{key} = {to_json(value)}" for key, value in role.shaping.items() if value != usual[key]]
    ways += ["gold history"] * gold_history
    return f"{role.model_id} ({', '.join(ways)})" if ways else role.model_id


def _warnings(
    predictions: Predictions, unknown: list[str], overall: Group, first_error: str
) -> Iterator[str]:
    faults: dict[str, list[str] | list[int]] = {
        "unknown ids": unknown,
        "repeated ids, of which the first counts": predictions.repeated,
        "lines that are no JSON object with an id": predictions.nameless,
    }
    for fault, items in faults.items():
        if items:
            yield f"{fault} ({len(items)}): {some(f'{item!s:.80}' for item in items)}"
    for kind, example in {"missing": "", "unreadable": f". The first is {first_error}"}.items():
        if number := overall.errors.get(f"{kind}_prediction"):
            yield f"{number} of {overall.rows} predictions are {kind}, and count as wrong{example}"
