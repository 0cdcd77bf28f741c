"""What real OpenAI-compatible servers do, and what must follow."""

import asyncio
import gzip
import json
import time

import pytest
import standin
from harness import rows_of
from pydantic import BaseModel

from toolglot.errors import ToolglotError
from toolglot.models.completions import ChatRequest, read_completion, read_json
from toolglot.models.limiter import Limiter
from toolglot.recipes.recipe import Recipe
from toolglot.recipes.roles import Role
from toolglot.records import Rejected
from toolglot.runs.job import Job
from toolglot.runs.runtime import Runtime


def completion(finish_reason="stop", **message):
    return 200, {"choices": [{"message": message, "finish_reason": finish_reason}]}, {}


def error(status, message, **headers):
    return status, {"error": {"message": message}}, headers


def is_proof(request):
    return len(request["body"]["messages"]) == 1 and request["body"]["messages"][0]["content"] not in map(
        str, range(999)
    )


@pytest.fixture
def ask(models, tmp_path):
    """Asks these numbered questions in a runtime of their own, and gives each reply or Rejected."""

    def ask(count=1, role="writer", **settings):
        runtime = Runtime(Job(run="test", root=tmp_path, recipe=Recipe(**models.roles(**settings))))

        async def one(number):
            try:
                return await runtime.models.get(role, "generate").ask(
                    ChatRequest([{"role": "user", "content": str(number)}])
                )
            except Rejected as rejected:
                return rejected

        async def every():
            return await asyncio.gather(*map(one, range(count)))

        try:
            return runtime.run(every())
        finally:
            runtime.close()

    return ask


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (error(401, "bad key"), "refused the key; check api_key_env"),
        (error(404, "no such model"), "check model and base_url: HTTP 404: no such model"),
        (error(429, "insufficient_quota"), "has no quota left"),
        (error(400, "Unsupported parameter: 'max_tokens'"), r'omit = \["max_tokens"\]'),
        (error(400, "temperature does not support 0"), r'omit = \["temperature"\]'),
        (error(400, "response_format json_schema is unavailable"), 'response_format = "json_object"'),
        (completion("length", content="{"), "raise its max_tokens"),
    ],
)
def test_a_wrong_setting_stops_at_the_first_request_and_is_named(ask, models, answer, message):
    models.fault = lambda request: answer
    with pytest.raises(ToolglotError, match=message):
        ask(20)
    assert len(models.requests) == 1

    models.fault = lambda request: None
    assert all(reply.text for reply in ask(20))


def test_a_server_without_a_tool_parser_is_found_before_the_writer_is_paid(recipe, build, models):
    as_text = completion(content='<tool_call>{"name": "f", "arguments": {}}</tool_call>')
    models.fault = lambda request: as_text if request["body"].get("tools") else None

    run = build(recipe())

    assert "answer failed: the solver" in run.error
    assert "tool parser" in run.error
    assert len(models.requests) == 3


def test_a_refusal_of_one_prompt_is_remembered(ask, models):
    models.fault = lambda request: None if is_proof(request) else error(400, "maximum context length is 8192")

    assert [reply.reason for reply in (*ask(), *ask())] == ["refused", "refused"]
    assert len(models.requests) == 2


def test_a_refusal_that_is_the_servers_fault_is_not_remembered(ask, models):
    ask()
    models.fault = lambda request: error(400, "the deployment is being moved")
    with pytest.raises(ToolglotError, match="being moved"):
        ask(2)

    models.fault = lambda request: None
    assert ask(2)[1].text


def test_a_prompt_that_always_crashes_the_server_costs_one_row(ask, models):
    models.fault = lambda request: (
        error(500, "parse") if request["body"]["messages"][0]["content"] == "1" else None
    )

    assert [isinstance(reply, Rejected) for reply in ask(3, patience_seconds=2)] == [False, True, False]


def test_sustained_429s_end_in_a_failure_and_retry_after_holds_every_request(ask, models):
    ask()
    arrivals = []
    models.fault = lambda request: (
        arrivals.append(time.monotonic()) or error(429, "slow", **{"retry-after": "1"})
    )

    with pytest.raises(ToolglotError, match=r"kept failing for 1\.5 s: HTTP 429"):
        ask(40, patience_seconds=1.5, concurrency=2)

    assert len(arrivals) <= 6
    assert arrivals[2] - arrivals[0] >= 1


def test_requests_are_paced_evenly(ask, models):
    ask()
    started = time.monotonic()
    arrivals = []
    models.fault = lambda request: arrivals.append(time.monotonic() - started)

    ask(9, requests_per_minute=1200)

    assert all(arrival >= 0.05 * number for number, arrival in enumerate(sorted(arrivals)))


def test_concurrency_falls_to_what_a_server_takes_and_recovers():
    limiter = Limiter([Role(model="m", base_url="http://127.0.0.1", concurrency=200)])

    def serve(capacity):
        for _ in range(60):
            for place in range(limiter.slots.total_tokens):
                limiter.observe(throttled=place >= capacity)
        return limiter.slots.total_tokens

    assert 25 <= serve(capacity=30) <= 40
    assert serve(capacity=500) == 200


