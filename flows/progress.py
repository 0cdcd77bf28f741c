"""A run's heartbeat: its record on disk, its progress in the Prefect UI, and the console's counters."""

import contextvars
import itertools
import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import cast
from uuid import UUID

import httpx
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from sqlalchemy.exc import SQLAlchemyError

from toolglot.recipes.recipe import Recipe
from toolglot.runs.planner import language_shares
from toolglot.runs.run import Run
from toolglot.runs.shards import Shard
from toolglot.stages import ROW_STAGES, Stage, before

Progress = dict[Stage, tuple[int, int]]  # a stage's items, done and expected

# The command line listens here, for records with a `progress`.
ticks = logging.getLogger("toolglot_progress")

_TICKS_PER_SAVE = 5


@contextmanager
def showing_progress(progress: Callable[[], Progress], save: Callable[[], None]) -> Iterator[None]:
    # Within a flow that is not async, Prefect's functions are not either.
    bar = cast(UUID, create_progress_artifact(0.0, description="Progress"))
    ended = threading.Event()

    def beat() -> None:
        for tick in itertools.count(1):
            if ended.wait(1):
                return
            ticks.info("", extra={"progress": (now := progress())})
            if tick % _TICKS_PER_SAVE == 0:
                shares = [
                    done / max(1, expected) for stage, (done, expected) in now.items() if stage in ROW_STAGES
                ]
                # The stages meet the same faults, and report them.
                with suppress(OSError, SQLAlchemyError, httpx.HTTPError):
                    save()
                    update_progress_artifact(bar, 100 * sum(shares) / len(ROW_STAGES))

    heart = threading.Thread(target=contextvars.copy_context().run, args=[beat], daemon=True)
    heart.start()
    try:
        yield
    finally:
        ended.set()
        heart.join()
    ticks.info("", extra={"progress": progress()})
    update_progress_artifact(bar, 100.0)


def progress_of(recipe: Recipe, run: Run, shards: list[Shard], done: Counter[Stage]) -> Progress:
    progress: Progress = {"probe": (done["probe"], run.stage("collect").kept)} if done["probe"] else {}
    for stage in ROW_STAGES if run.stage("probe").status != "not_run" else ():
        # Each reject calls for one more row from its own stage and from those before.
        rejected = sum(shard.rejected for shard in shards if shard.stage not in before(stage))
        progress[stage] = done[stage], max(done[stage], sum(language_shares(recipe).values()) + rejected)
    return progress
