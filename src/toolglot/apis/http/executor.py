"""Calling a tool, and turning what comes back into something that is safe to keep."""

import re
from dataclasses import replace
from functools import partial

from toolglot.apis.http.credentials import is_own_host
from toolglot.apis.http.refusals import Refusals
from toolglot.apis.http.requests import build_request
from toolglot.apis.http.responses import Body, HttpResponse, Obstacle, Unreachable, read_body
from toolglot.apis.http.verdicts import EMPTY, Finding, classify, classify_challenge, message_in
from toolglot.apis.http.web import Web
from toolglot.apis.masks import apply_mask, hide_keys, with_address
from toolglot.apis.outcomes import CallOutcome
from toolglot.canonical import Json, JsonObject, digest, to_json
from toolglot.operations import Operation
from toolglot.recipes.apis import Mask, Source
from toolglot.records import Rejected
from toolglot.secrets import Secrets
from toolglot.tools import SANDBOX_ORIGIN, Tool, Verdict

_LONGEST_QUOTE, _LONGEST_ERROR, _LONGEST_KEPT_FAILURE = 400, 1000, 20_000
_PORT = re.compile(r"(?<=[a-z0-9\]]):\d{2,5}\b", re.IGNORECASE)
# What differs between two responses to the same request: times, Unix times and request ids.
_PASSING = re.compile(
    r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[\d.:+Z-]*|\b1\d{9}(\d{3}|\.\d+)?\b|\b(?=[a-f-]*\d)[0-9a-f-]{16,}\b"
)
_UNSENT = {Obstacle.FORBIDDEN, Obstacle.NO_SUCH_HOST, Obstacle.NO_CONNECTION, Obstacle.BUSY}
_VERDICT_OF = {
    Obstacle.FORBIDDEN: Verdict.BLOCKED,
    Obstacle.BUSY: Verdict.BLOCKED,
    Obstacle.BAD_REPLY: Verdict.CALL_FAILED,
}


