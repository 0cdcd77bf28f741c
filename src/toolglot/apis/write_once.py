"""A write that cannot be undone is sent at most once, ever."""

import asyncio
import secrets
import time
from dataclasses import asdict

from toolglot.apis.outcomes import CallOutcome, Executor
from toolglot.canonical import JsonObject, digest
from toolglot.storage.cache import Cache
from toolglot.tools import Tool, Verdict

_LONGEST_FLIGHT = 60  # seconds for which another sender's outcome is awaited


async def write_once(executor: Executor, cache: Cache, tool: Tool, arguments: JsonObject) -> CallOutcome:
    """The claim is stored before the request leaves, so that not even a kill can cause a second one."""
    call = digest("write", tool.source, tool.server.host, executor.key_of(tool, arguments))
    attempt = 0
    while True:
        # A claim holds no data and is never purged. An outcome is, and a new mask leaves it behind.
        claim, harmless = digest(call, attempt), digest(call, attempt, "had no effect")
        stored = digest(call, attempt, executor.setting_of(tool))
        own = {"by": secrets.token_hex(8), "at": time.time()}
        if (first := cache.put(claim, own)) == own:
            outcome = await executor.call(tool, arguments)
            if outcome.had_no_effect:
                cache.put(harmless, True)
            else:
                cache.put(stored, asdict(outcome) | {"faked": sorted(outcome.faked)}, source=tool.source)
            return outcome
        if known := cache.get(stored):
            types = {"verdict": Verdict(known["verdict"]), "faked": frozenset(known["faked"])}
            return CallOutcome(**known | types | {"temporary": False})
        if cache.get(harmless):
            attempt += 1
        elif time.time() > first["at"] + _LONGEST_FLIGHT:
            return CallOutcome(Verdict.CALL_FAILED, "it was sent once, and its outcome is no longer known")
        else:
            await asyncio.sleep(0.1)
