import asyncio

import pytest
from apis.loopback import clients

from toolglot.probing.history import History
from toolglot.probing.prober import probe_tools
from toolglot.recipes.apis import Probing
from toolglot.storage.database import open_database


class Nights:
    """Each call is a round of probing, a day after the one before. Gives the probes by tool name."""

    def __init__(self, url):
        self.now = 1_800_000_000.0
        self.history = History(open_database(url), clock=lambda: self.now)

    def __call__(self, tools, *sources, writer=None, vetter=None, fresh=False, http=None, **settings):
        async def run():
            async with clients(*sources, http=http) as (_, caller):
                return await probe_tools(
                    tools,
                    caller,
                    self.history,
                    Probing(**settings),
                    writer,
                    fresh=fresh,
                    vetter=vetter,
                    on_progress=lambda: ticks.append(1),
                )

        ticks = []
        self.now += 86_400
        probes = asyncio.run(run())
        assert [probe.tool for probe in probes] == [tool.name for tool in tools] and len(ticks) == len(tools)
        return {probe.tool: probe for probe in probes}


@pytest.fixture
def night(tmp_path):
    return Nights(f"sqlite:///{tmp_path}/history.db")
