"""The parts that a process opens once for a run. A task takes from them what its step uses."""

import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import ExitStack, closing
from functools import cached_property
from typing import Any, TypeVar

from toolglot.apis.clients import Apis
from toolglot.apis.response_cache import ResponseCache
from toolglot.canonical import JsonObject
from toolglot.concurrency import BackgroundLoop, all_finished
from toolglot.models.clients import Models
from toolglot.models.completions import reply_schema
from toolglot.models.embeddings import Embeddings
from toolglot.models.trace import Exchange, start_trace
from toolglot.planning.draws import Draw
from toolglot.planning.toolbox import UsableTool
from toolglot.probing.history import History
from toolglot.recipes.recipe import Recipe
from toolglot.records import Reject, Rejected
from toolglot.roles.full_prompts import Written
from toolglot.roles.judge import Scored
from toolglot.roles.results import Results
from toolglot.rows import Candidate
from toolglot.runs.job import Job
from toolglot.runs.overlaps import OverlapFinder
from toolglot.runs.planner import Planner
from toolglot.runs.shards import Shard
from toolglot.secrets import Secrets
from toolglot.stages import Stage
from toolglot.storage.cache import Cache
from toolglot.storage.database import database_of
from toolglot.storage.ledger import Ledger

T = TypeVar("T")
Item = TypeVar("Item", Draw, Candidate)


class Runtime:
    def __init__(self, job: Job, *, dry_run: bool = False) -> None:
        recipe, secrets = job.recipe, Secrets()
        with ExitStack() as stack:
            database = stack.enter_context(database_of(job.workspace, recipe.database_url_env))
            cache = stack.enter_context(closing(Cache(database)))
            self.loop = stack.enter_context(BackgroundLoop())
            self.ledger, self.history = Ledger(database, job.run, recipe.budget), History(database)
            self.embeddings = Embeddings(recipe.embedding_model, cache)
            self.models = Models(
                recipe.roles,
                database,
                cache,
                self.ledger,
                secrets,
                job.prompts(),
                job.epochs,
                schemas=_schemas(recipe),
                processes=job.processes,
                mode="dry run" if dry_run else "build",
            )
            self.apis = Apis(recipe, secrets, job.workspace, cache, job.processes)
            self.responses = ResponseCache(
                self.apis.executors, cache, job.epochs.get("answer", 0), dry_run=dry_run
            )
            self.loop.closers.push_async_callback(self.apis.aclose)
            self.loop.closers.push_async_callback(self.models.aclose)
            stack.callback(self.models.stop)
            self.close = stack.pop_all().close
        self.done: Counter[Stage] = Counter()  # items finished so far, for the progress display
        self._job, self._lock = job, threading.Lock()
        self._planners: dict[str, Planner] = {}

    @cached_property
    def overlaps(self) -> OverlapFinder:
        return OverlapFinder(self._job)

    def planner(self, probed: Shard) -> Planner:
        with self._lock:
            if probed.content not in self._planners:
                usable = list(probed.read(self._job.workspace, UsableTool))
                called = [(one.tool, one.probe) for one in usable if one.verification == "executed"]
                self.responses.outages.watch(called, may_stop=not self._job.accept_drop)
                self._planners[probed.content] = Planner(
                    self._job.recipe, usable, self.embeddings, self._job.policy
                )
            return self._planners[probed.content]

    def results(self, planner: Planner) -> Results:
        return Results(planner.toolbox, self.responses, self.models.get("writer", "answer"))

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return self.loop.run(work)
        finally:
            self.ledger.flush()

    def each(
        self, stage: Stage, items: Iterable[Item], step: Callable[[Item], Awaitable[T]]
    ) -> tuple[list[T | Reject], list[Exchange]]:
        """Put every item through the step at once. Returns their outcomes in order, and all that was asked."""
        exchanges: list[Exchange] = []

        async def outcome(item: Item) -> T | Reject:
            start_trace(item.id, exchanges)
            try:
                result: T | Reject = await step(item)
            except Rejected as rejected:
                result = _reject_of(item, rejected)
            except Exception:
                self.models.stop()
                raise
            self.done[stage] += 1
            return result

        return self.run(all_finished(map(outcome, list(items)))), exchanges


def _schemas(recipe: Recipe) -> dict[str, JsonObject]:
    """Of the reply that each role gives most, for its proof."""
    writers = {
        name: reply_schema(Written)
        for name, role in recipe.roles.items()
        if name.startswith("writer") and not role.is_compact
    }
    return writers | {name: reply_schema(Scored) for name in recipe.judge_roles}


def _reject_of(item: Draw | Candidate, rejected: Rejected) -> Reject:
    evidence = ({"tool": item.tool.name} if isinstance(item, Draw) else item.evidence) | rejected.evidence
    return Reject(
        id=item.id,
        reason=rejected.reason,
        detail=rejected.detail,
        language=item.language,
        shape=item.shape,
        **evidence,
    )


# A task may run on another machine, so it is sent its job and looks its runtime up here.
_runtimes: dict[str, Runtime] = {}
_runtimes_lock = threading.Lock()


def runtime_for(job: Job) -> Runtime:
    with _runtimes_lock:
        if job.run not in _runtimes:
            _runtimes[job.run] = Runtime(job)
        return _runtimes[job.run]


def stop_runtime(run: str) -> None:
    if runtime := _runtimes.get(run):
        runtime.models.stop()


def close_runtime(run: str) -> None:
    with _runtimes_lock:
        runtime = _runtimes.pop(run, None)
    if runtime:
        runtime.close()
