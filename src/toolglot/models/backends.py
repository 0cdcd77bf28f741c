"""Where a completion comes from when the cache lacks it, and the proof that a role's settings work there."""

import asyncio
import re
from dataclasses import dataclass
from functools import reduce
from typing import Protocol

from pydantic import BaseModel

from toolglot.canonical import JsonObject, digest
from toolglot.lenient_json import mapping
from toolglot.models.adaptations import Adaptation, adaptation_for
from toolglot.models.batches import Batches
from toolglot.models.completions import (
    ChatRequest,
    is_call_as_text,
    read_completion,
    reply_schema,
    request_body,
    text_of,
)
from toolglot.models.endpoint import Declined, Endpoint
from toolglot.prompts import Prompts
from toolglot.recipes.roles import Role
from toolglot.records import NotCached, Reason, Rejected, ServerRefused
from toolglot.stages import ROW_STAGES
from toolglot.storage.cache import Cache

_FILTERED = re.compile(r"content[ _](filter|management)", re.IGNORECASE)
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too long", re.IGNORECASE)
_BATCHED_STAGES = (*ROW_STAGES, "eval")  # the earlier ones send few requests, each after the last

# What a server's complaint mentions, and the setting that answers it.
_REMEDIES = {
    r"reasoning_effort|/v1/responses": 'set api = "responses"',
    r"max_tokens|max_completion_tokens": 'set omit = ["max_tokens"] and the limit in extra_body',
    r"temperature": 'set omit = ["temperature"]',
    r"\bseed\b": 'set omit = ["seed"]',
    r"response_format|json_schema|json_object|schema|grammar": 'set response_format = "json_object" or "none"',
    r"tool": "start the server with tool calling and this model's tool parser",
}
_PROOF_TOOL = {
    "type": "function",
    "function": {
        "name": "get_population",
        "description": "Look up how many people live in a city.",
        "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
    },
}


class _Ready(BaseModel):
    ready: bool


class Proof:
    def __init__(
        self, name: str, role: Role, prompts: Prompts, schema: JsonObject | None, *, under_test: bool
    ) -> None:
        """`schema` is that of the role's real replies. A model under test may be too weak to call."""
        self._name, self._under_test, self._must_call = name, under_test, name == "solver"
        if self._must_call:
            request = ChatRequest(prompts.render("prove_calls"), tools=[_PROOF_TOOL])
        else:
            request = ChatRequest(prompts.render("prove_json"), schema=schema or reply_schema(_Ready))
        self.body = request_body(role, request)
        self.key = digest(
            "accepted" if under_test else "proof", self.body, *([role.api] if role.api != "chat" else [])
        )

    def like(self, declined: JsonObject) -> JsonObject:
        """The proof, with the schema of a request that was declined."""
        return self.body | {
            key: declined[key] for key in declined.keys() & self.body.keys() & {"response_format"}
        }

    def fault_in(self, completion: JsonObject) -> str | None:
        try:
            if self._under_test or read_completion(completion, self._name).calls or not self._must_call:
                return None
        except Rejected as unusable:
            # Held to a schema that the question does not suit, a model may ramble, which shows that it has room.
            is_rambling = (
                unusable.reason is Reason.TRUNCATED and len(completion["message"].get("content") or "") > 500
            )
            if is_rambling and not self._must_call:
                return None
            return f"failed a first request: {unusable}"
        text = text_of(completion["message"])
        return f"answered with text where a tool call was due; {_REMEDIES['tool']}: {text[:120]!r}"


def explain_refusal(refusal: str) -> str:
    remedy = next((fix for sign, fix in _REMEDIES.items() if re.search(sign, refusal)), None)
    return f"refuses its settings; {remedy}: {refusal}" if remedy else f"refuses requests: {refusal}"


class Backend(Protocol):
    async def complete(self, body: JsonObject, stage: str, key: str, source: str | None) -> JsonObject:
        """The completion's `message` and `finish_reason`, fit to be remembered under this key. Raises ServerRefused."""

    async def prove(self, stage: str) -> None:
        """Raises if the role's settings do not work."""


