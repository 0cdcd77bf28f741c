"""What real OpenAI-compatible servers do, and what must follow."""

import asyncio
import gzip
import json
import socketserver
import threading
import time
from contextlib import suppress

import pytest
import standin
from harness import rows_of
from pydantic import BaseModel

from toolglot import evaluate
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


def prompt_of(request):
    return request["body"]["messages"][0]["content"]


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


def test_a_refusal_is_remembered_only_where_the_prompt_is_its_cause(ask, models):
    complaints = {"0": "blocked by the content filter", "1": "maximum context length is 8192"}
    models.fault = lambda request: (said := complaints.get(prompt_of(request))) and error(400, said)

    assert "needs a larger context: HTTP 400: maximum context" in ask(2)[1].detail
    complaints.clear()
    assert [isinstance(reply, Rejected) for reply in ask(2)] == [True, False]
    assert len(models.requests) == 4


def test_a_mended_server_gives_the_rows_that_it_refused(recipe, build, models):
    models.fault = lambda request: (
        error(400, "exceeds the context size") if "tiger" in str(request["body"]) else None
    )
    first = build(recipe(11, max_attempts=1))
    models.fault = lambda request: None
    assert any("rows were refused" in note and "exceeds the context size" in note for note in first.notes)
    assert first.rows < build(recipe(11, max_attempts=1)).rows == 20


def test_a_refusal_that_is_the_servers_fault_is_not_remembered(ask, models):
    ask()
    models.fault = lambda request: error(400, "the deployment is being moved")
    with pytest.raises(ToolglotError, match="being moved"):
        ask(2)

    models.fault = lambda request: None
    assert ask(2)[1].text


@pytest.mark.parametrize("fault", [500, 502, 504, "hangs"])
def test_a_prompt_that_always_fails_costs_one_row(ask, models, fault):
    def fail(request):
        if prompt_of(request) == "1":
            return time.sleep(1) if fault == "hangs" else error(fault, "gateway")
        return None

    models.fault = fail
    replies = ask(3, patience_seconds=1, timeout_seconds=0.5)
    assert [isinstance(reply, Rejected) for reply in replies] == [False, True, False]


@pytest.mark.parametrize(
    ("chunk", "pause", "cause"),
    [(b" ", 0.05, "no whole reply"), (b" " * 10**6, 0, "larger than 8 MB")],
    ids=["drips", "floods"],
)
def test_a_reply_that_never_ends_is_given_up(ask, chunk, pause, cause):
    class Endless(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                self.request.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
                while True:
                    self.request.sendall(chunk)
                    time.sleep(pause)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Endless) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with pytest.raises(ToolglotError, match=cause):
            ask(
                base_url=f"http://127.0.0.1:{server.server_address[1]}/v1",
                timeout_seconds=1,
                patience_seconds=1,
            )
        server.shutdown()


def test_retry_after_holds_every_request_and_uses_up_no_patience(ask, models):
    ask()
    arrivals = []

    def throttle(request):
        arrivals.append(time.monotonic())
        return error(429, "slow", **{"retry-after": "1"}) if arrivals[-1] < arrivals[0] + 1.5 else None

    models.fault = throttle
    assert all(reply.text for reply in ask(9, patience_seconds=0.3, concurrency=2))
    assert len(arrivals) <= 8 + 4 and arrivals[2] - arrivals[0] >= 1


@pytest.mark.parametrize("headers", [{}, {"retry-after": "0.1"}])
def test_429s_without_end_stop_the_run(ask, models, headers):
    models.fault = lambda request: error(429, "slow", **headers)
    with pytest.raises(ToolglotError, match=r"kept failing .*HTTP 429: slow"):
        ask(patience_seconds=0.5)


def test_errors_are_read_under_a_200_and_in_a_list(ask, models):
    ask()
    answers = [(200, {"error": {"code": 429, "message": "busy"}}, {})] * 12
    models.fault = lambda request: answers.pop() if answers else None
    assert ask(2, patience_seconds=3)[1].text and not any(map(is_proof, models.requests[1:]))
    models.fault = lambda request: (400, [{"error": {"message": "use /v1/responses"}}], {})
    with pytest.raises(ToolglotError, match=r'set api = "responses": HTTP 400: use /v1/responses$'):
        ask(3)


def test_thinking_and_cached_tokens_are_counted(recipe, build, models):
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": 3,
        "total_tokens": 150,
        "prompt_tokens_details": {"cached_tokens": 80},
    }
    models.fault = lambda request: (200, standin.complete(request["body"]) | {"usage": usage}, {})
    run = build(recipe(**models.roles(input_price=10, cached_input_price=1, output_price=100)))
    assert run.summary()["tokens"] == 150 * run.model_requests
    assert run.summary()["cost"] == pytest.approx(run.model_requests * (200 + 80 + 5000) / 1e6)
    assert not any("cuts prompts" in note for note in run.notes)


def test_the_proof_sends_the_real_schemas_which_have_no_length_bounds(recipe, build, models):
    build(recipe())
    for model in ("writer", "judge"):
        proof, real, *_ = (
            r["body"]["response_format"]
            for r in models.requests
            if r["body"]["model"] == model and "first_calls" not in str(r["body"])
        )
        assert proof == real
    assert "Length" not in json.dumps([request["body"].get("response_format") for request in models.requests])


