"""Getting one completion out of a role's server: the only layer that retries."""

import asyncio
import random
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import httpx2
import openai
import pydantic_core

from toolglot.canonical import JsonObject, from_json, to_json
from toolglot.errors import Stopped, ToolglotError
from toolglot.models.limiter import Limiter
from toolglot.models.openai_client import base_url_of, key_of, open_client
from toolglot.network import retry_after
from toolglot.recipes.roles import Role
from toolglot.secrets import Secrets
from toolglot.storage.ledger import Ledger, Usage

TYPICAL_OUTPUT_TOKENS = 100
_TRIES_OF_A_CRASHING_PROMPT = 10
_NO_QUOTA = re.compile(r"insufficient_quota|credit balance", re.IGNORECASE)


class Declined(Exception):
    """The server will not answer this request. The fault may be the prompt's or the role's settings'."""


@dataclass
class _Temporary(Exception):
    cause: str
    status: int | None = None
    retry_after: float = 0


def count_tokens(text: str | bytes) -> int:
    """A rough count that holds across scripts, for where the server has given none."""
    return len(text.encode() if isinstance(text, str) else text) // 4 + 1


class Endpoint:
    def __init__(self, name: str, role: Role, limiter: Limiter, ledger: Ledger, secrets: Secrets) -> None:
        self.name, self.role = name, role
        self._limiter, self._ledger, self._secrets = limiter, ledger, secrets
        self._client: openai.AsyncOpenAI | None = None
        self._address = f"{base_url_of(role)}/chat/completions"
        self._slots = asyncio.Semaphore(role.concurrency)
        self._failing_since: float | None = None
        self._answered_at = 0.0
        self._ended: Exception | None = None

    def __str__(self) -> str:
        return f"the {self.name} ({self.role.model_id} at {self.role.base_url or 'this machine'})"

    def stop(self, cause: Exception | None = None) -> None:
        """Send nothing more. Requests in flight still finish, so that they are not paid for twice."""
        self._ended = self._ended or cause or Stopped()

    async def aclose(self) -> None:
        if self._client:
            await self._client.close()

    async def complete(
        self, body: JsonObject, stage: str, before_sending: Callable[[], None], *, known_good: bool = False
    ) -> JsonObject:
        """The completion's `message`, `finish_reason` and token counts.

        Some servers answer 500, or an empty 200, whenever they get a certain prompt. Such a request is
        declined after a few tries, unless it is `known_good`.
        """
        async with self._slots:
            content = pydantic_core.to_json(body)  # only now, since thousands of requests may be waiting
            tries = crashes = 0
            while True:
                try:
                    async with self._limiter.slots:
                        before_sending()
                        return await self._send(content, stage)
                except _Temporary as failure:
                    tries, crashes = tries + 1, crashes + (failure.status in (200, 500))
                    if crashes >= _TRIES_OF_A_CRASHING_PROMPT and not known_good:
                        raise Declined(failure.cause) from None
                    await self._back_off(failure, tries)

    async def _back_off(self, failure: _Temporary, tries: int) -> None:
        now = time.monotonic()
        wait = random.uniform(0.5, 1) * min(0.05 * 2 ** min(tries, 10), self.role.patience_seconds / 12)
        if now - (self._failing_since or now) > self.role.patience_seconds:
            raise self.give_up(f"kept failing for {self.role.patience_seconds:g} s: {failure.cause}")
        if failure.retry_after > 2 * self.role.patience_seconds:
            raise self.give_up(f"asks for a pause of {failure.retry_after:g} s: {failure.cause}")
        if failure.retry_after or (failure.status == 429 and tries > 2):
            self._limiter.pause(failure.retry_after or wait)
        await asyncio.sleep(wait)

    def give_up(self, cause: str) -> ToolglotError:
        error = ToolglotError(f"{self} {cause}")
        self.stop(error)
        return error

    async def _send(self, content: bytes, stage: str) -> JsonObject:
        expected = self._usage(count_tokens(content), TYPICAL_OUTPUT_TOKENS)
        if not self._ended:
            await self._limiter.pace(expected.tokens, lambda: bool(self._ended))
        if self._ended:
            raise self._ended.with_traceback(None)
        self._ledger.reserve(stage, self.name, expected)
        used, sent = Usage(requests=1), time.monotonic()
        try:
            completion = await self._post(content)
            used = self._usage(completion["input_tokens"], completion["output_tokens"])
        except _Temporary:
            # A server that never answers has been failing since it was asked.
            self._failing_since = self._failing_since or max(sent, self._answered_at)
            raise
        finally:
            self._ledger.add(stage, self.name, used.plus(expected, times=-1))
        self._limiter.charge(used.tokens - expected.tokens)
        self._limiter.observe(throttled=False)
        self._failing_since, self._answered_at = None, time.monotonic()
        return completion

    def _usage(self, input_tokens: int, output_tokens: int) -> Usage:
        return Usage(1, input_tokens, output_tokens, self.role.cost(input_tokens, output_tokens))

    async def _post(self, content: bytes) -> JsonObject:
        self._client = self._client or open_client(self.role, self._secrets.add(key_of(self.name, self.role)))
        try:
            # The typed `create` spends a third more time on each request. A relative address, and the
            # making of an idempotency key that is never sent, would add a tenth.
            response = await self._client.post(
                self._address, cast_to=httpx2.Response, content=content, options={"idempotency_key": ""}
            )
        except openai.APIStatusError as error:
            raise self._classify(error.response) from None
        except openai.APIConnectionError as error:
            cause = str(error.__cause__ or "") or error.message
            raise _Temporary(self._secrets.hide(cause)) from None
        text = self._secrets.hide(response.content.decode(errors="replace"))
        try:
            return _completion(from_json(text), content)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise _Temporary(f"its answer is no chat completion: {text[:120]!r}", 200) from None

    def _classify(self, response: httpx2.Response) -> Exception:
        status = response.status_code
        text = self._secrets.hide(response.text)
        cause = f"HTTP {status}: {_message_in(text)}"
        if status == 402 or (
            status in (400, 429) and _NO_QUOTA.search(text) and "retry-after" not in response.headers
        ):
            return self.give_up(f"has no quota left: {cause}")
        if status == 429:
            self._limiter.observe(throttled=True)
        if status in (408, 409, 429) or status >= 500:
            return _Temporary(cause, status, retry_after(response.headers))
        if status == 401:
            return self.give_up(f"refused the key; check api_key_env: {cause}")
        if status in (404, 405) or status < 400:
            return self.give_up(f"was not found; check model and base_url: {cause}")
        return Declined(cause)


def _completion(answer: JsonObject, request: bytes) -> JsonObject:
    choice, usage = answer["choices"][0], answer.get("usage") or {}
    if choice.get("finish_reason") in ("abort", "error", "insufficient_system_resource"):
        raise ValueError("the server gave up halfway")
    message = dict(choice.get("message") or {})
    return {
        "message": message,
        "finish_reason": choice.get("finish_reason"),
        "input_tokens": int(usage.get("prompt_tokens") or count_tokens(request)),
        "output_tokens": int(usage.get("completion_tokens") or count_tokens(to_json(message))),
    }


def _message_in(error_body: str) -> str:
    with suppress(ValueError, LookupError, TypeError):
        error_body = str(from_json(error_body)["error"]["message"])
    return " ".join(error_body.split())[:300]
