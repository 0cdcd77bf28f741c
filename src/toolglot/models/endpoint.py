"""Getting one completion out of a role's server: the only layer that retries."""

import asyncio
import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

import httpx2
import openai
import pydantic_core

from toolglot.canonical import JsonObject, from_json
from toolglot.errors import Stopped, ToolglotError
from toolglot.lenient_json import decoded, mapping, mappings
from toolglot.models.cuts import PromptCuts
from toolglot.models.limiter import Limiter
from toolglot.models.openai_client import base_url_of, key_of, open_client
from toolglot.models.wire import PATHS, as_sent, completion_in, count_tokens
from toolglot.network import retry_after
from toolglot.recipes.roles import Role
from toolglot.secrets import Secrets
from toolglot.storage.ledger import Ledger, Usage

TYPICAL_OUTPUT_TOKENS = 100
_TRIES_OF_A_CRASHING_PROMPT, _TRIES_IN_A_TIMEOUT = 10, 5
_MOST_PAUSES, _LONGEST_PAUSE = 10, 300  # that a server may ask for, while it answers nobody
_AZURE = (".azure.com", ".azure.us", ".azure.cn")
_NO_QUOTA = re.compile(r"insufficient_quota|credit balance", re.IGNORECASE)


class Declined(Exception):
    """The server will not answer this request. The fault may be the prompt's or the role's settings'."""


@dataclass
class _Temporary(Exception):
    cause: str
    status: int | None = None
    retry_after: float = 0
    is_timeout: bool = False