def test_a_refused_schema_names_the_setting(recipe, build, models):
    models.fault = lambda request: (
        error(400, "failed to parse grammar")
        if "passes" in str(request["body"].get("response_format"))
        else None
    )
    run = build(recipe())
    assert 'set response_format = "json_object" or "none": HTTP 400: failed to parse grammar' in run.error


def test_a_pattern_that_a_server_refuses_costs_no_row_and_any_other_tool_is_named(
    recipe, build, models, tmp_path
):
    def grammar(request):
        offered = json.dumps(request["body"].get("tools"))
        if '"pattern"' in offered:
            return error(400, "Pattern must start with '^' and end with '$'")
        return error(400, "unsupported type") if refused and refused in offered else None

    path, spec, refused, models.fault = recipe(), tmp_path / "shop.json", "", grammar
    spec.write_text(spec.read_text().replace('{"type": "string"}', '{"type": "string", "pattern": "[A-Z]"}'))
    run = build(path)
    assert (run.rows, run.stage("answer").rejected) == (20, 0)
    assert all('"pattern"' in json.dumps(row["tools"]) for row in rows_of(run.snapshot).values())

    refused = "find_lamp_lamp_0"
    failed = build(recipe(2, seed=1), accept_drop=True)
    assert (
        "refuses the tool find_lamp_lamp_0; list it in tools.exclude: HTTP 400: unsupported type"
        in failed.error
    )


def cutting(models, most):
    def cut(request):
        counted = min(len(json.dumps(request["body"], ensure_ascii=False)) // 4, most)
        return (
            200,
            standin.complete(request["body"]) | {"usage": {"prompt_tokens": counted, "completion_tokens": 9}},
            {},
        )

    models.fault = cut


@pytest.mark.parametrize(("most", "is_warned"), [(300, True), (10**6, False)])
def test_a_server_that_cuts_prompts_in_silence_is_noticed(recipe, build, models, most, is_warned):
    cutting(models, most)
    assert any("cuts prompts at about 300 tokens" in note for note in build(recipe()).notes) == is_warned


def test_eval_does_not_blame_a_model_for_its_server(sandbox_snapshot, models, workspace):
    def scores(name, **options):
        url = f"{models.url}/v1"
        return evaluate(
            sandbox_snapshot, model=name, base_url=url, split="all", sample=40, workspace=workspace, **options
        ).summary()

    def wants_reasoning(request):
        calling = [message for message in request["body"]["messages"] if message.get("tool_calls")]
        return (
            None
            if all("reasoning_content" in message for message in calling)
            else error(400, "reasoning_content is missing")
        )

    sound = scores("sound", gold_history=True)
    models.fault = wants_reasoning
    assert scores("thinking", gold_history=True)["overall"] == sound["overall"]

    models.fault = lambda request: (
        error(400, "context length") if "すみません" in str(request["body"]) else None
    )
    refused = scores("refused")
    cutting(models, 700)
    for found in (refused, scores("cut")):
        assert (
            found["overall"]["success"] == 1 and 0 < len(found["unscored"]) == 40 - found["overall"]["rows"]
        )
        assert "are not scored" in found["warnings"][0]


@pytest.mark.parametrize(
    ("complaint", "lacks"),
    [
        (
            "Function call is missing a thought_signature",
            lambda message: any("extra_content" not in call for call in message.get("tool_calls", ())),
        ),
        (
            "function_response.name: Name cannot be empty",
            lambda message: message["role"] == "tool" and "name" not in message,
        ),
    ],
    ids=["signature", "name"],
)
def test_a_history_gets_what_gemini_asks_for(models, workspace, complaint, lacks):
    models.fault = lambda request: (
        (any(map(lacks, request["body"]["messages"])) and error(400, complaint)) or None
    )
    options = {"base_url": f"{models.url}/v1", "sample": 8, "gold_history": True, "workspace": workspace}
    assert not evaluate("sample", model="gemini", **options).unscored
    assert any(models.fault(request) for request in models.requests)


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
    monkeypatch.setenv("OPENAI_ORG_ID", "meant-for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: meant-for-a-gateway")
    monkeypatch.setenv("AZURE_KEY", "azure-secret-value")
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:9")
    azure = {"api_key_env": "AZURE_KEY", "api_key_header": "api-key", "query": {"api-version": "1"}}

    ask(omit=["max_tokens", "temperature"], extra_body={"max_completion_tokens": 9}, **azure)

    sent = models.requests[-1]
    assert (sent["headers"]["api-key"], sent["query"]) == ("azure-secret-value", {"api-version": "1"})
    assert sent["body"].keys() == {"model", "messages", "seed", "max_completion_tokens"}
    assert "meant-for" not in str(sent["headers"]) and "Authorization" not in sent["headers"]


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
        (completion("content_filter: PROHIBITED_CONTENT", content="The"), "refused"),
        (completion("function_call_filter: MALFORMED_FUNCTION_CALL", content=None), "unreadable_reply"),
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