class ServerBackend:
    def __init__(
        self, endpoint: Endpoint, batches: Batches | None, cache: Cache, proof: Proof | None
    ) -> None:
        self._endpoint, self._batches, self._cache, self._proof = endpoint, batches, cache, proof
        self._proving: asyncio.Task[None] | None = None
        self._rechecks: dict[str, asyncio.Task[None]] = {}
        self._adaptations: list[Adaptation] = []
        self._tool_faults: dict[str, asyncio.Task[bool]] = {}

    async def complete(self, body: JsonObject, stage: str, key: str, source: str | None) -> JsonObject:
        await self.prove(stage)
        is_second_try = False
        while True:
            try:
                completion = await self._complete(body, stage, key, source)
            except Declined as refusal:
                if _FILTERED.search(str(refusal)):  # the prompt itself is the cause
                    return {"message": {"refusal": str(refusal)}, "finish_reason": None}
                if not _TOO_LONG.search(str(refusal)):
                    await self._prove_again(stage, body)
                    # The server may have been mended in between, or have gone down again.
                    if is_second_try := not is_second_try:
                        continue
                raise ServerRefused(await self._explain(refusal, body, stage)) from None
            if body.get("tool_choice", "none") != "none" and is_call_as_text(completion["message"]):
                await self._prove_again(stage, body)
            return completion

    async def _complete(
        self, body: JsonObject, stage: str, key: str = "", source: str | None = None
    ) -> JsonObject:
        while True:
            sent = reduce(lambda request, adapt: adapt(request), self._adaptations, body)
            try:
                if self._batches and key and stage in _BATCHED_STAGES:
                    return await self._batches.complete(sent, stage, key, source)
                # Earlier replies are stored first, so that a kill or a full disk costs only the requests in flight.
                return await self._endpoint.complete(sent, stage, self._cache.store.settle)
            except Declined as refusal:
                if not (adaptation := adaptation_for(str(refusal), sent)):
                    raise
                self._adaptations += [adaptation] if adaptation not in self._adaptations else []

    async def _explain(self, refusal: Declined, body: JsonObject, stage: str) -> str:
        """Names the tool that the server cannot take, if that is the cause."""
        name = self._endpoint.name
        if _TOO_LONG.search(str(refusal)):
            return f"the {name}'s server needs a larger context: {refusal}"
        for tool in body.get("tools", ()) if self._proof and str(refusal).startswith("HTTP 4") else ():
            if (known := digest(tool)) not in self._tool_faults:
                self._tool_faults[known] = asyncio.create_task(self._refuses(tool, stage))
            if await self._tool_faults[known]:
                culprit = tool["function"]["name"]
                return f"the {name}'s server refuses the tool {culprit}; list it in tools.exclude: {refusal}"
        return f"the {name}'s server refused: {refusal}"

    async def _refuses(self, tool: JsonObject, stage: str) -> bool:
        try:
            return not (self._proof and await self._complete(self._proof.body | {"tools": [tool]}, stage))
        except Declined:
            return True

    async def prove(self, stage: str) -> None:
        self._proving = self._proving or asyncio.create_task(self._prove_once(stage))
        await self._proving

    async def _prove_once(self, stage: str) -> None:
        if self._proof and (counted := self._cache.get(self._proof.key)):
            self._endpoint.cuts.add(mapping(counted))
        elif self._proof:
            completion = await self._send(self._proof, self._proof.body, stage)
            self._cache.put(
                self._proof.key, {name: completion[name] for name in ("prompt_chars", "input_tokens")}
            )

    async def _prove_again(self, stage: str, failed: JsonObject) -> None:
        """Before a failure is taken for one prompt's fault, make sure that it is not the server's or the schema's."""

        async def recheck(proof: Proof) -> None:
            await self._send(proof, proof.like(failed), stage)

        if self._proof:
            name = digest(self._proof.like(failed))
            if name not in self._rechecks or self._rechecks[name].done():
                self._rechecks[name] = asyncio.create_task(recheck(self._proof))
            await self._rechecks[name]

    async def _send(self, proof: Proof, body: JsonObject, stage: str) -> JsonObject:
        try:
            completion = await self._endpoint.complete(body, stage, self._cache.store.settle, known_good=True)
        except Declined as refusal:
            raise self._endpoint.give_up(explain_refusal(str(refusal))) from None
        if fault := proof.fault_in(completion):
            raise self._endpoint.give_up(fault)
        return completion


@dataclass(frozen=True)
class DryRunBackend:
    cache: Cache
    proof: Proof | None

    async def complete(self, body: JsonObject, stage: str, key: str, source: str | None) -> JsonObject:
        raise NotCached

    async def prove(self, stage: str) -> None:
        if self.proof and not self.cache.get(self.proof.key):
            raise NotCached
