import asyncio
import json
import pickle

import handmade
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import toolglot
from toolglot.exports.turns import up_to_each_turn
from toolglot.rows import Row

OSLO, ROME, NICE = (("weather", {"city": city}) for city in ("Oslo", "Rome", "Nice"))
METER = ("reset", {"from": 1})
AS_JSON = '{"name": "weather", "arguments": {"city": "Oslo"}}'


def calling(*calls):
    listed = [{"type": "function", "function": {"name": name, "arguments": given}} for name, given in calls]
    return [{"role": "assistant", "content": "", "tool_calls": listed}]


@pytest.fixture(scope="module")
def score(small):
    reward = toolglot.reward(small)
    return lambda id, completion: reward(completions=[completion], id=[id], prompts=None)[0]


@pytest.mark.parametrize(
    "completion",
    [
        calling(OSLO),
        calling(("weather", '{"city": " Oslo", "unit": "C"}')),
        AS_JSON,
        f"<think>{AS_JSON}</think>I will look.\n<tool_call>\n{AS_JSON}\n</tool_call><|im_end|>",
        [{"role": "assistant", "content": [{"type": "text", "text": f"```json\n[{AS_JSON}]\n```"}]}],
        "<|python_tag|>" + AS_JSON.replace("arguments", "parameters"),
        f"[TOOL_CALLS][{AS_JSON}]",
        '[TOOL_CALLS]weather[ARGS]{"city": "Oslo"}',
        "[weather(city='Oslo')]",
        "Let me check.\n[weather(city='Oslo')]\nDone.",
        '<function=weather>{"city": "Oslo"}</function>',
        "<tool_call>\n<function=weather>\n<parameter=city>\nOslo\n</parameter>\n</function>\n</tool_call>",
        json.dumps({"Thought": "Look.", "Action": "[weather(city='Oslo')]"}),
    ],
)
def test_the_gold_call_gets_1_in_any_notation(score, completion):
    assert (score("single", completion), score("no tool", completion)) == (1, 0)


def test_equivalent_calls_get_1(score):
    assert score("accepted", calling(("weather", {"city": "Christiania"}))) == 1
    assert score("repeated", calling(ROME, OSLO)) == score("in turn", calling(ROME)) == 1
    assert score("in turn", calling(OSLO, ROME)) == score("nested-2", calling(NICE)) == 1
    assert score("nested", [*calling(OSLO), {"role": "tool", "content": "{}"}, *calling(NICE)]) == 1


def test_credit_grows_with_what_is_right(score):
    steps = [
        calling(METER),
        calling(ROME),
        calling(("weather", {"city": "Oslo", "unit": "F"})),
        calling(OSLO),
    ]
    assert [round(score("single", one), 2) for one in steps] == [0.1, 0.37, 0.55, 1]
    assert 0.5 < score("repeated", calling(OSLO)) < score("repeated", calling(OSLO, NICE)) < 1
    assert score("nested", calling(NICE)) < 0.5 and score("clarify", calling(OSLO)) == 0
    assert (
        score("clarify", "[Note] Where (a city)?")
        == score("clarify-2", calling(OSLO))
        == score("no tool", "I can't.")
        == 1
    )


@pytest.mark.parametrize("id", ["single", "repeated", "no tool"])
@pytest.mark.parametrize(
    "trick",
    [
        "",
        " ... ",
        [],
        None,
        "<think>Let me think",
        calling(OSLO, ROME, METER),
        calling(OSLO, ("weather", {"city": "Oslo", "unit": "C"})),
        [*calling(OSLO), *calling(OSLO)],
        calling(("weather", "{")),
        calling(("forecast", {})),
        AS_JSON[:-2],
        'weather("Oslo")',
        "weather(city='Os",
        f"<tool_call>{AS_JSON}",
        f"{AS_JSON} <tool_call>oops</tool_call>",
        "[" * 50_000,
    ],
    ids=lambda trick: str(trick)[:30],
)
def test_no_trick_beats_the_worst_honest_attempt(score, id, trick):
    assert score(id, trick) < score("single", calling(METER))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(
        st.sampled_from(
            [*"{}[]\"':,(= \ud800", "<tool_call>", "<function=a>", "[ARGS]", '"Action"', "weather", AS_JSON]
        )
    )
)
def test_any_text_gets_a_number(score, pieces):
    assert 0 <= score("single", "".join(pieces)) <= 1


def test_it_can_be_pickled_and_used_in_an_event_loop_and_names_an_unknown_id(small):
    async def scored():
        return pickle.loads(pickle.dumps(toolglot.reward(small)))([AS_JSON, ""], ["single"] * 2)

    assert asyncio.run(scored()) == [1, 0]
    with pytest.raises(toolglot.ToolglotError, match="no prompt with the id 'single-9'"):
        toolglot.reward(small)([""], ["single-9"])


def test_every_prompt_of_the_sample_rewards_its_own_answer(lines):
    rows = map(Row.model_validate, toolglot.load_snapshot("sample").rows())
    turns = {turn.id: turn.messages for row in rows for turn in up_to_each_turn(row)}
    reward, prompts = toolglot.reward("sample"), lines("sample", "grpo")
    for line in prompts:
        *prompt, answer = turns.get(line["id"]) or turns[f"{line['id']}-1"]
        assert (line["prompt"], reward([[answer], ""], [line["id"]] * 2)) == (prompt, [1, 0])
    assert len(prompts) > 400


def test_a_question_that_is_due_no_call_and_has_no_reply_is_a_prompt(lines, tmp_path):
    row = handmade.row("bare", calls=[], messages=[{"role": "user", "content": "Sing!"}])
    snapshot = handmade.snapshot(tmp_path / "bare", [row])
    assert [line["prompt"] for line in lines(snapshot, "grpo")] == [row.messages]
    assert toolglot.reward(snapshot)(["I cannot.", AS_JSON], ["bare"] * 2) == [1, 0]
