import json
from pathlib import Path

import pytest
from apis.loopback import call, outcome_of, serving, source_at, tool_at

from toolglot.recipes.apis import Http

CASES = Path(__file__).parents[1] / "cases" / "responses"


@pytest.mark.parametrize("case", json.loads((CASES / "index.json").read_text()), ids=lambda c: c["body_file"])
def test_cases(case):
    outcome = outcome_of((case["status"], (CASES / case["body_file"]).read_bytes(), case["headers"]))
    assert outcome.verdict == case["verdict"]


@pytest.mark.parametrize(
    "body",
    [
        {"id": 7, "status": "failed", "amount": 12},
        {"level": "error", "message": "disk error: not found"},
        {"valid": False, "error": "bad checksum"},
        {"mean": 3.2, "error": 0.4},
        {"country": "DE", "holidays": []},
        {"errors": [], "data": {"a": 1}},
        {"error": {"code": 0, "message": ""}, "data": [1]},
        {"status": "ok"},
        {"count": 0},
        {"result": False},
        {"result": "not prime"},
        {"message": "https://images.example/dog.jpg", "status": "success"},
        {"code": 404, "description": "Not Found", "rfc": 9110},
        {"ticket": {"status": "failed", "owner": "a"}},
        {"errors": [{"line": 3, "text": "typo"}], "words": 120},
        0,
        False,
        "Error bars show the spread.",
    ],
    ids=str,
)
def test_healthy_replies_are_alive(body):
    outcome = outcome_of(body)
    assert (outcome.verdict, outcome.result) == ("alive", body)


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ([], "call_failed"),
        ({}, "call_failed"),
        ({"total": 0, "page": 1, "results": []}, "call_failed"),
        ({"data": {"cities": []}, "status": "ok"}, "call_failed"),
        ({"meals": None}, "call_failed"),
        ({"error": "no such city"}, "call_failed"),
        ({"error": True, "reason": "bad latitude", "hint": "x"}, "call_failed"),
        ({"Response": "False", "Error": "No such film"}, "call_failed"),
        ({"errors": [{"message": "no field"}], "data": {"user": None}}, "call_failed"),
        ({"cod": "404", "message": "city not found"}, "call_failed"),
        ({"errcode": 40013, "errmsg": "无效"}, "call_failed"),
        ({"status": "ZERO_RESULTS", "results": []}, "call_failed"),
        ({"response": {"status": "error", "message": "oops"}}, "call_failed"),
        ({"message": "API key required"}, "needs_key"),
        ({"code": 401, "msg": "请先登录"}, "needs_key"),
        ({"Note": "You have reached the daily limit."}, "blocked"),
        ((200, b"Error: no such city"), "call_failed"),
        ((200, b'{"a": [1,', {"Content-Type": "application/json"}), "call_failed"),
        ((200, b"\x89PNG\r\n", {"Content-Type": "image/png"}), "call_failed"),
        ((200, b"a,b\n", {"Content-Type": "text/csv"}), "call_failed"),
        ((200, b"<r><error>bad date</error></r>"), "call_failed"),
        ((200, b'<!DOCTYPE r [<!ENTITY a "b">]><r>&a;</r>'), "call_failed"),
        ((200, b"<html><input type=password></html>"), "needs_key"),
        ((200, b"[" * 100 + b"1" + b"]" * 100), "call_failed"),
        ((204, b""), "call_failed"),
        ((401, b""), "needs_key"),
        ((403, {"message": "Invalid API key"}), "needs_key"),
        ((403, b"no"), "blocked"),
        ((404, b""), "dead"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_broken_replies_are_not(body, verdict):
    outcome = outcome_of(body)
    assert outcome.verdict == verdict
    assert (outcome.result is not None) == outcome.is_empty <= ("an empty result" in outcome.evidence)


@pytest.mark.parametrize(
    ("content", "content_type", "result"),
    [
        ((CASES / "gbk.jsonp").read_bytes(), "text/javascript; charset=gbk", {"city": "杭州"}),
        (b'\xef\xbb\xbf{"a": NaN, "b": "\\ud800"}', "text/html", {"a": None, "b": "\ufffd"}),
        (b'{"a": 1}\n{"a": 2}\n', "application/x-ndjson", [{"a": 1}, {"a": 2}]),
        (b"town;size\r\nKiel;1,5\r\n", "text/csv", [{"town": "Kiel", "size": "1,5"}]),
        (
            '<?xml version="1.0" encoding="ISO-8859-1"?><r n="1"><t>Köln</t><t>Ulm</t></r>'.encode("latin-1"),
            "text/xml",
            {"r": {"n": "1", "t": ["Köln", "Ulm"]}},
        ),
        (b"Sunny, 21 degrees\n", "text/plain", "Sunny, 21 degrees"),
        (b"sqrt(4)", "text/plain", "sqrt(4)"),
    ],
)
def test_other_forms_become_json(content, content_type, result):
    assert outcome_of((200, content, {"Content-Type": content_type})).result == result


def test_evidence_holds_no_time_port_or_request_id():
    body = {"error": "bad day", "at": "2026-01-02T03:04:05Z", "url": "http://a:8123/x", "id": "ab12" * 8}
    expected = 'HTTP 400: {"error": "bad day", "at": "…", "url": "http://a/x", "id": "…"}'
    assert outcome_of((400, body)).evidence == expected


@pytest.mark.parametrize(
    ("status", "message", "verdict"),
    [
        (400, "quotation id must be numeric", "call_failed"),
        (400, "quota must be a number", "call_failed"),
        (400, "rate_limit is out of range", "call_failed"),
        (400, "authorization_date must be a date", "call_failed"),
        (400, "authorizationDate is required", "call_failed"),
        (400, "user keyword is too short", "call_failed"),
        (200, "Quotation created", "alive"),
        (200, "Quota updated", "alive"),
        (400, "dailyQuotaExceeded", "blocked"),
        (400, "You have exceeded your rate limit", "blocked"),
        (200, "Our standard API rate limit is 25 requests per day.", "blocked"),
        (400, "Authorization header is missing", "needs_key"),
        (400, "Bad credentials", "needs_key"),
        (400, "MISSING_API_KEY", "needs_key"),
    ],
)
def test_words_count_only_whole_and_in_their_sense(status, message, verdict):
    assert outcome_of((status, {"message": message})).verdict == verdict


NESTED = json.loads((CASES.parent / "reports/nested-error-envelope/replies.json").read_text())


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        (NESTED["healthy"], "alive"),
        ((200, NESTED["xmlNoKey"].encode()), "needs_key"),
        (NESTED["jsonNoKey"], "needs_key"),
        (NESTED["jsonQuota"], "blocked"),
        (NESTED["jsonBadArgument"], "call_failed"),
        ({"header": {"code": 12, "msg": "잘못된 요청"}, "body": {"items": "", "pageNo": 1}}, "call_failed"),
        ({"header": {"code": 12, "msg": "x"}, "body": {"minutes": 0}}, "alive"),
        ({"header": {"code": "0000", "text": "정상"}}, "alive"),
        ({"Fehler": "Ungültig"}, "call_failed"),
    ],
)
def test_an_error_in_a_nested_header_or_another_language(body, verdict):
    assert outcome_of(body).verdict == verdict


