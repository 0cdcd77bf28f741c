import pytest

import toolglot
from toolglot.arguments import arguments_fault
from toolglot.conversation import calls_in


def test_the_solvers_mistakes_are_taken_only_where_they_are_certain(small, lines):
    real = {pair["id"]: pair for pair in lines(small, "dpo") if pair["kind"].startswith("solver")}
    assert {id: pair["kind"] for id, pair in real.items()} == {
        "invalid": "solver_invalid_arguments",
        "invented": "solver_invented_tool",
        "as text": "solver_call_as_text",
    }
    assert real["invalid"]["chosen"][0]["tool_calls"][0]["function"]["arguments"] == {"city": "Oslo"}
    assert lines(small, "dpo", shape="clarify")[0]["kind"] == "guess"
    assert not real.keys() & {pair["id"] for pair in lines(small, "dpo", shape="clarify")}


def test_the_sample_has_every_planted_kind_and_no_wrong_answer_is_also_right(lines):
    pairs, reward = lines("sample", "dpo"), toolglot.reward("sample")
    planted = [pair for pair in pairs if not pair["kind"].startswith("solver")]
    kinds = {"wrong_tool", "wrong_value", "needless_call", "missing_call", "guess", "unconfirmed_write"}
    assert {pair["kind"] for pair in planted} == kinds and pairs == lines("sample", "dpo")
    for pair in planted:
        right, wrong = reward([pair["chosen"], pair["rejected"]], [pair["id"]] * 2)
        assert right == 1 > wrong, pair["id"]
        # A broken call would be told from the right one too easily.
        schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in pair["tools"]}
        for call in (call["function"] for call in calls_in(pair["rejected"][0])):
            assert not (
                call["name"] in schemas and arguments_fault(schemas[call["name"]], call["arguments"], "")
            )


def test_no_held_out_tool_enters_a_train_pair(tmp_path):
    toolglot.export("sample", "dpo", tmp_path)
    held_out = [tool.name for tool in toolglot.load_snapshot("sample").tools() if tool.split == "test"]
    train = (tmp_path / "train.jsonl").read_text(encoding="utf-8")
    assert held_out and not [name for name in held_out if f'"{name}"' in train]


def test_prompts_cannot_be_cut_otherwise_than_their_rewards(small, tmp_path):
    with pytest.raises(toolglot.ToolglotError, match="does not go with grpo"):
        toolglot.export(small, "grpo", tmp_path, sequential_calls=True)
