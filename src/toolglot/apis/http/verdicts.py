"""Telling a working response from a broken one, also where both come as a 200."""

import re
from dataclasses import dataclass
from functools import lru_cache

from toolglot.apis.http.envelopes import (
    declared_success,
    has_all_documented,
    is_failed_header,
    is_notice,
    lacks_documented,
)
from toolglot.apis.http.responses import TEMPORARY_STATUSES, Body, HttpResponse
from toolglot.canonical import Json, JsonObject, to_json
from toolglot.recipes.apis import VerdictField
from toolglot.tools import Tool, Verdict


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


def _whole(*phrases: str) -> str:
    return f"(?<![a-z])({'|'.join(phrases)})(?![a-z])"


# These two are searched in `_words`. A word that may also name a field, such as a quota, counts only in a phrase.
_KEY = _any_of(
    _whole(
        r"(api|access|app|auth|licen[cs]e|subscription|service|user)[ -]?(key|token)s?",
        r"(invalid|expired) (key|token)|(key|token)( is| has)? (invalid|expired)",
        "unauthori[sz]ed|unauthenticated|not authenticated",
        r"(authentication|authori[sz]ation|credentials)(?![ -](?!(is|are|was|were|has|have|not|to|for|header"
        r"|error|exception|fail\w+|required|needed|missing|invalid|denied|expired|token|provided)\b)[a-z])",
        r"(log|sign)[ -]?in required|must (be logged|log) in",
        "clave de api|clé d.api|chave d[ae] api|api-schlüssel",
    ),
    "密钥|金鑰|未授权|未登录|APIキー|인증키|ключ api|api[- ]ключ",
)
_LIMIT = _whole(r"rate[ -]?limits?|quotas?|(daily|monthly|usage|requests?) limit|number of (\w+ )?requests")
_SPENT = _whole(
    "exceeded|exceeds error|exhausted|reached|spent|used up|hit|out of(?! range)|over|insufficient|no more",
    r"per (second|minute|hour|day|month)|try again|retry",
)
_QUOTA = _any_of(
    f"{_LIMIT}.{{0,80}}{_SPENT}|{_SPENT}.{{0,80}}{_LIMIT}",
    _whole("too many requests|rate[ -]?limited|throttl(ed|ing)|over query limit"),
    f'(^|: "){_LIMIT}( error)?("|$)|请求过于频繁|次数超限',
)
_CHALLENGE = _any_of(
    "just a moment|captcha|checking (the|your) browser|attention required|access denied",
    "(are you|verify you are) (a )?(human|robot)|enable javascript and cookies|ddos",
)
_PARKED = _any_of(
    "domain.{0,40}(for sale|parked|expired)|buy this domain|parked (free|domain)|domain parking",
    "welcome to nginx|default (web )?page|account.{0,20}suspended|no such app|site not found|coming soon",
)
_LOGIN = _any_of("""type=["']?password""")
_FAILED = _any_of("err(or)?|fail(ed|ure)?|false|ko|nok|(invalid|bad|not|over|request|zero)[ _].+")
_BAD_TEXT = _any_of(r"(fatal )?(error|exception)\s*[:!-]|(not found|bad request|forbidden|invalid .*)$")

# Field names, in lower case and without separators.
_ERROR_FIELD = _any_of(
    "(has|is)?(err|errors?)(msg|message|description|text|info)?|exception|fault",
    "fehler(meldung)?|erreurs?|erros?|errores?|fout(melding)?|błąd|chyba|hata|galat|lỗi",
    "ошибка|помилка|خطأ|错误|錯誤|エラー|오류",
)
_MESSAGE_FIELD = _any_of("(status|result)?(message|msg)s?|details?|reason|info|information|note|#text")
_CODE_FIELD = _any_of("(http|status|result|response|ret|err|error)?(code|status)|cod|ret|errno")
_STATE_FIELD = _any_of("success|ok|status|stat|result|response")
_WRAPPING_FIELD = _any_of(
    "(total|num|number)?(total|count|results?|items|pages?|found|hits)(count|size|number)?|perpage|limit|offset",
    "next|prev(ious)?|cursor|hasmore|pag(ing|ination)|meta(data)?|links|(api)?version|type|took",
    "time(stamp)?|(request|trace|correlation)id|path|instance|doc(s|umentation)(url)?|copyright",
)
_ENVELOPE = (_ERROR_FIELD, _MESSAGE_FIELD, _CODE_FIELD, _STATE_FIELD, _WRAPPING_FIELD)


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    cause: str = ""
    temporary: bool = False
    is_doubtful: bool = False  # alive, though it has the form of a message


