"""Calling a tool, and turning what comes back into something that is safe to keep."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

import httpx

from toolglot.calling.bodies import Body, read_body
from toolglot.calling.credentials import is_own_host
from toolglot.calling.masks import apply_mask, hide_keys
from toolglot.calling.refusals import Refusals
from toolglot.calling.replies import Obstacle, Reply, Unreachable
from toolglot.calling.requests import build_request
from toolglot.calling.verdicts import Finding, judge, message_in
from toolglot.calling.web import Web
from toolglot.canonical import Json, JsonObject, digest
from toolglot.recipes.apis import Mask, Source
from toolglot.records import Rejected
from toolglot.secrets import Secrets
from toolglot.tools import SANDBOX_ORIGIN, Tool, Verdict

_LONGEST_QUOTE = 400
_PORT = re.compile(r"(?<=[a-z0-9\]]):\d{2,5}\b", re.IGNORECASE)
# What differs between two replies to the same request: times, Unix times and request ids.
_PASSING = re.compile(
    r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.:+Z-]*|\b1\d{9}(\d{3}|\.\d+)?\b|\b(?=[a-f-]*\d)[0-9a-f-]{16,}\b"
)
_VERDICT_OF = {
    Obstacle.FORBIDDEN: Verdict.BLOCKED,
    Obstacle.BUSY: Verdict.BLOCKED,
    Obstacle.BAD_REPLY: Verdict.CALL_FAILED,
}


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    evidence: str
    status: int | None = None  # None where no reply came
    result: Json = None  # only where alive
    temporary: bool = False
    seconds: float = 0
    faked: frozenset[str] = frozenset()  # the text of each value in the result that a mask has changed

    @property
    def is_alive(self) -> bool:
        return self.verdict is Verdict.ALIVE


def may_call(tool: Tool, sources: list[Source]) -> bool:
    """Whether the tool has an address, and is a GET or is named in its source's `allow`."""
    return why_not_called(tool, next((s for s in sources if s.name == tool.source), None)) is None


def why_not_called(tool: Tool, source: Source | None) -> str | None:
    operation = tool.operation
    if operation is None:
        return "the source says what this tool takes, but not how to call it; give a spec of its API"
    if not operation.base_url:
        return "the spec names no server; set base_url for its source"
    method = operation.method.upper()
    if method == "GET" or (source and any(allows(entry, tool) for entry in source.allow)):
        return None
    return f'only GET is sent unless allowed; add "{method} {operation.path}" to its source\'s allow list'


def allows(entry: str, tool: Tool) -> bool:
    """Whether an entry of `allow` is this tool's name, or its method and path."""
    words, operation = entry.split(), tool.operation
    if operation and words[1:] == [operation.path]:
        return words[0].upper() == operation.method.upper()
    return words == [tool.name]


def base_of(tool: Tool) -> httpx.URL:
    """The address of a tool's API; empty where it has none that is valid."""
    return _parsed(tool.operation.base_url or "" if tool.operation else "")


@lru_cache(maxsize=4096)
def _parsed(url: str) -> httpx.URL:
    try:
        return httpx.URL(url)
    except (httpx.InvalidURL, ValueError):
        return httpx.URL()


