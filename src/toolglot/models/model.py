"""A role as a stage sees it: ask, and get a reply that is remembered."""

from dataclasses import dataclass

from toolglot.canonical import JsonObject, digest
from toolglot.models.backends import Backend
from toolglot.models.completions import (
    ChatRequest,
    Completion,
    ReplyType,
    read_completion,
    read_json,
    reply_schema,
    request_body,
)
from toolglot.models.trace import trace
from toolglot.prompts import Prompts
from toolglot.recipes.roles import Role
from toolglot.storage.cache import Cache, CacheEntry


@dataclass(frozen=True)
class Model:
    name: str
    role: Role
    backend: Backend
    cache: Cache
    prompts: Prompts
    stage: str
    epoch: int  # how often the stage's replies were drawn anew

    async def ask_json(
        self, template: str, values: JsonObject, reply_type: type[ReplyType], *, source: str | None = None
    ) -> ReplyType:
        request = ChatRequest(
            self.prompts.render(template, **values), schema=reply_schema(reply_type), source=source
        )
        return read_json((await self.ask(request)).text, reply_type, self.name)

    async def ask(self, request: ChatRequest) -> Completion:
        """Raises Rejected where this one reply is unusable, and ToolglotError where the run must stop."""
        body = request_body(self.role, request, self.epoch)
        key = digest(body, request.draw, self.epoch)
        completion = await self.cache.fetch(key)
        if completion and completion.get(
            "declined"
        ):  # format 1 kept a server's refusal, which may have been mended
            self.cache.forget(key)
            completion = None
        try:
            if not completion:
                messages = [request.restored.get(at, message) for at, message in enumerate(request.messages)]
                fresh = await self.backend.complete(
                    body | {"messages": messages}, self.stage, key, request.source
                )
                completion = await self.cache.store(CacheEntry(key, fresh, request.source))
        finally:
            trace(self.name, request, completion)
        return read_completion(completion, self.name)
