"""Where a completion comes from when the cache lacks it."""

import asyncio
import re
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol

from toolglot.canonical import JsonObject, to_json
from toolglot.models.completions import is_call_as_text
from toolglot.models.endpoint import Declined, Endpoint, count_tokens
from toolglot.models.proof import Proof, explain_refusal
from toolglot.rejects import NotCached
from toolglot.storage.cache import Cache

_ABOUT_THE_PROMPT = re.compile(
    r"context[ _](length|size|window)|too long|content[ _](filter|management)", re.I
)


class Backend(Protocol):
    async def complete(self, body: JsonObject, stage: str) -> JsonObject:
        """The completion's `message` and `finish_reason`, fit to be remembered."""

    async def prove(self, stage: str) -> None:
        """Raises if the role's settings do not work."""


class ServerBackend:
    def __init__(self, endpoint: Endpoint, cache: Cache, proof: Proof | None) -> None:
        self._endpoint, self._cache, self._proof = endpoint, cache, proof
        self._proving: asyncio.Task[None] | None = None
        self._rechecking: asyncio.Task[None] | None = None

    async def complete(self, body: JsonObject, stage: str) -> JsonObject:
        await self.prove(stage)
        completion = await self._complete(body, stage)
        if _may_be_the_servers_fault(completion, body):
            await self._prove_again(stage)
            # The server may have been mended in between, or have gone down again.
            if completion.get("declined") and (completion := await self._complete(body, stage)).get(
                "declined"
            ):
                await self._prove_again(stage)
        return completion

    async def _complete(self, body: JsonObject, stage: str) -> JsonObject:
        try:
            # Earlier replies are stored first, so that a kill or a full disk costs only the requests in flight.
            return await self._endpoint.complete(body, stage, self._cache.store.settle)
        except Declined as refusal:
            return {"message": {"refusal": str(refusal)}, "finish_reason": None, "declined": True}

    async def prove(self, stage: str) -> None:
        self._proving = self._proving or asyncio.create_task(self._prove_once(stage))
        await self._proving

    async def _prove_once(self, stage: str) -> None:
        if self._proof and not self._cache.get(self._proof.key):
            await self._send(self._proof, stage)
            self._cache.put(self._proof.key, True)

    async def _prove_again(self, stage: str) -> None:
        """Before a failure is remembered as one prompt's fault, make sure that it is not the server's."""
        if self._proof:
            if self._rechecking is None or self._rechecking.done():
                self._rechecking = asyncio.create_task(self._send(self._proof, stage))
            await self._rechecking

    async def _send(self, proof: Proof, stage: str) -> None:
        try:
            sending = self._endpoint.complete(proof.body, stage, self._cache.store.settle, known_good=True)
            fault = proof.fault_in(await sending)
        except Declined as refusal:
            fault = explain_refusal(str(refusal))
        if fault:
            raise self._endpoint.give_up(fault)


def _may_be_the_servers_fault(completion: JsonObject, body: JsonObject) -> bool:
    if completion.get("declined"):
        return not _ABOUT_THE_PROMPT.search(completion["message"]["refusal"])
    return body.get("tool_choice", "none") != "none" and is_call_as_text(completion["message"])


# Set by whoever makes a dry run, to learn the role and tokens of each request that the cache lacks.
unsent: ContextVar[list[tuple[str, int]]] = ContextVar("unsent")


@dataclass(frozen=True)
class DryRunBackend:
    name: str
    cache: Cache
    proof: Proof | None

    async def complete(self, body: JsonObject, stage: str) -> JsonObject:
        unsent.get().append((self.name, count_tokens(to_json(body))))
        raise NotCached

    async def prove(self, stage: str) -> None:
        if self.proof and not self.cache.get(self.proof.key):
            unsent.get().append((self.name, count_tokens(to_json(self.proof.body))))