class Caller:
    def __init__(self, web: Web, sources: list[Source], secrets: Secrets, mask_key: str) -> None:
        self._web = web
        self._sources = {source.name: source for source in sources}
        self._secrets = secrets
        self._mask_key = mask_key
        self._refusals = Refusals()
        self._settings: dict[object, str] = {}

    def may_call(self, tool: Tool) -> bool:
        return self.why_not_called(tool) is None

    def why_not_called(self, tool: Tool) -> str | None:
        return why_not_called(tool, self._sources.get(tool.source))

    async def call(self, tool: Tool, arguments: JsonObject) -> Outcome:
        """A failure is an Outcome too. Only trouble with a credential raises."""
        if reason := self.why_not_called(tool):
            return Outcome(Verdict.NOT_PROBED, reason)
        outcome = await self._call(tool, arguments)
        if outcome.status and not outcome.temporary and self.signs(tool):
            self._refusals.note(tool, arguments, outcome.status, outcome.verdict, outcome.evidence)
        return outcome

    async def check_credentials(self) -> None:
        """Raises if the calls so far, taken together, show that a source's credential is refused."""

        async def needs_key(tool: Tool, arguments: JsonObject) -> bool:
            outcome = await self._call(tool, arguments, anonymous=True)
            return outcome.verdict is Verdict.NEEDS_KEY or outcome.status == 403

        await self._refusals.check(needs_key)

    def signs(self, tool: Tool) -> bool:
        """Whether this tool's calls carry a credential."""
        return self._web.signs(tool, base_of(tool))

    def setting_of(self, tool: Tool) -> str:
        """Names all but the request that shapes a result. A port is left out: test servers change theirs."""
        if (place := (tool.source, tool.operation and tool.operation.base_url)) not in self._settings:
            source, base = self._source_of(tool), base_of(tool)
            mask = None if source.mask == Mask() else [source.mask.model_dump(), self._mask_key]
            self._settings[place] = digest(
                source.name, base.scheme, base.host, base.path, source.headers, mask
            )
        return self._settings[place]

    def may_share(self, producer: Tool, consumer: Tool) -> bool:
        """Whether one tool's results may be sent to another. What may be confidential stays in its source."""
        source, base = self._source_of(producer), base_of(producer)
        if producer.source == consumer.source and base.host == base_of(consumer).host:
            return True
        if source.auth or source.headers or source.mask != Mask():
            return False
        is_open = base == SANDBOX_ORIGIN or not self._web.is_private(base)
        return is_open or self._web.is_private(base_of(consumer))

    def _source_of(self, tool: Tool) -> Source:
        return self._sources.get(tool.source) or Source(location="unknown", name=tool.source)

    async def _call(self, tool: Tool, arguments: JsonObject, *, anonymous: bool = False) -> Outcome:
        try:
            reply = await self._web.call(tool, build_request(tool, arguments), anonymous=anonymous)
            return self._read(tool, arguments, reply)
        except Rejected as invalid:
            return Outcome(Verdict.CALL_FAILED, invalid.detail)
        except Unreachable as error:
            verdict = _VERDICT_OF.get(error.obstacle, Verdict.DEAD)
            return Outcome(verdict, self._secrets.hide(str(error)), temporary=error.temporary)

    def _read(self, tool: Tool, arguments: JsonObject, reply: Reply) -> Outcome:
        source, body = self._source_of(tool), read_body(reply)
        # The verdict is drawn from the real body, and all that is kept from the masked one.
        finding = judge(reply, body, arguments)
        value, faked = apply_mask(hide_keys(body.value, self._secrets), source.mask, self._mask_key)
        if source.mask.fields and finding.verdict is Verdict.ALIVE and body.kind == "text":
            finding = Finding(Verdict.CALL_FAILED, "plain text, in which mask.fields cannot be found")
        evidence = f"HTTP {reply.status}" + (f" with {finding.cause}" if finding.cause else "")
        if finding.verdict is Verdict.ALIVE:
            return Outcome(finding.verdict, evidence, reply.status, value, False, reply.seconds, faked)
        # Fields cannot be found in prose, so only a complaint about our own arguments is quoted.
        may_quote = not source.mask.fields or (reply.status in (400, 422) and body.kind == "data")
        if may_quote and (quote := _quote(replace(body, value=value))):
            evidence += f": {quote}"
        if finding.verdict is Verdict.NEEDS_KEY and source.auth and not self.signs(tool):
            is_own = is_own_host(source, reply.url, tool)
            evidence += f"; set {'auth.header or auth.query' if is_own else 'base_url'} to have the key sent"
        return Outcome(finding.verdict, evidence, reply.status, None, finding.temporary, reply.seconds)


def _quote(body: Body) -> str:
    text = "".join(character if character.isprintable() else " " for character in message_in(body))
    return " ".join(_PORT.sub("", _PASSING.sub("…", text)).split())[:_LONGEST_QUOTE]
