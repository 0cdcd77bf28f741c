import asyncio
import time

import pytest
from apis.loopback import clients, serving, source_at, tool_at

from toolglot.apis.http.robots import is_allowed, rules_for


@pytest.mark.parametrize(
    ("robots", "allowed", "forbidden"),
    [
        ("User-agent: *\nAllow: /\nDisallow: /private", "/docs", "/private/a"),
        ("User-agent: *\nDisallow: /\nAllow: /docs", "/docs/a", "/other"),
        ("\ufeffUser-agent: *\n\nDisallow: /a # why\nDisallow:", "/b", "/a"),
        ("User-agent: *\nDisallow: /a\nUser-agent: x\nDisallow: /b\nUser-agent: *\nDisallow: /c", "/b", "/c"),
        ("User-agent: *\nDisallow: /\nUser-agent: ToolGlot/1\nUser-agent: x\nDisallow: /a", "/b", "/a"),
        ("User-agent: *\nDisallow: /*.json$", "/a.json5", "/v1/a.json"),
        ("User-agent: *\nDisallow: /*?q=[", "/aq=[", "/a?q=%5B1"),
        ("User-agent: *\nDisallow: /a\nAllow: /a\nDisallow: /é", "/a", "/%C3%A9"),
    ],
)
def test_the_longest_rule_of_our_groups_decides(robots, allowed, forbidden):
    rules = rules_for("toolglot", robots)
    assert is_allowed(rules, allowed) and not is_allowed(rules, forbidden)


def test_a_403_that_asks_for_a_pause_gets_it():
    times = []

    def answer(_):
        times.append(time.monotonic())
        return 403, {"message": "secondary rate limit"}, {"Retry-After": "1"}

    async def run(url):
        async with clients(source_at(url)) as (_, caller):
            for path in ("/a", "/b"):
                await caller.call(tool_at(url, path), {})

    with serving(answer) as server:
        asyncio.run(run(server.url))
    assert times[1] - times[0] >= 1