def object_of(*names, **more):
    return {"type": "object", "properties": {name: {} for name in names}, **more}


@pytest.mark.parametrize(
    ("body", "schema", "method", "verdict"),
    [
        ({"viesti": "Avain ei ole voimassa"}, object_of("celsius"), "GET", "call_failed"),
        ({"viesti": "Avain ei ole voimassa"}, {"items": object_of("celsius")}, "GET", "call_failed"),
        ((200, b"We will be back soon"), object_of("celsius"), "GET", "call_failed"),
        (
            {"kopf": {"text": "Das geht leider nicht"}},
            {"properties": {"kopf": {}, "daten": {"type": "array"}}, "required": ["daten"]},
            "GET",
            "call_failed",
        ),
        ({"viesti": "Tilaus on nyt tehty"}, object_of("id"), "POST", "alive"),
        ({"data": {"sky": "rain all day long"}}, object_of("sky"), "GET", "alive"),
        ({"temperature": 14}, object_of("celsius"), "GET", "alive"),
        ({"id": 7, "status": "failed"}, object_of("id", "status"), "GET", "alive"),
        ({"id": 7, "status": "failed"}, object_of("id", "status", "sum"), "GET", "call_failed"),
    ],
)
def test_the_response_schema_decides_before_words(body, schema, method, verdict):
    with serving(lambda _: body) as server:
        tool = tool_at(server.url, "/thing", method=method, id={})
        tool = tool.updated(operation=tool.operation.updated(response_schema=schema))
        assert call(source_at(server.url, allow=["thing"]), tool, {"id": 7}).verdict == verdict


@pytest.mark.parametrize(
    ("body", "rule", "verdict"),
    [
        ({"tila": 3, "rivit": [1]}, {"success": [1]}, "call_failed"),
        ({"tila": "1", "error": "none so far"}, {"success": [1]}, "alive"),
        ({"error": "no such city"}, {"success": [1]}, "call_failed"),
        ({"tila": "virhe", "rivit": [1]}, {"failure": ["virhe"]}, "call_failed"),
        ({"status": "failed"}, {"failure": ["virhe"]}, "alive"),
    ],
)
def test_a_source_overrides_the_verdict(body, rule, verdict):
    assert outcome_of(body, verdict={"pointer": "/tila", **rule}).verdict == verdict


@pytest.mark.parametrize("item", [b"[],", b"{}\n", b"<a/>"])
def test_millions_of_tiny_values_are_refused_unread(item):
    with serving(lambda _: (200, item * (60_000_000 // len(item)))) as server:
        http = Http(max_response_bytes=64_000_000)
        outcome = call(source_at(server.url), tool_at(server.url, "/thing"), http=http)
    assert outcome.evidence == "the response holds more than 2,000,000 values or lines"
