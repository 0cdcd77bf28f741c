import json
import pickle

import pytest

import toolglot
from toolglot.conversation import calls_in, results_in

NO_RESULT = '{"error": "This call has no result."}'


@pytest.fixture
def start(small):
    def started(id):
        environment = pickle.loads(pickle.dumps(toolglot.environment(small)))()
        environment.reset(id=id, prompt=[])
        return environment

    return started


def test_every_conversation_of_the_sample_plays_to_its_end(lines):
    factories, prompts = (
        toolglot.environment("sample"),
        {line["id"]: line for line in lines("sample", "grpo")},
    )
    for row in toolglot.load_snapshot("sample").rows():
        environment = factories[prompts[row["id"]]["environment"]]()
        environment.reset(**prompts[row["id"]])
        messages, results = row["messages"], results_in(row["messages"])
        assert all(getattr(environment, tool["function"]["name"]) == tool for tool in row["tools"])
        for message, following in zip(
            messages, [*messages[1:], {"content": "The user has left."}], strict=True
        ):
            for call in calls_in(message):
                given = getattr(environment, call["function"]["name"])(**call["function"]["arguments"])
                assert json.loads(given) == results[call["id"]]
            if message["role"] == "assistant" and not calls_in(message):
                assert environment.message_user(message=message["content"]) == following["content"]
        assert environment.get_reward() == 1, row["id"]


def test_a_wrong_or_early_call_never_gets_the_gold_result(start):
    nested, clarify = start("nested"), start("clarify")
    assert (
        nested.weather(city="Nice")
        == nested.weather(city="Bern")
        == clarify.weather(city="Oslo")
        == NO_RESULT
    )
    assert (nested.weather(city="Oslo"), nested.weather(city="Nice")) == ('{"twin": "Nice"}', "20")
    assert nested.get_reward() < 0.1  # of its two wrong calls, one is forgiven
    assert (clarify.message_user(message="Where?"), clarify.get_reward()) == ("The user has left.", 0)


def test_no_write_of_the_sample_is_answered_before_its_turn():
    environment, tried = toolglot.environment("sample")(), 0
    writes = {tool.name for tool in toolglot.load_snapshot("sample").tools() if tool.effect == "write"}
    for row in toolglot.load_snapshot("sample").rows():
        for call in (call for call in row["calls"] if call["name"] in writes):
            environment.reset(id=row["id"])
            assert getattr(environment, call["name"])(**call["arguments"]) == NO_RESULT
            assert environment.get_reward() < 0.5
            tried += 1
    assert tried


def test_the_reward_is_the_mean_of_the_turns(start):
    assert [start(id).get_reward() for id in ("single", "no tool", "clarify")] == [0, 0.5, 0.25]
    environment = start("clarify")
    assert (environment.message_user(message="Where?"), environment.get_reward()) == ("Oslo", 0.5)
    assert (environment.weather(city="Oslo"), environment.get_reward()) == ("12", 1)


def test_a_preamble_is_free_and_mending_a_call_pays(start):
    environment = start("single")
    assert environment.message_user(message="One moment.") == "The user waits."
    assert (environment.weather(city="Olso"), environment.get_reward()) == (NO_RESULT, pytest.approx(0.37))
    assert (environment.weather(city="Oslo"), environment.get_reward()) == ('{"celsius": 12}', 0.8)


def test_a_tool_that_is_on_offer_needs_no_search():
    environment = toolglot.environment("sample")()
    rows = [row for row in toolglot.load_snapshot("sample").rows() if row["shape"] in ("retrieve", "plan")]
    for row in rows:
        environment.reset(id=row["id"])
        for call in (call for call in row["calls"] if call["name"] != "search_tools"):
            getattr(environment, call["name"])(**call["arguments"])
        assert environment.get_reward() == 1
    assert rows


def test_a_tool_may_have_the_name_of_a_method(start):
    environment = start("meter")
    environment.tool_reset(**{"from": 7})
    assert (environment.tool_reset.__name__, environment.get_reward()) == ("reset", 1)
