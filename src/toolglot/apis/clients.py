"""What reaches a recipe's APIs from one process."""

import asyncio
from collections.abc import Awaitable
from functools import cached_property

from toolglot.apis.executors import Executors
from toolglot.apis.http.executor import HttpExecutor
from toolglot.apis.http.web import Web
from toolglot.apis.mcp.executor import McpExecutor
from toolglot.child_server import ChildServer
from toolglot.recipes.recipe import Recipe
from toolglot.secrets import Secrets
from toolglot.storage.cache import Cache
from toolglot.storage.workspace import Workspace


class Apis:
    def __init__(
        self, recipe: Recipe, secrets: Secrets, workspace: Workspace, cache: Cache, processes: int = 1
    ) -> None:
        sources = recipe.sources
        self.web = Web(
            recipe.http, sources, secrets, lambda: asyncio.shield(self._sandbox_port), processes=processes
        )
        http = HttpExecutor(self.web, sources, secrets, workspace.mask_key())
        self.mcp = McpExecutor(self.web, recipe.http, sources, secrets, workspace.mask_key())
        self.executors = Executors(sources, cache, workspace.root / "locks", http=http, mcp=self.mcp)
        self._sandbox: ChildServer | None = None

    @cached_property
    def _sandbox_port(self) -> Awaitable[int]:
        self._sandbox = ChildServer("toolglot.sandbox.server:create_app")
        return asyncio.ensure_future(asyncio.to_thread(self._sandbox.wait_for_port))

    async def aclose(self) -> None:
        await self.mcp.aclose()
        await self.web.aclose()
        if self._sandbox:
            self._sandbox.stop()