class HttpExecutor:
    def __init__(self, web: Web, sources: list[Source], secrets: Secrets, mask_key: str) -> None:
        self._web, self._secrets, self._mask_key = web, secrets, mask_key
        self._sources = {source.name: source for source in sources}
        self._refusals = Refusals()
        self._settings: dict[object, str] = {}

    def why_not_called(self, tool: Tool) -> str | None:
        has_server = tool.operation and tool.operation.base_url
        return None if has_server else "the spec names no server; set base_url for its source"

    def control(self, tool: Tool, entry: str) -> Tool:
        method, path = entry.split()
        base_url, key_place = (
            (tool.operation.base_url, tool.operation.key_place) if tool.operation else (None, None)
        )
        # As a read, it is tried again after a failure that may pass.
        operation = Operation(
            method=method, base_url=base_url, path=path, key_place=key_place, only_reads=True
        )
        return Tool(
            name=entry, description="", parameters={}, app=tool.app, source=tool.source, operation=operation
        )

    async def reset(self, tool: Tool, entry: str) -> CallOutcome:
        return await self.call(self.control(tool, entry), {})

    def key_of(self, tool: Tool, arguments: JsonObject) -> Json:
        request = build_request(tool, arguments)
        headers = {name: value for name, value in request.headers.items() if name != "host"}
        return request.method, request.url.raw_path.decode(), headers, request.read().decode()

    async def call(self, tool: Tool, arguments: JsonObject) -> CallOutcome:
        outcome = await self._call(tool, arguments)
        if outcome.status and not outcome.temporary and self.signs(tool):
            self._refusals.note(tool, arguments, outcome)
        return outcome

    async def check_credentials(self) -> None:
        await self._refusals.check(partial(self._call, anonymous=True))

    def signs(self, tool: Tool) -> bool:
        return self._web.signs(tool)

    def setting_of(self, tool: Tool) -> str:
        # A port is left out: test servers change theirs.
        if (place := (tool.source, tool.operation and tool.operation.base_url)) not in self._settings:
            source, base = self._source_of(tool), tool.server
            mask = None if source.mask == Mask() else [source.mask.model_dump(), self._mask_key]
            public = [source.public_url] if source.public_url else []
            self._settings[place] = digest(
                source.name, base.scheme, base.host, base.path, source.headers, mask, *public
            )
        return self._settings[place]

    def may_share(self, producer: Tool, consumer: Tool) -> bool:
        source, base = self._source_of(producer), producer.server
        if producer.source == consumer.source and base.host == consumer.server.host:
            return True
        if source.auth or source.headers or source.mask != Mask():
            return False
        is_open = base == SANDBOX_ORIGIN or not self._web.is_private(base)
        return is_open or self._web.is_private(consumer.server)

    def _source_of(self, tool: Tool) -> Source:
        return self._sources.get(tool.source) or Source(location="unknown", name=tool.source)

    async def _call(self, tool: Tool, arguments: JsonObject, *, anonymous: bool = False) -> CallOutcome:
        try:
            response = await self._web.call(tool, build_request(tool, arguments), anonymous=anonymous)
            return self._read(tool, arguments, response)
        except Rejected as invalid:
            return CallOutcome(Verdict.CALL_FAILED, invalid.detail, had_no_effect=True)
        except Unreachable as error:
            verdict = _VERDICT_OF.get(error.obstacle, Verdict.DEAD)
            evidence, was_unsent = self._secrets.hide(str(error)), error.obstacle in _UNSENT
            return CallOutcome(verdict, evidence, temporary=error.temporary, had_no_effect=was_unsent)

    def _read(self, tool: Tool, arguments: JsonObject, response: HttpResponse) -> CallOutcome:
        source, body, status = self._source_of(tool), read_body(response), response.status
        # The verdict is drawn from the real body, and all that is kept from the masked one.
        finding = classify_challenge(response, body) or classify(
            status, body, tool, arguments, source.verdict
        )
        value = with_address(hide_keys(body.value, self._secrets), tool.server, source.public_url)
        value, faked = apply_mask(value, source.mask, self._mask_key)
        body = replace(body, value=value)
        outcome = self._outcome(tool, finding, status, body, response.paging)
        if outcome.is_answer:
            is_safe = body.kind == "data" or not source.mask.fields
        else:
            is_safe = _may_quote(source, status, body) and len(to_json(value)) <= _LONGEST_KEPT_FAILURE
        kept = {"status": status, "kind": body.kind, "value": value, "paging": response.paging}
        evidence = outcome.evidence
        if finding.verdict is Verdict.NEEDS_KEY and source.auth and not self.signs(tool):
            is_own = is_own_host(source, response.url, tool)
            evidence += f"; set {'auth.header or auth.query' if is_own else 'base_url'} to have the key sent"
        return replace(
            outcome,
            evidence=evidence,
            seconds=response.seconds,
            faked=faked if outcome.is_alive else frozenset(),
            response=kept if is_safe else None,
        )

    def judge(self, tool: Tool, arguments: JsonObject, response: JsonObject) -> CallOutcome:
        status, body = response["status"], Body(response["kind"], response["value"])
        finding = classify(status, body, tool, arguments, self._source_of(tool).verdict)
        return self._outcome(tool, finding, status, body, response["paging"])

    def _outcome(
        self, tool: Tool, finding: Finding, status: int, body: Body, paging: JsonObject
    ) -> CallOutcome:
        """`body` is masked."""
        source = self._source_of(tool)
        # Where something was to be done and not told, it is enough that no error came.
        is_order = tool.effect == "write" or tool.name == source.for_operation(tool.operation).reset
        if is_order and 200 <= status < 300 and (finding == EMPTY or body.kind == "text"):
            finding = Finding(Verdict.ALIVE) if finding == EMPTY else finding
            if body.kind != "data" and (source.mask.fields or not body.value):
                body = Body("data", {"status": status})
        if source.mask.fields and finding.verdict is Verdict.ALIVE and body.kind == "text":
            finding = Finding(Verdict.CALL_FAILED, "plain text, in which mask.fields cannot be found")
        evidence = f"HTTP {status}" + (f" with {finding.cause}" if finding.cause else "")
        outcome = CallOutcome(finding.verdict, evidence, status)
        if outcome.is_alive:
            paging = paging if isinstance(body.value, dict | list) else {}
            return replace(outcome, result=body.value, paging=paging, is_doubtful=finding.is_doubtful)
        if finding == EMPTY and body.kind == "data":
            outcome = replace(outcome, result=body.value, is_empty=True)
        may_quote = _may_quote(source, status, body)
        if may_quote and (quote := _quote(body)):
            evidence += f": {quote}"
        if (
            finding.verdict is Verdict.CALL_FAILED
            and not finding.temporary
            and finding.cause in ("", "an error")
        ):
            outcome = replace(outcome, error={"status": status, **(_error_in(body) if may_quote else {})})
        return replace(
            outcome, evidence=evidence, temporary=finding.temporary, had_no_effect=status in (401, 403, 429)
        )


def _may_quote(source: Source, status: int, body: Body) -> bool:
    """Fields cannot be found in prose, so only a complaint about our own arguments is quoted."""
    return not source.mask.fields or (status in (400, 422) and body.kind == "data")


def steady_text(value: Json) -> str:
    """The same for two responses that differ only in their times and request ids."""
    return _PASSING.sub("…", to_json(value))


def _quote(body: Body) -> str:
    text = "".join(character if character.isprintable() else " " for character in message_in(body))
    return " ".join(_PORT.sub("", _PASSING.sub("…", text)).split())[:_LONGEST_QUOTE]


def _error_in(body: Body) -> JsonObject:
    said = body.value if body.kind == "data" and len(to_json(body.value)) <= _LONGEST_ERROR else _quote(body)
    return {"error": said} if said else {}