EMPTY = Finding(Verdict.CALL_FAILED, "an empty result")


def classify_challenge(response: HttpResponse, body: Body) -> Finding | None:
    text = body.value[:20_000] if body.kind == "page" else ""
    if response.headers.get("cf-mitigated") == "challenge" or (
        response.status in (202, 403, 503) and _CHALLENGE.search(text)
    ):
        return Finding(Verdict.BLOCKED, "a challenge for browsers")
    return None


def classify(
    status: int, body: Body, tool: Tool, arguments: JsonObject, field: VerdictField | None
) -> Finding:
    """The status decides first, then the source's own rule, then the spec's schema, and words last."""
    if not 200 <= status < 300:
        return _classify_status(status, message_in(body), has_arguments=bool(arguments))
    if body.kind == "page":
        return _classify_page(body.value[:20_000])
    if body.kind == "binary":
        return Finding(Verdict.CALL_FAILED, "binary data, which cannot make a row")
    if body.kind == "broken":
        return Finding(Verdict.CALL_FAILED, "a body that cannot be read", temporary=True)
    value, given = body.value, list(arguments.values())
    schema = (tool.operation and tool.operation.response_schema) or {}
    has_worked, is_doubtful = declared_success(value, field), False
    if has_worked is None and _is_documented_data(value, schema):
        has_worked = True
    if has_worked is None:
        # A write may well answer with a mere message, whatever its spec says.
        is_read = tool.effect == "read"
        is_message = is_read and is_notice(value, tool)
        may_be_failure = is_read or re.search("(?i)error|fail|invalid", message_in(body))
        has_worked = not (
            (is_message and lacks_documented(value, schema))
            or (may_be_failure and is_failed_header(value, given))
            or is_error(value, given)
        )
        is_doubtful = is_message and not has_all_documented(value, schema)
    if not has_worked:
        return _classify_message(message_in(body), "an error")
    return EMPTY if is_empty(value) else Finding(Verdict.ALIVE, is_doubtful=is_doubtful)


def _is_documented_data(value: Json, schema: JsonObject) -> bool:
    """A schema may describe the envelope of errors too, so the body must hold more than that."""
    if not (isinstance(value, dict) and has_all_documented(value, schema)):
        return False
    fields = _fields(value)
    has_data = any(not isinstance(item, dict) for item in _payload(fields))
    return has_data and not any(_ERROR_FIELD.fullmatch(name) or name in ("success", "ok") for name in fields)


def message_in(body: Body) -> str:
    """What a failed response says for itself."""
    if body.kind == "page":
        title = re.search(r"<title>([^<]*)", body.value[:20_000], re.IGNORECASE)
        return title[1] if title else ""
    if body.value is None:
        return ""
    text = body.value if isinstance(body.value, str) else to_json(body.value)
    return text[:2000]


def _classify_status(status: int, message: str, *, has_arguments: bool) -> Finding:
    if status == 429:
        return Finding(Verdict.BLOCKED, temporary=True)
    if status in TEMPORARY_STATUSES:
        return Finding(Verdict.CALL_FAILED if status == 500 else Verdict.DEAD, temporary=True)
    if status in (401, 402):
        return Finding(Verdict.NEEDS_KEY)
    if status in (407, 451):
        return Finding(Verdict.BLOCKED)
    if status in (410, 501) or (status == 404 and not has_arguments):
        return Finding(Verdict.DEAD)
    if status in (400, 403, 422):
        return _classify_message(message, otherwise=Verdict.BLOCKED if status == 403 else Verdict.CALL_FAILED)
    return Finding(Verdict.CALL_FAILED)


def _classify_message(message: str, cause: str = "", otherwise: Verdict = Verdict.CALL_FAILED) -> Finding:
    if _QUOTA.search(_words(message)):
        return Finding(Verdict.BLOCKED, "a spent quota", temporary=True)
    if _KEY.search(_words(message)) or re.search(r'(?i)(code|status|cod)": "?401\b', message):
        return Finding(Verdict.NEEDS_KEY, "a demand for a key")
    return Finding(otherwise, cause)


