"""Where a completion comes from when the cache lacks it, and the proof that a role's settings work there."""

import asyncio
import re
from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel

from toolglot.canonical import JsonObject, digest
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
from toolglot.records import NotCached, Rejected
from toolglot.storage.cache import Cache

_ABOUT_THE_PROMPT = re.compile(
    r"context[ _](length|size|window)|too long|content[ _](filter|management)", re.I
)


# What a server's complaint mentions, and the setting that answers it.
_REMEDIES = {
    r"max_tokens|max_completion_tokens": 'set omit = ["max_tokens"] and the limit in extra_body',
    r"temperature": 'set omit = ["temperature"]',
    r"\bseed\b": 'set omit = ["seed"]',
    r"response_format|json_schema|json_object": 'set response_format = "json_object" or "none"',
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
    def __init__(self, name: str, role: Role, prompts: Prompts, *, under_test: bool) -> None:
        """A model under test may be too weak to call. That is a low score, and no fault of its server."""
        self._name, self._under_test, self._must_call = name, under_test, name == "solver"
        if self._must_call:
            request = ChatRequest(prompts.render("prove_calls"), tools=[_PROOF_TOOL])
        else:
            request = ChatRequest(prompts.render("prove_json"), schema=reply_schema(_Ready))
        self.body = request_body(role, request)
        self.key = digest("accepted" if under_test else "proof", self.body)

    def fault_in(self, completion: JsonObject) -> str | None:
        try:
            if self._under_test or read_completion(completion, self._name).calls or not self._must_call:
                return None
        except Rejected as unusable:
            return f"failed a first request: {unusable}"
        text = text_of(completion["message"])
        return f"answered with text where a tool call was due; {_REMEDIES['tool']}: {text[:120]!r}"


def explain_refusal(refusal: str) -> str:
    remedy = next((fix for sign, fix in _REMEDIES.items() if re.search(sign, refusal)), None)
    return f"refuses its settings; {remedy}: {refusal}" if remedy else f"refuses requests: {refusal}"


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


@dataclass(frozen=True)
class DryRunBackend:
    cache: Cache
    proof: Proof | None

    async def complete(self, body: JsonObject, stage: str) -> JsonObject:
        raise NotCached

    async def prove(self, stage: str) -> None:
        if self.proof and not self.cache.get(self.proof.key):
            raise NotCached
