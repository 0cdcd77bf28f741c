"""A process's share of a run: one event loop, which owns the clients, the limiters and the cache."""

import asyncio
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from functools import cached_property
from typing import Any, TypeVar

from toolglot.calling.caller import Caller
from toolglot.calling.recorder import Recorder
from toolglot.calling.web import Web
from toolglot.models.embeddings import Embeddings
from toolglot.models.endpoint import Endpoint, Stopped
from toolglot.models.limiter import Limiter
from toolglot.models.model import Model
from toolglot.planning.plan import Draw
from toolglot.planning.quotas import Planner
from toolglot.planning.search import ToolSearch
from toolglot.planning.toolbox import Toolbox, UsableTool
from toolglot.probing.history import History
from toolglot.recipes.roles import Role
from toolglot.records import Reject, Rejected
from toolglot.rows import Candidate
from toolglot.running.child_server import ChildServer
from toolglot.running.job import Job
from toolglot.running.shards import Shard
from toolglot.secrets import Secrets
from toolglot.stages import STAGES, Stage
from toolglot.storage.cache import Cache
from toolglot.storage.database import open_database
from toolglot.storage.ledger import Ledger

T = TypeVar("T")
Item = TypeVar("Item", Draw, Candidate)


class Session:
    def __init__(self, job: Job, model_type: type[Model] = Model) -> None:
        self.job, self.recipe, self.workspace = job, job.recipe, job.workspace
        self.database = open_database(self.workspace.database_url(self.recipe.database_url_env))
        self.cache = Cache(self.database)
        self.ledger = Ledger(self.database, job.run, self.recipe.budget)
        self.secrets = Secrets()
        self.embeddings = Embeddings(self.recipe.embedding_model, self.cache)
        sources = self.recipe.sources
        self.web = Web(
            self.recipe.http,
            sources,
            self.secrets,
            lambda: asyncio.shield(self._sandbox_port),
            processes=job.processes,
        )
        self.caller = Caller(self.web, sources, self.secrets, self.workspace.mask_key())
        self.recorder = Recorder(self.caller, self.cache, job.epochs.get("answer", 0))
        self.history = History(self.database)
        self.done: Counter[Stage] = Counter()  # items finished so far, for the progress display
        self._endpoints = self._open_endpoints()
        prompts = job.prompts()
        self._models = {
            (role, stage): model_type(endpoint, self.cache, prompts, stage, job.epochs.get(stage, 0))
            for role, endpoint in self._endpoints.items()
            for stage in STAGES
        }
        self._planners: dict[str, Planner] = {}
        self._sandbox: ChildServer | None = None
        self._lock = threading.Lock()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="toolglot-loop", daemon=True)
        self._thread.start()

    def _open_endpoints(self) -> dict[str, Endpoint]:
        roles = self.recipe.roles
        limiters = {
            address: Limiter(
                [role for role in roles.values() if role.base_url == address], self.job.processes
            )
            for address in {role.base_url for role in roles.values()}
        }
        return {
            name: Endpoint(name, self._share_of(role), limiters[role.base_url], self.ledger, self.secrets)
            for name, role in roles.items()
        }

    def _share_of(self, role: Role) -> Role:
        return role.model_copy(update={"concurrency": role.slots(self.job.processes)})

    def model(self, role: str, stage: Stage) -> Model:
        return self._models[role, stage]

    def judges(self, stage: Stage) -> list[Model]:
        return [self.model(name, stage) for name in self.recipe.judge_roles]

    @cached_property
    def _sandbox_port(self) -> Awaitable[int]:
        self._sandbox = ChildServer("toolglot.sandbox.server:create_app")
        return asyncio.ensure_future(asyncio.to_thread(self._sandbox.wait_for_port))

    def planner(self, probed: Shard) -> Planner:
        with self._lock:
            if probed.content not in self._planners:
                self._planners[probed.content] = self.plan_with(probed.read(self.workspace, UsableTool))
            return self._planners[probed.content]

    def plan_with(self, usable: Iterable[UsableTool]) -> Planner:
        toolbox = Toolbox(usable, self.recipe.split, self.recipe.seed)
        return Planner(self.recipe, toolbox, ToolSearch(toolbox.tools, self.embeddings))

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Run on the session's loop, from any other thread."""
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        finally:
            self.ledger.flush()

    def each(
        self, stage: Stage, items: Iterable[Item], step: Callable[[Item], Awaitable[T]]
    ) -> list[T | Reject]:
        """Put every item through the step at once. One outcome comes back for each, in order."""

        async def outcome(item: Item) -> T | Reject:
            try:
                result: T | Reject = await step(item)
            except Rejected as rejected:
                result = reject_of(item, rejected)
            except Exception:
                self.stop()
                raise
            self.done[stage] += 1
            return result

        return self.run(all_finished(map(outcome, list(items))))

    def stop(self) -> None:
        for endpoint in self._endpoints.values():
            endpoint.stop()

    def close(self) -> None:
        self.stop()
        asyncio.run_coroutine_threadsafe(self._close_clients(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        if self._sandbox:
            self._sandbox.stop()
        self.cache.close()
        self.database.dispose()

    async def _close_clients(self) -> None:
        unfinished = asyncio.all_tasks() - {asyncio.current_task()}
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
        for endpoint in self._endpoints.values():
            await endpoint.aclose()
        await self.web.aclose()


async def all_finished(work: Iterable[Awaitable[T]]) -> list[T]:
    """Wait for all, even after a failure, so that replies in flight reach the cache. Then raise its cause."""
    results = await asyncio.gather(*work, return_exceptions=True)
    if failures := [result for result in results if isinstance(result, BaseException)]:
        raise min(failures, key=lambda failure: (isinstance(failure, Rejected), isinstance(failure, Stopped)))
    return [result for result in results if not isinstance(result, BaseException)]


def reject_of(item: Draw | Candidate, rejected: Rejected) -> Reject:
    tool, query = (item.tool.name, None) if isinstance(item, Draw) else (item.tool, item.query)
    return Reject(
        id=item.id,
        reason=rejected.reason,
        detail=rejected.detail,
        tool=tool,
        language=item.language,
        shape=item.shape,
        query=query,
    )


_sessions: dict[str, Session] = {}
_sessions_lock = threading.Lock()


def session_for(job: Job) -> Session:
    """The one session that this process has for the job's run."""
    with _sessions_lock:
        if job.run not in _sessions:
            _sessions[job.run] = Session(job)
        return _sessions[job.run]


def stop_session(run: str) -> None:
    if session := _sessions.get(run):
        session.stop()


def close_session(run: str) -> None:
    with _sessions_lock:
        session = _sessions.pop(run, None)
    if session:
        session.close()