def _words(message: str) -> str:
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", message)


def _classify_page(text: str) -> Finding:
    if _PARKED.search(text):
        return Finding(Verdict.DEAD, "a parked page")
    if _LOGIN.search(text):
        return Finding(Verdict.NEEDS_KEY, "a login page")
    if _CHALLENGE.search(text):
        return Finding(Verdict.BLOCKED, "a challenge for browsers")
    return Finding(Verdict.CALL_FAILED, "a web page in place of data", temporary=True)


def is_error(value: Json, arguments: list[Json]) -> bool:
    """A response that holds data of its own is healthy, whatever its words: a log entry, a failed payment."""
    if isinstance(value, str):
        demands = re.search(r"(?i)requir|missing|invalid|need|unauth", value)
        return len(value) < 300 and bool(_BAD_TEXT.match(value) or (demands and _KEY.search(_words(value))))
    if isinstance(value, list):
        return len(value) == 1 and isinstance(value[0], dict) and is_error(value[0], arguments)
    if not isinstance(value, dict):
        return False
    fields = _fields(value)
    errors = [item for name, item in fields.items() if _ERROR_FIELD.fullmatch(name) and _complains(item)]
    if fields.get("error") is True or (errors and False in (fields.get("success"), fields.get("ok"))):
        return True
    if any(item not in arguments for item in _payload(fields)):
        if errors and all(is_empty(item) for item in _payload(fields)):
            return True
        inner = next(iter(value.values()))
        return len(value) == 1 and isinstance(inner, dict) and is_error(inner, arguments)
    return bool(errors) or any(_signals_failure(name, item, fields) for name, item in fields.items())


def _complains(item: Json) -> bool:
    if isinstance(item, str):
        return item.lower() not in ("", "0", "ok", "success", "false", "none", "null", "no error")
    if isinstance(item, dict):
        return any(map(_complains, item.values()))
    return item is True or (isinstance(item, list) and bool(item))


def _signals_failure(name: str, item: Json, fields: JsonObject) -> bool:
    if item is False:
        return name in ("success", "ok") or (name == "status" and len(fields) > 1)
    if isinstance(item, str) and _STATE_FIELD.fullmatch(name) and _FAILED.fullmatch(item):
        return name in ("status", "stat", "success") or item.lower() in ("error", "fail", "failed")
    if _CODE_FIELD.fullmatch(name) and re.fullmatch(r"-?[0-9]{1,9}", str(item)):
        return int(item) != 0 if name.startswith("err") else 400 <= int(item) < 600 or int(item) < 0
    if isinstance(item, str) and _MESSAGE_FIELD.fullmatch(name):
        return is_error(item, []) or (len(item) < 300 and bool(_QUOTA.search(_words(item))))
    return False


def says_only_a_message(value: Json) -> bool:
    """Whether it is text, or an envelope with nothing in it."""
    if not isinstance(value, dict):
        return isinstance(value, str)
    fields = _fields(value)
    return any(map(_MESSAGE_FIELD.fullmatch, fields)) and not _payload(fields)


def is_empty(value: Json) -> bool:
    if not isinstance(value, dict):
        return value in (None, "", [], [{}])
    fields = _fields(value)
    has_hole = not fields or any(
        is_empty(item) and (name in ("result", "results", "items", "hits") or not _is_envelope(name))
        for name, item in fields.items()
    )
    return has_hole and all(is_empty(item) for item in _payload(fields))


def _fields(value: JsonObject) -> JsonObject:
    return {re.sub(r"[\s_-]", "", name).lower(): item for name, item in value.items()}


@lru_cache(maxsize=4096)
def _is_envelope(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in _ENVELOPE)


def _payload(fields: JsonObject) -> list[Json]:
    """The values that are there, apart from the envelope around them."""
    return [
        item
        for name, item in fields.items()
        if item not in (None, "", [], {})
        and (
            not _is_envelope(name)
            or (isinstance(item, dict | list) and name in ("result", "results", "items", "hits", "response"))
        )
    ]
