"""Handing shards to threads or Dask workers: enough to keep every endpoint full, and none that is done."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner
from prefect.utilities.annotations import quote

from toolglot.canonical import Json
from toolglot.errors import Stopped, ToolglotError, UsageError
from toolglot.recipes.recipe import Dask
from toolglot.runs.job import Job, fingerprint
from toolglot.runs.runtime import close_runtime, runtime_for, stop_runtime
from toolglot.runs.shards import Shard, Slice, finished_shard
from toolglot.stages import ROW_STAGES, Stage

T = TypeVar("T")

ROWS_PER_SHARD = 250
_MOST_SHARDS = 24  # in flight per stage; each holds a thread
_MOST_BATCHED_SHARDS = 400  # where every turn of shards would be another day's wait


_JOINING_SECONDS = 60


@dataclass(frozen=True)
class Cluster:
    runner: TaskRunner[Any]
    processes: int
    stop: Callable[[], None]  # have every process send nothing more


@contextmanager
def cluster_for(settings: Dask | None, run: str, threads: int) -> Iterator[Cluster]:
    if settings is None:
        local: TaskRunner[Any] = ThreadPoolTaskRunner(max_workers=threads)
        with local:
            yield Cluster(local, 1, lambda: stop_runtime(run))
        return
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise UsageError("[dask] needs the dask extra: pip install '.[dask]'") from None
    own = {
        "n_workers": settings.workers,
        "threads_per_worker": threads,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with DaskTaskRunner(address=settings.address, cluster_kwargs=None if settings.address else own) as runner:
        try:
            client = runner.client
            client.wait_for_workers(settings.workers, timeout=_JOINING_SECONDS)
        except OSError as error:
            raise ToolglotError(f"the Dask cluster is not ready: {error}") from None

        def everywhere(action: Callable[[str], None]) -> None:
            with suppress(OSError):  # a worker that has died has stopped too
                client.run(action, run, on_error="ignore")

        try:
            yield Cluster(runner, len(client.nthreads()), lambda: everywhere(stop_runtime))
        finally:
            everywhere(close_runtime)


class _Window:
    """Admits shards, first come first served, while the rows in flight are few."""

    def __init__(self, rows: int, shards: int) -> None:
        self._most_rows, self._most_shards, self._sizes = rows, shards, list[int]()
        self._queue, self._changed = asyncio.Lock(), asyncio.Event()

    @asynccontextmanager
    async def admit(self, rows: int) -> AsyncIterator[None]:
        async with self._queue:
            while sum(self._sizes) >= self._most_rows or len(self._sizes) >= self._most_shards:
                self._changed.clear()
                await self._changed.wait()
            self._sizes.append(rows)
        try:
            yield
        finally:
            self._sizes.remove(rows)
            self._changed.set()


@task(cache_policy=NO_CACHE)
def _show_reuse() -> None:
    """Stands in the UI for a stage's finished shards. A task for each would cost more than the rebuild."""


class Dispatcher:
    def __init__(self, job: Job, probed: Shard, forced: Collection[Stage]) -> None:
        """Shards of the `forced` stages are made again, from the cache, even if they are finished."""
        self.job, self.probed = job, probed
        self.shards: list[Shard] = []
        self.tasks = 0
        self.failure: tuple[Stage, Exception] | None = None
        self.worked: set[Stage] = set()
        self._forced, self._shown = forced, set[Stage]()

    def __enter__(self) -> Self:
        shards = _MOST_BATCHED_SHARDS if self.job.recipe.is_batched else _MOST_SHARDS
        threads = shards * len(ROW_STAGES)
        with ExitStack() as stack:
            self._cluster = stack.enter_context(cluster_for(self.job.recipe.dask, self.job.run, threads))
            self._waiters = stack.enter_context(ThreadPoolExecutor(threads))
            stack.callback(self._cluster.stop)
            self._exit = stack.pop_all()
        self.job = self.job.updated(processes=self._cluster.processes)
        # A shard ends with its slowest request, so the next ones must be waiting behind it.
        slots = max(role.concurrency for role in self.job.recipe.roles.values())
        rows = ROWS_PER_SHARD * (shards if self.job.recipe.is_batched else self.job.processes) + 2 * slots
        self._windows = {stage: _Window(rows, shards) for stage in ROW_STAGES}
        return self

    def __exit__(self, *_: object) -> None:
        self._exit.close()

    def shards_of(self, stage: Stage) -> list[Shard]:
        return [shard for shard in self.shards if shard.stage == stage]

    def fail(self, stage: Stage, error: Exception) -> None:
        if self.failure is None or isinstance(self.failure[1], Stopped):
            self.failure = stage, error
        self._cluster.stop()

    async def shard(
        self, stage: Stage, make: Task[..., Shard], slice: Slice, inputs: Json, **arguments: Any
    ) -> Shard:
        """The stage's shard for this slice. `inputs` stands for the `arguments` in its fingerprint."""
        name = fingerprint(self.job, stage, slice.language, self.probed.content, slice.model_dump(), inputs)
        shard = None if stage in self._forced else finished_shard(self.job, stage, name)
        is_reused = shard is not None
        if shard is None:
            rows = slice.stop - slice.start
            shard = await self.submit(stage, make, rows, slice=slice, fingerprint=name, **arguments)
            self.worked.add(stage)
        else:
            self._show_reuse(stage)
        if is_reused or self.job.recipe.dask:  # otherwise its rows were counted here, one by one
            runtime_for(self.job).done[stage] += shard.kept + shard.rejected
        self.shards.append(shard)
        return shard

    async def submit(self, stage: Stage, work: Task[..., T], rows: int, **arguments: Any) -> T:
        async with self._windows[stage].admit(rows):
            if self.failure:
                raise Stopped
            self.tasks += 1
            # Quoted, Prefect does not search the recipe for futures. Dask would make a tuple of the quote.
            job = self.job if self.job.recipe.dask else quote(self.job)
            future = self._cluster.runner.submit(work, {"job": job, "probed": self.probed, **arguments})
            try:
                result: T = await asyncio.get_running_loop().run_in_executor(self._waiters, future.result)
            except Exception as error:
                self.fail(stage, error)
                raise
            return result

    def _show_reuse(self, stage: Stage) -> None:
        if stage not in self._shown:
            self._shown.add(stage)
            self.tasks += 1
            _show_reuse.with_options(name=stage, task_run_name=f"{stage}: reuse finished shards")()
