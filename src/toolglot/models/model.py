"""A role as a stage sees it: ask, and get a reply that is remembered."""

import asyncio
import re
from collections.abc import Awaitable
from dataclasses import dataclass, field
from functools import cache

from pydantic import BaseModel

from toolglot.canonical import JsonObject, digest, stable_number
from toolglot.errors import ToolglotError
from toolglot.models.endpoint import Declined, Endpoint
from toolglot.models.replies import Reply, Shape, is_call_as_text, read_json, read_reply, text_of
from toolglot.prompts import Prompts
from toolglot.records import Rejected
from toolglot.storage.cache import Cache, Entry

# What a server's complaint mentions, and the setting that answers it.
_REMEDIES = {
    r"max_tokens|max_completion_tokens": 'set omit = ["max_tokens"] and the limit in extra_body',
    r"temperature": 'set omit = ["temperature"]',
    r"\bseed\b": 'set omit = ["seed"]',
    r"response_format|json_schema|json_object": 'set response_format = "json_object" or "none"',
    r"tool": "start the server with tool calling and this model's tool parser",
}
_ABOUT_THE_PROMPT = re.compile(
    r"context[ _](length|size|window)|too long|content[ _](filter|management)", re.I
)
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


@dataclass(frozen=True)
class Question:
    messages: list[JsonObject]
    tools: list[JsonObject] = field(default_factory=list)
    may_call: bool = True
    schema: JsonObject | None = None
    draw: str = ""  # names one of several draws from the same prompt
    temperature: float = 0
    source: str | None = None  # the recipe's source whose data the reply may repeat
    # Messages by index, with the provider's own fields put back. They are sent, but enter no key.
    restored: dict[int, JsonObject] = field(default_factory=dict)


@cache
def reply_schema(shape: type[BaseModel]) -> JsonObject:
    return shape.model_json_schema()


class Model:
    _PROOF = "proof"  # names what a remembered proof has shown

    def __init__(self, endpoint: Endpoint, cache: Cache, prompts: Prompts, stage: str, epoch: int) -> None:
        """`epoch` counts how often the stage's replies were drawn anew."""
        self.name, self.role, self.prompts = endpoint.name, endpoint.role, prompts
        self._endpoint, self._cache, self._stage, self._epoch = endpoint, cache, stage, epoch
        self._proof: asyncio.Task[None] | None = None
        self._recheck: asyncio.Task[None] | None = None

    async def ask_json(
        self, template: str, values: JsonObject, shape: type[Shape], *, source: str | None = None
    ) -> Shape:
        question = Question(
            self.prompts.render(template, **values), schema=reply_schema(shape), source=source
        )
        return read_json((await self.ask(question)).text, shape, self.name)

    async def ask(self, question: Question) -> Reply:
        """Raises Rejected where this one reply is unusable, and ToolglotError where the run must stop."""
        body = self._body(question, self._epoch)
        key = digest(body, question.draw, self._epoch)
        completion = await self._cache.fetch(key) or await self._cache.store(
            Entry(key, await self._buy(body, question), question.source)
        )
        return read_reply(completion, self.name)

    def _body(self, question: Question, epoch: int = 0) -> JsonObject:
        role = self.role
        body: JsonObject = {
            "model": role.model_id,
            "messages": question.messages,
            "temperature": question.temperature if role.temperature is None else role.temperature,
            "max_tokens": role.max_tokens,
            "seed": stable_number(question.draw, epoch) % 2**31,
        }
        if question.tools:
            body |= {"tools": question.tools, "tool_choice": "auto" if question.may_call else "none"}
        if question.schema and role.response_format != "none":
            body["response_format"] = {"type": role.response_format}
            if role.response_format == "json_schema":
                body["response_format"]["json_schema"] = {"name": "reply", "schema": question.schema}
        return {name: value for name, value in body.items() if name not in role.omit} | role.extra_body

    async def _buy(self, body: JsonObject, question: Question) -> JsonObject:
        await self.prove()
        messages = [question.restored.get(index, message) for index, message in enumerate(question.messages)]
        body = body | {"messages": messages}
        completion = await self._complete(body)
        if _may_be_the_servers_fault(completion, question):
            await self._prove_again()
            # The server may have been mended in between, or have gone down again.
            if completion.get("declined") and (completion := await self._complete(body)).get("declined"):
                await self._prove_again()
        return completion

    async def _complete(self, body: JsonObject) -> JsonObject:
        try:
            return await self._send(body)
        except Declined as refusal:
            return {"message": {"refusal": str(refusal)}, "finish_reason": None, "declined": True}

    def _send(self, body: JsonObject, *, known_good: bool = False) -> Awaitable[JsonObject]:
        # Earlier replies are stored first, so that a kill or a full disk costs only the requests in flight.
        return self._endpoint.complete(body, self._stage, self._cache.store.settle, known_good=known_good)

    async def prove(self) -> None:
        """Show with one request, remembered if it passes, that the role's settings work at its server."""
        self._proof = self._proof or asyncio.create_task(self._prove_once())
        await self._proof

    @property
    def is_proven(self) -> bool:
        return self.role.is_embedded or bool(self._cache.get(digest(self._PROOF, self._proof_body())))

    async def _prove_once(self) -> None:
        if not self.is_proven:
            await self._send_proof()
            self._cache.put(digest(self._PROOF, self._proof_body()), True)

    async def _prove_again(self) -> None:
        """Before a failure is remembered as one prompt's fault, make sure that it is not the server's."""
        if self.role.is_embedded:
            return
        if self._recheck is None or self._recheck.done():
            self._recheck = asyncio.create_task(self._send_proof())
        await self._recheck

    @property
    def _calls_tools(self) -> bool:
        return self.name == "solver"

    def _proof_body(self) -> JsonObject:
        if self._calls_tools:
            question = Question(self.prompts.render("prove_calls"), tools=[_PROOF_TOOL])
        else:
            question = Question(self.prompts.render("prove_json"), schema=reply_schema(_Ready))
        return self._body(question)

    def _fault_in_proof(self, completion: JsonObject) -> str | None:
        try:
            if read_reply(completion, self.name).calls or not self._calls_tools:
                return None
        except Rejected as unusable:
            return f"failed a first request: {unusable}"
        return (
            f"answered with text where a tool call was due; {_REMEDIES['tool']}: "
            f"{text_of(completion['message'])[:120]!r}"
        )

    async def _send_proof(self) -> None:
        try:
            if not (fault := self._fault_in_proof(await self._send(self._proof_body(), known_good=True))):
                return
        except Declined as refusal:
            remedy = next((fix for sign, fix in _REMEDIES.items() if re.search(sign, str(refusal))), None)
            fault = f"refuses its settings; {remedy}: {refusal}" if remedy else f"refuses requests: {refusal}"
        error = ToolglotError(f"{self._endpoint} {fault}")
        self._endpoint.stop(error)
        raise error


def _may_be_the_servers_fault(completion: JsonObject, question: Question) -> bool:
    if completion.get("declined"):
        return not _ABOUT_THE_PROMPT.search(completion["message"]["refusal"])
    return bool(question.tools) and question.may_call and is_call_as_text(completion["message"])
