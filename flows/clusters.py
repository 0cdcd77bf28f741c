"""Where shards run: on threads of this process, or on Dask workers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from toolglot.errors import ToolglotError, UsageError
from toolglot.recipes.recipe import Dask
from toolglot.runs.runtime import close_runtime, stop_runtime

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