def test_headers_query_and_extra_body_reach_the_server_and_an_ambient_key_does_not(ask, models, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-server")
    monkeypatch.setenv("AZURE_KEY", "azure-secret-value")
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:9")
    azure = {"api_key_env": "AZURE_KEY", "api_key_header": "api-key", "query": {"api-version": "1"}}

    ask(omit=["max_tokens", "temperature"], extra_body={"max_completion_tokens": 9}, **azure)

    sent = models.requests[-1]
    assert (sent["headers"]["api-key"], sent["query"]) == ("azure-secret-value", {"api-version": "1"})
    assert sent["body"].keys() == {"model", "messages", "seed", "max_completion_tokens"}
    assert "meant-for" not in str(sent["headers"])


def test_a_compressed_reply_is_read(ask, models):
    packed = gzip.compress(json.dumps(completion(content="こんにちは")[1]).encode())
    models.fault = lambda request: (200, packed, {"Content-Encoding": "gzip"})
    assert ask()[0].text == "こんにちは"


def test_a_cookie_is_not_sent_back(ask, models):
    models.fault = lambda request: (200, completion(content="hello")[1], {"Set-Cookie": "replica=1"})
    ask(base_url=f"{models.url.replace('127.0.0.1', 'localhost')}/v1")  # an IP address gets none in any case
    assert ["cookie" in request["headers"] for request in models.requests] == [False, False]


def test_a_redirect_is_not_followed(ask, models):
    models.fault = lambda request: (307, {}, {"location": f"{models.url}/elsewhere"})
    with pytest.raises(ToolglotError, match="check model and base_url: HTTP 307"):
        ask()
    assert [request["path"] for request in models.requests] == ["/v1/chat/completions"]


def test_a_silent_server_is_given_up(ask, models):
    models.fault = lambda request: time.sleep(2)
    with pytest.raises(ToolglotError, match=r"kept failing for 1 s: Timeout"):
        ask(timeout_seconds=0.2, patience_seconds=1)


def test_a_model_is_reached_through_the_proxy(ask, models, monkeypatch):
    monkeypatch.setenv("http_proxy", models.url.replace("//", "//user:word@"))
    assert ask(base_url="http://model.invalid/v1")[0].text
    headers = models.requests[-1]["headers"]
    assert (headers["host"], headers["proxy-authorization"]) == ("model.invalid", "Basic dXNlcjp3b3Jk")


def test_a_lone_surrogate_and_missing_usage_stop_nothing(ask, models):
    models.fault = lambda request: completion(content="a\ud83db")

    assert [reply.text for reply in (*ask(), *ask())] == ["a\ufffdb"] * 2


def test_a_providers_own_field_goes_back_to_it_and_into_no_row(recipe, build, models):
    def sign(request):
        turns = [call for message in request["body"]["messages"] for call in message.get("tool_calls", ())]
        if any(call.get("extra_content") != {"signature": "s3cr3t"} for call in turns):
            return error(400, "the signature is missing")
        reply = standin.complete(request["body"])
        for call in reply["choices"][0]["message"].get("tool_calls", ()):
            call["extra_content"] = {"signature": "s3cr3t"}
        return 200, reply, {}

    models.fault = sign
    run = build(recipe(rows=4, shapes={"nested": 1}))

    assert (run.rows, run.stage("answer").rejected) == (4, 0)
    assert "s3cr3t" not in json.dumps(rows_of(run.snapshot))


class Ratios(BaseModel):
    fluency: int


@pytest.mark.parametrize(
    "text",
    [
        '{"fluency": 4}',
        '<think>{"fluency": 1}</think>{"fluency": 4}',
        'hm {"fluency": 1}</think>\n{"Fluency": "4"}',
        'Here {it} is:\n```json\n{"FLUENCY": 4.0}\n```\nDone {}.',
    ],
)
def test_json_is_read_through_reasoning_fences_and_spellings(text):
    reply = read_completion(completion(content=text)[1]["choices"][0], "judge")
    assert read_json(reply.text, Ratios, "judge").fluency == 4


@pytest.mark.parametrize(
    ("arguments", "read"), [("", {}), (None, {}), ("null", {}), ({"a": 1}, {"a": 1}), ('{"a": 1}', {"a": 1})]
)
def test_arguments_are_read_in_every_spelling(arguments, read):
    choice = completion(tool_calls=[{"function": {"name": "f", "arguments": arguments}}])[1]["choices"][0]
    assert read_completion(choice, "solver").calls[0].arguments == read


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (completion(content=None), "unreadable_reply"),
        (completion(content=None, refusal="no"), "refused"),
        (completion("content_filter", content=""), "refused"),
        (completion("length", content='{"fluency": 4}'), "truncated"),
        (completion(tool_calls=[{"function": {"name": "f", "arguments": "{oops"}}]), "unreadable_reply"),
        (completion(tool_calls=[{"function": {"name": "f", "arguments": "[1]"}}]), "unreadable_reply"),
    ],
)
def test_an_unusable_reply_rejects_its_row(answer, reason):
    with pytest.raises(Rejected) as caught:
        read_completion(answer[1]["choices"][0], "solver")
    assert caught.value.reason == reason


def test_a_score_out_of_range_is_unreadable_and_not_low(recipe, build, models):
    marks = dict.fromkeys(["relevance", "practicality", "fluency", "clarity", "specificity"], 0) | {
        "reason": ""
    }
    models.fault = lambda request: (
        completion(content=json.dumps(marks)) if request["body"]["model"] == "judge" else None
    )

    assert build(recipe(rows=2)).stage("score").reasons.keys() == {"unreadable_reply"}