class Endpoint:
    def __init__(self, name: str, role: Role, limiter: Limiter, ledger: Ledger, secrets: Secrets) -> None:
        self.name, self.role = name, role
        self._limiter, self._ledger, self._secrets = limiter, ledger, secrets
        self._client: openai.AsyncOpenAI | None = None
        self._address = f"{base_url_of(role)}{PATHS[role.api]}"
        self._slots = asyncio.Semaphore(role.concurrency)
        self._failing_since: float | None = None
        self._answered_at = 0.0
        self._ended: Exception | None = None
        self.cuts = PromptCuts()
        # Azure counts the longest possible reply against its limit.
        is_azure = (urlsplit(base_url_of(role)).hostname or "").endswith(_AZURE)
        self._paced_output = (
            role.extra_body.get("max_completion_tokens", role.max_tokens)
            if is_azure
            else TYPICAL_OUTPUT_TOKENS
        )

    def __str__(self) -> str:
        return f"the {self.name} ({self.role.model_id} at {self.role.base_url or 'this machine'})"

    def stop(self, cause: Exception | None = None) -> None:
        """Send nothing more. Requests in flight still finish, so that they are not paid for twice."""
        self._ended = self._ended or cause or Stopped()

    def check(self) -> None:
        """Raises once it has been stopped."""
        if self._ended:
            raise self._ended.with_traceback(None)

    async def aclose(self) -> None:
        if self._client:
            await self._client.close()

    async def complete(
        self, body: JsonObject, stage: str, before_sending: Callable[[], None], *, known_good: bool = False
    ) -> JsonObject:
        """The completion's `message`, `finish_reason` and token counts.

        Some servers fail or hang whenever they get a certain prompt. Such a request is declined after a few
        tries, unless it is `known_good`: then the server is given up.
        """
        async with self._slots:
            content = pydantic_core.to_json(
                as_sent(self.role, body)
            )  # only now, since thousands may be waiting
            tries = crashes = pauses = 0
            while True:
                answered_at = self._limiter.answered_at
                try:
                    async with self._limiter.slots:
                        before_sending()
                        return await self._send(content, stage)
                except _Temporary as failure:
                    tries += 1
                    if failure.retry_after:  # a wait that was asked for is no failure
                        pauses = pauses + 1 if self._limiter.answered_at == answered_at else 0
                        self._pause(failure, pauses)
                        continue
                    crashes += (failure.status != 429) * (_TRIES_IN_A_TIMEOUT if failure.is_timeout else 1)
                    is_too_long = self._has_failed_too_long(failure)
                    if crashes and not known_good and (is_too_long or crashes >= _TRIES_OF_A_CRASHING_PROMPT):
                        raise Declined(failure.cause) from None
                    if is_too_long:
                        raise self.give_up(
                            f"kept failing for {self.role.patience_seconds:g} s: {failure.cause}"
                        ) from None
                    await self._back_off(failure, tries)

    def _pause(self, failure: _Temporary, pauses: int) -> None:
        if failure.retry_after > max(_LONGEST_PAUSE, 2 * self.role.patience_seconds):
            raise self.give_up(f"asks for a pause of {failure.retry_after:g} s: {failure.cause}")
        if pauses > _MOST_PAUSES and pauses * failure.retry_after > self.role.patience_seconds:
            raise self.give_up(f"kept failing through {pauses} pauses that it asked for: {failure.cause}")
        self._failing_since = None
        self._limiter.pause(failure.retry_after)

    def _has_failed_too_long(self, failure: _Temporary) -> bool:
        # A rate limit is the address's, so there it counts that another role gets through.
        since = max(
            self._failing_since or time.monotonic(), self._limiter.answered_at * (failure.status == 429)
        )
        return time.monotonic() - since > self.role.patience_seconds

    async def _back_off(self, failure: _Temporary, tries: int) -> None:
        wait = random.uniform(0.5, 1) * min(0.05 * 2 ** min(tries, 10), self.role.patience_seconds / 12)
        if failure.status == 429 and tries > 2:
            self._limiter.pause(wait)
        await asyncio.sleep(wait)

    def give_up(self, cause: str) -> ToolglotError:
        error = ToolglotError(f"{self} {cause}")
        self.stop(error)
        return error

    async def _send(self, content: bytes, stage: str) -> JsonObject:
        expected = self.expected_usage(content)
        paced = expected.input_tokens + self._paced_output
        if not self._ended:
            await self._limiter.pace(paced, lambda: bool(self._ended))
        self.check()
        self._ledger.reserve(stage, self.name, expected)
        used, sent = Usage(requests=1), time.monotonic()
        try:
            completion = await self._post(content)
            used = self.usage_of(completion)
        except _Temporary:
            # A server that never answers has been failing since it was asked.
            self._failing_since = self._failing_since or max(sent, self._answered_at)
            raise
        finally:
            self._ledger.add(stage, self.name, used.plus(expected, times=-1))
        self._limiter.charge(used.tokens - paced)
        self._limiter.observe(throttled=False)
        self._failing_since, self._answered_at = None, time.monotonic()
        self._limiter.answered_at = self._answered_at
        self.cuts.add(completion)
        return completion

    def expected_usage(self, content: bytes, *, in_batch: bool = False) -> Usage:
        return self.usage_of(
            {"input_tokens": count_tokens(content), "output_tokens": TYPICAL_OUTPUT_TOKENS}, in_batch=in_batch
        )

    def usage_of(self, completion: JsonObject, *, in_batch: bool = False) -> Usage:
        tokens = completion["input_tokens"], completion["output_tokens"]
        return Usage(
            1, *tokens, self.role.cost(*tokens, completion.get("cached_tokens", 0), in_batch=in_batch)
        )

    async def _post(self, content: bytes) -> JsonObject:
        self._client = self._client or open_client(self.role, self._secrets.add(key_of(self.name, self.role)))
        try:
            # The typed `create` spends a third more time on each request. A relative address, and the
            # making of an idempotency key that is never sent, would add a tenth.
            response = await self._client.post(
                self._address, cast_to=httpx2.Response, content=content, options={"idempotency_key": ""}
            )
        except openai.APIStatusError as error:
            response = error.response
            raise self._classify(
                response.status_code, self._secrets.hide(response.text), retry_after(response.headers)
            ) from None
        except openai.APIConnectionError as error:
            cause = self._secrets.hide(str(error.__cause__ or "") or error.message)
            raise _Temporary(cause, is_timeout=isinstance(error, openai.APITimeoutError)) from None
        text = self._secrets.hide(response.content.decode(errors="replace"))
        try:
            return completion_in(self.role, from_json(text), content)
        except (ValueError, LookupError, TypeError, AttributeError):
            if status := _status_in(text):  # a gateway may send its errors under 200
                raise self._classify(status, text, retry_after(response.headers)) from None
            raise _Temporary(f"its answer is no completion: {text[:120]!r}", 200) from None

    def _classify(self, status: int, text: str, pause: float) -> Exception:
        cause = f"HTTP {status}: {message_in(text)}"
        if status == 402 or (status in (400, 429) and _NO_QUOTA.search(text) and not pause):
            return self.give_up(f"has no quota left: {cause}")
        if status == 429:
            self._limiter.observe(throttled=True)
        if status in (408, 409, 429) or status >= 500:
            return _Temporary(cause, status, pause)
        if status == 401:
            return self.give_up(f"refused the key; check api_key_env: {cause}")
        if status in (404, 405) or status < 400:
            return self.give_up(f"was not found; check model and base_url: {cause}")
        return Declined(cause)


def _error_in(body: str) -> JsonObject:
    """Google puts it in a list, and OpenRouter sometimes in the choice."""
    found = next(iter(mappings(decoded(body))), {})
    return mapping(found.get("error") or next(iter(mappings(found.get("choices"))), {}).get("error"))


def _status_in(body: str) -> int | None:
    error = _error_in(body)
    code = str(error.get("code") or error.get("status") or error.get("type"))
    return int(code) if re.fullmatch(r"[45]\d\d", code) else 429 if "rate_limit" in code else None


def message_in(error_body: str) -> str:
    return " ".join(str(_error_in(error_body).get("message") or error_body).split())[:300]
