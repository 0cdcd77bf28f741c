"""An evaluation from end to end: have a model predict, score predictions, and keep the scores."""

import asyncio
import heapq
import logging
import secrets
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from toolglot.apis.clients import Apis
from toolglot.apis.executors import Executors
from toolglot.canonical import JsonObject, digest, stable_number, to_json, well_formed
from toolglot.concurrency import BackgroundLoop, all_finished
from toolglot.errors import ToolglotError, UsageError, join_names
from toolglot.evaluation.end_state import LiveTrials
from toolglot.evaluation.environment import predict
from toolglot.evaluation.execution import Live
from toolglot.evaluation.golds import golds_of, tool_index
from toolglot.evaluation.page import comparison_page
from toolglot.evaluation.prediction_files import Predictions, as_record, read_predictions
from toolglot.evaluation.search import Searcher
from toolglot.evaluation.tally import FORMAT_VERSION, Against, Group, Scores, Tally, difference
from toolglot.metrics.gold import Gold, Prediction, ToolIndex
from toolglot.metrics.table import score_row
from toolglot.models.batches import MOST_REQUESTS
from toolglot.models.clients import Models, role_from, standalone_models
from toolglot.models.embeddings import Embeddings
from toolglot.models.openai_client import key_of
from toolglot.models.trace import Exchange, start_trace
from toolglot.recipes.loading import load_recipe
from toolglot.recipes.recipe import Recipe
from toolglot.recipes.roles import Role
from toolglot.records import ServerRefused
from toolglot.secrets import Secrets
from toolglot.snapshots.recorded import Recorded
from toolglot.snapshots.snapshot import Snapshot, load_snapshot
from toolglot.storage.cache import Cache
from toolglot.storage.database import database_of
from toolglot.storage.files import atomically, read_versioned, write_text
from toolglot.storage.ledger import total
from toolglot.storage.workspace import Workspace
from toolglot.tools import SEARCH

_progress = logging.getLogger("toolglot_progress")


def evaluate(
    snapshot: Snapshot | str | Path,
    *,
    predictions: str | Path | None = None,
    model: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    concurrency: int = 16,
    settings: JsonObject | list[str] | None = None,
    fresh: bool = False,
    split: str = "test",
    sample: int | None = None,
    gold_history: bool = False,
    live: str | Path | None = None,
    trials: int = 1,
    against: str | Path | None = None,
    html: str | Path | None = None,
    workspace: str | Path | None = None,
) -> Scores:
    """Do what `toolglot eval` does. `settings` are further keys of a recipe's role."""
    role = role_from(model, base_url, api_key_env, concurrency, settings)
    if predictions and (fresh or gold_history):
        raise UsageError("--fresh and --gold-history go with --model")
    if trials != 1 and not (trials > 1 and live and role):
        raise UsageError("--trials takes a number from 1 up, and goes with --model and --live")
    evaluation = Evaluation(Workspace.at(workspace), load_snapshot(snapshot, workspace), split, sample)
    recipe = load_recipe(Path(live)) if live else None
    if against and not (role or Path(against).is_file()):
        evaluation.kept(str(against))  # before any scoring
    if role and not predictions:
        scores = evaluation.score_model(role, recipe, gold_history=gold_history, fresh=fresh, trials=trials)
    elif predictions and not role:
        scores = evaluation.score_file(Path(predictions), recipe)
    elif html and not (role or against):
        scores = evaluation.kept()
    else:
        raise UsageError(
            "give either --predictions or --model; --html alone writes the page from kept scores"
        )
    if against:
        scores = scores.updated(against=evaluation.against(scores, str(against), role, gold_history))
    if html:
        write_text(
            Path(html), comparison_page(kept := evaluation.kept_scores(), evaluation.paired_with_best(kept))
        )
    return scores


