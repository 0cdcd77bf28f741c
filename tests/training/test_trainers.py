"""TRL's own trainers take the exports, the reward and the environment, for a few steps on SmolLM2-135M."""

import copy
from pathlib import Path

import pytest

import toolglot

pytestmark = pytest.mark.slow
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETTINGS = {
    "bf16": False,
    "use_cpu": True,
    "save_strategy": "no",
    "report_to": "none",
    "logging_steps": 1,
    "activation_checkpointing": False,
}
SAMPLING = {
    "max_steps": 2,
    "num_generations": 2,
    "per_device_train_batch_size": 2,
    "max_completion_length": 70,
    "temperature": 0.7,
}


@pytest.fixture(scope="module")
def trl():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        yield pytest.importorskip("trl", reason="install the extra `train`")


@pytest.fixture(scope="module")
def load(small, tmp_path_factory):
    def loaded(name, ids=None):
        from datasets import load_dataset

        folder = tmp_path_factory.mktemp(name)
        toolglot.export(small, name, folder / "out")
        rows = load_dataset(str(folder / "out"), split="train", cache_dir=str(folder))
        return rows.filter(lambda row: row["id"] in ids) if ids else rows

    return loaded


@pytest.fixture(scope="module")
def tokenizer(trl):
    from transformers import AutoTokenizer

    # SmolLM2's own template ignores tools.
    template = (Path(trl.__file__).parent / "chat_templates" / "qwen2_5.jinja").read_text(encoding="utf-8")
    return AutoTokenizer.from_pretrained(MODEL, chat_template=template)


@pytest.fixture(scope="module")
def tuned(trl, load, tokenizer, tmp_path_factory):
    """It has seen one row often, since the untuned model makes no call that could be rewarded."""
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    settings = trl.SFTConfig(
        tmp_path_factory.mktemp("sft"), max_steps=10, learning_rate=3e-4, assistant_only_loss=True, **SETTINGS
    )
    trl.SFTTrainer(model, settings, train_dataset=load("trl", ["single"]), processing_class=tokenizer).train()
    return model


def logged(trainer, name):
    trainer.train()
    return [step[name] for step in trainer.state.log_history if name in step]


def test_dpo_learns_to_prefer_the_right_answers(trl, load, tokenizer, tuned, tmp_path):
    pairs = load("dpo", ["clarify", "invented"])
    settings = trl.DPOConfig(
        tmp_path, max_steps=3, learning_rate=1e-5, per_device_train_batch_size=2, **SETTINGS
    )
    trainer = trl.DPOTrainer(
        copy.deepcopy(tuned), copy.deepcopy(tuned), settings, train_dataset=pairs, processing_class=tokenizer
    )
    margins = logged(trainer, "rewards/margins")
    assert len(pairs) == 2 and margins[-1] > margins[0] + 0.01


def test_grpo_rewards_raw_text(trl, load, tokenizer, tuned, small, tmp_path):
    def with_tools(row):
        return {
            "text": tokenizer.apply_chat_template(
                row["prompt"], tools=row["tools"], add_generation_prompt=True, tokenize=False
            )
        }

    prompts = (
        load("grpo", ["single"]).map(with_tools, remove_columns="prompt").rename_column("text", "prompt")
    )
    settings = trl.GRPOConfig(tmp_path, **SAMPLING, **SETTINGS)
    trainer = trl.GRPOTrainer(
        copy.deepcopy(tuned), toolglot.reward(small), settings, prompts, processing_class=tokenizer
    )
    assert max(logged(trainer, "rewards/toolglot/mean")) > 0.25


def test_grpo_plays_in_the_environment(trl, load, tokenizer, tuned, small, tmp_path):
    trainer = trl.GRPOTrainer(
        copy.deepcopy(tuned),
        args=trl.GRPOConfig(tmp_path, **SAMPLING, **SETTINGS),
        train_dataset=load("grpo", ["single"]),
        processing_class=copy.deepcopy(tokenizer),
        environment_factory=toolglot.environment(small),
    )
    # Only calls that reach the environment earn anything in this row.
    assert max(logged(trainer, "reward")) > 0.25