@dataclass(frozen=True)
class Evaluation:
    """The rows that models are compared on."""

    workspace: Workspace
    snapshot: Snapshot
    split: str = "test"
    sample: int | None = None

    @cached_property
    def _only(self) -> set[str] | None:
        """The same rows every time, and a larger sample holds a smaller one."""
        ids = (row["id"] for row in self.snapshot.rows(self.split, ["id"]))
        return set(heapq.nsmallest(self.sample, ids, key=stable_number)) if self.sample else None

    @cached_property
    def _index(self) -> ToolIndex:
        return tool_index(self.snapshot)

    def _rows(self) -> Iterator[Gold]:
        golds = golds_of(self.snapshot, self._index, self.split)
        return (gold for gold in golds if self._only is None or gold.id in self._only)

    @contextmanager
    def _searcher(self) -> Iterator[Searcher]:
        """It searches by meaning if the snapshot's build did."""
        model = (self.snapshot.manifest.recipe or {}).get("embedding_model", "")
        with database_of(self.workspace) as database, closing(Cache(database)) as cache:
            yield Searcher(self._index, Embeddings(model, cache))

    @property
    def _folder(self) -> Path:
        name = digest(self.snapshot.manifest.digest, self.split, self.sample)
        return self.workspace.root / "evaluations" / name

    def score_file(self, file: Path, live: Recipe | None = None) -> Scores:
        if not file.exists():
            raise UsageError(f"{file} does not exist")
        return self._score(well_formed(str(file)), file, live, requests=0, warnings=[])

    def score_model(
        self,
        role: Role,
        live: Recipe | None = None,
        *,
        gold_history: bool = False,
        fresh: bool = False,
        trials: int = 1,
    ) -> Scores:
        self.snapshot.files(self.split)
        key_of("solver", role)
        name = _name_of(role, gold_history)
        file = self._folder / f"{digest(name)}.jsonl"
        requests, calls = self._predict(role, file, gold_history, fresh)
        warnings = list(self._model_warnings(role, requests, calls))
        passes, more = self._play_live(role, live, trials) if live else ({}, 0)
        if trials > 1 and not passes:
            warnings.append("no row was played live: none has a write at a source with a reset")
        return self._score(name, file, live, requests + more, warnings, passes)

    @asynccontextmanager
    async def _executors(self, live: Recipe) -> AsyncIterator[Executors]:
        """The recipe gives the credentials, and the limits on what may be called."""
        with database_of(self.workspace) as database, closing(Cache(database)) as cache:
            async with aclosing(Apis(live, Secrets(), self.workspace, cache)) as apis:
                yield apis.executors

    def _play_live(self, role: Role, live: Recipe, trials: int) -> tuple[dict[str, list[bool]], int]:
        """For each row that can be scored by its end state, whether each trial passed. Also the requests sent."""
        user = live.user or live.writer
        others = {} if user.is_embedded else {"user": user}
        passes: dict[str, list[bool]] = {}
        run = f"eval-{secrets.token_hex(8)}"

        async def work(playing: LiveTrials, waiting: Iterator[tuple[Gold, int]]) -> None:
            for gold, trial in waiting:
                with suppress(ServerRefused):
                    has_passed = await playing.passes(gold, trial)
                    passes.setdefault(gold.id, []).append(has_passed)

        async def play_all(models: Models) -> None:
            async with self._executors(live) as executors:
                speaker = models.get("user", "eval") if others else None
                playing = LiveTrials(
                    models.get("solver", "eval"), speaker, executors, live.answer.max_result_chars
                )
                waiting = (
                    (gold, trial) for gold in self._rows() if playing.suits(gold) for trial in range(trials)
                )
                await all_finished(work(playing, waiting) for _ in range(role.concurrency))

        with standalone_models({"solver": role, **others}, self.workspace, run, "eval") as (
            models,
            loop,
            ledger,
        ):
            loop.run(play_all(models))
            return passes, total(ledger.spending()).requests

    def _model_warnings(self, role: Role, requests: int, calls: int) -> Iterator[str]:
        if roles := [part for part, model in self.snapshot.manifest.models.items() if model == role.model_id]:
            yield f"{role.model_id} helped to build this dataset, as {' and '.join(roles)}, so its score is flattered"
        if not requests:
            yield f"every reply came from the cache; if {role.model_id} now names other weights, add --fresh"
        if not calls and not role.is_embedded:
            yield "the model made no call; if its server lacks a tool parser, start it with one and add --fresh"

    def kept_scores(self) -> list[Scores]:
        """The latest scores of every model that was scored on these rows."""
        found = (read_versioned(file, Scores, FORMAT_VERSION) for file in self._folder.glob("*.json"))
        return sorted(found, key=lambda scores: (-scores.groups[0].metrics["success"].value, scores.model))

    def kept(self, model: str | None = None) -> Scores:
        """That model's scores, or the best one's."""
        every = self.kept_scores()
        if found := next((scores for scores in every if model in (None, scores.model)), None):
            return found
        others = (
            f"there are scores of {join_names(scores.model for scores in every)}"
            if every
            else "score one first"
        )
        raise UsageError(
            f"{model or 'any model'} has not been scored on these rows of {self.snapshot}; {others}"
        )

    def against(self, scores: Scores, name: str, role: Role | None, gold_history: bool) -> Against:
        """The other is a file of predictions, a model that was scored before, or one at the same server."""
        rival = role.updated(model=name) if role else None
        names = {name, _name_of(rival, gold_history)} if rival else {name}
        kept = [one for one in self.kept_scores() if one.model in names and one.failed is not None]
        if Path(name).is_file():
            other = self.score_file(Path(name))
        elif kept:
            other = max(kept, key=lambda one: len(one.model))  # under the same settings, if it was
        elif rival:
            other = self.score_model(rival, gold_history=gold_history)
        else:
            other = self._score(name, Path(self.kept(name).predictions), None, 0, [])
        return self._paired(scores, other)

    def paired_with_best(self, kept: list[Scores]) -> list[Against]:
        best, *others = kept
        return [self._paired(best, one) for one in others if None not in (best.failed, one.failed)]

    def _paired(self, this: Scores, other: Scores) -> Against:
        languages: dict[str, set[str]] = {}
        unscored = this.unscored.keys() | other.unscored.keys()
        for row in self.snapshot.rows(self.split, ["id", "language"]):
            if row["id"] not in unscored and (self._only is None or row["id"] in self._only):
                languages.setdefault(row["language"], set()).add(row["id"])
        if not languages:
            raise ToolglotError(f"no row was scored for both {this.model} and {other.model}")
        return Against(
            model=other.model,
            overall=difference(set[str]().union(*languages.values()), this, other),
            languages={name: difference(rows, this, other) for name, rows in sorted(languages.items())},
        )

    def _predict(self, role: Role, file: Path, gold_history: bool, fresh: bool) -> tuple[int, int]:
        """Returns the numbers of requests sent and of calls made."""
        counts = self.snapshot.manifest.counts["split"]
        expected = len(self._only) if self._only else counts.get(self.split, self.snapshot.manifest.rows)
        rows, run = self._rows(), f"eval-{secrets.token_hex(8)}"
        recorded = Recorded(self.snapshot)
        solver = standalone_models({"solver": role}, self.workspace, run, "eval", fresh=fresh)
        with (
            self._searcher() as searcher,
            atomically(file) as draft,
            draft.open("w", encoding="utf-8") as out,
            solver as (models, loop, ledger),
        ):
            model, cuts = models.get("solver", "eval"), models.cuts("solver")
            played: list[tuple[str, Prediction, list[tuple[int, int]]]] = []

            async def work() -> None:
                for gold in rows:
                    start_trace(gold.id, asked := list[Exchange]())
                    prediction = await predict(model, searcher, recorded, gold, gold_history=gold_history)
                    for exchange in asked:  # also those from the cache
                        cuts.add(exchange.model_dump(include={"prompt_chars", "input_tokens"}))
                    played.append(
                        (gold.id, prediction, [(one.prompt_chars, one.input_tokens) for one in asked])
                    )
                    _progress.info("", extra={"progress": {"eval": (len(played), expected)}})

            loop.run(
                all_finished(
                    work() for _ in range(min(expected, MOST_REQUESTS) if role.batch else role.concurrency)
                )
            )
            # Only all the counts together show where a server cuts.
            cut = Prediction(
                unscored=f"it cut the prompt to {cuts.ceiling} tokens; give it a larger context, and add --fresh"
            )
            for row, prediction, sizes in played:
                is_cut = cuts.ceiling and any(cuts.is_cut(*size) for size in sizes)
                out.write(to_json(as_record(row, cut if is_cut else prediction)) + "\n")
            calls = sum(len(prediction.calls) for _, prediction, _ in played)
            return total(ledger.spending()).requests, calls

    def _score(
        self,
        name: str,
        file: Path,
        live: Recipe | None,
        requests: int,
        warnings: list[str],
        passes: Mapping[str, list[bool]] = {},
    ) -> Scores:
        self.snapshot.files(self.split)
        predictions = read_predictions(file)
        unscored = {
            row: prediction.unscored for row, prediction in predictions.by_id.items() if prediction.unscored
        }
        if unscored:
            first = next(iter(unscored.values()))
            fault = f"{len(unscored)} rows are not scored, for a fault of the server. The first: {first}"
            if len(unscored) == len(predictions.by_id):
                raise ToolglotError(fault)
            warnings = [fault, *warnings]
        with self._searcher() as searcher, BackgroundLoop() as loop:
            tally, first_error = loop.run(self._tally(predictions.by_id, searcher, live, passes))
        elsewhere = {row["id"] for row in self.snapshot.rows(columns=["id"])} if predictions.by_id else set()
        unknown, groups = [row for row in predictions.by_id if row not in elsewhere], tally.groups()
        scores = Scores(
            snapshot=str(self.snapshot),
            split=self.split,
            model=name,
            predictions=well_formed(str(file)),
            model_requests=requests,
            trials=max(map(len, passes.values()), default=1),
            groups=groups,
            unknown_ids=unknown,
            unscored=unscored,
            failed=tally.failed,
            examples=tally.examples,
            warnings=[*warnings, *_warnings(predictions, unknown, groups[0], first_error)],
        )
        write_text(self._folder / f"{digest(name)}.json", scores.model_dump_json())
        return scores

    async def _tally(
        self,
        predictions: dict[str, Prediction],
        searcher: Searcher,
        live: Recipe | None,
        passes: Mapping[str, list[bool]],
    ) -> tuple[Tally, str]:
        """Takes out each prediction that it uses. Also returns the first that is unreadable."""
        tally, first_error, recorded = Tally(), "", Recorded(self.snapshot)
        without = () if any(prediction.replies for prediction in predictions.values()) else ("rouge_l",)
        async with AsyncExitStack() as stack:
            if live:
                calls = Live(self.snapshot, await stack.enter_async_context(self._executors(live)))
            for gold in self._rows():
                # An import puts the split before an id that another split has too.
                own = gold.id if gold.id in predictions else gold.id.removeprefix(f"{self.split}:")
                if (prediction := predictions.pop(own, None)) and SEARCH in gold.offered:
                    prediction = await searcher.with_finds(prediction, gold)
                if prediction and prediction.unscored:
                    continue
                row, ratios = score_row(gold, prediction, without)
                if gold.verification in ("executed", "simulated"):
                    ratios["execution"] = recorded.reproduced(row)
                if live:
                    ratios["live_execution"] = await calls.reproduced(row)
                if trials := passes.get(gold.id):
                    ratios |= {"end_state": (sum(trials), len(trials)), "pass_k": (all(trials), 1)}
                tally.add(row, ratios)
                if prediction and prediction.error and not first_error:
                    first_error = f"{own}: {prediction.error:.200}"
                await asyncio.sleep(0)  # so that Ctrl-C can end it
        return tally, first_error


def _name_of(role: Role, gold_history: bool) -> str:
    """Settings that change replies are part of it, so that their scores stand side by side."""
    usual = Role(model=role.model, base_url=role.base_url).cache_settings
    ways = [f"{key} = {to_json(value)}" for key, value in role.cache_settings.items() if value != usual[key]]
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
            yield f"{fault} ({len(items)}): {join_names(f'{item!s:.80}' for item in items)}"
    for kind, example in {"missing": "", "unreadable": f". The first is {first_error}"}.items():
        if number := overall.errors.get(f"{kind}_prediction"):
            yield f"{number} of {overall.rows} predictions are {kind}, and count as wrong{example}"
