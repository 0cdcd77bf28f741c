"""Do the sample's rows teach? Fine-tune SmolLM2 on them, and on as many public rows, and score both.

    python benchmarks/teaching.py OUT BFCL_DATA CONTROL_FORMAT CONTROL_PATH

It needs the extra `train`. Models and answers are kept in OUT, so that a stopped run goes on where it was.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import toolglot
from toolglot.canonical import stable_number
from toolglot.evaluation.tally import Scores, difference, rate
from toolglot.evaluation.terms import in_points

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def imported(out, name, format, path):
    if not (out / "snapshots" / name).exists():
        command = ["import", format, path, "--name", name, "--workspace", out]
        subprocess.run([sys.executable, "-m", "toolglot", *command], check=True)
    return toolglot.load_snapshot(name, out)


def exported(out, snapshot, format, split, most):
    """The lines of a fixed sample of rows."""
    ids = sorted((row["id"] for row in snapshot.rows(split, ["id"])), key=stable_number)[:most]
    toolglot.export(snapshot, format, folder := out / "exports" / f"{snapshot.manifest.name}-{format}")
    rows = {id: [] for id in ids}
    for line in (
        json.loads(line) for file in folder.glob("*.jsonl") for line in file.read_bytes().splitlines()
    ):
        rows.get(line["id"], rows.get(line["id"].rpartition("-")[0], [])).append(line)
    return rows


def load(model):
    import trl
    from transformers import AutoModelForCausalLM, AutoTokenizer

    # SmolLM2's own template ignores tools. Qwen2.5's has the same special tokens, and prints whole definitions.
    template = (Path(trl.__file__).parent / "chat_templates" / "qwen2_5.jinja").read_text(encoding="utf-8")
    return AutoModelForCausalLM.from_pretrained(model, dtype="float32"), AutoTokenizer.from_pretrained(
        model, chat_template=template
    )


def tuned(base, rows, folder, epochs):
    from datasets import Dataset, Features, Json, List
    from trl import SFTConfig, SFTTrainer

    if not (folder / "model.safetensors").exists():
        model, tokenizer = load(base)
        columns = Features({"messages": List(Json()), "tools": List(Json())})
        lines = [{name: line[name] for name in columns} for [line] in rows.values()]
        settings = SFTConfig(
            str(folder),
            num_train_epochs=epochs,
            per_device_train_batch_size=1,
            gradient_accumulation_steps=2,
            learning_rate=2e-4,
            assistant_only_loss=True,
            max_length=None,  # the default, 1,024 tokens, would cut answers off
            bf16=False,
            activation_checkpointing=False,
            save_strategy="no",
            report_to="none",
        )
        trainer = SFTTrainer(
            model, settings, train_dataset=Dataset.from_list(lines, columns), processing_class=tokenizer
        )
        trainer.train()
        trainer.save_model()
    return folder


def failed_rows(model, snapshot, rows, file):
    """A row is right if every decision in it is, each made after the row's own history."""
    answers = json.loads(file.read_text()) if file.exists() else {}
    if waiting := [line for lines in rows.values() for line in lines if line["id"] not in answers]:
        weights, tokenizer = load(model)
    for line in waiting:
        prompt = tokenizer.apply_chat_template(
            line["prompt"], tools=line["tools"], add_generation_prompt=True, return_tensors="pt"
        )
        written = weights.generate(**prompt, max_new_tokens=160, do_sample=False, use_cache=True)
        answers[line["id"]] = tokenizer.decode(
            written[0, prompt["input_ids"].shape[1] :], skip_special_tokens=True
        )
        file.write_text(json.dumps(answers))
    reward = toolglot.reward(snapshot)
    ids = {row: [line["id"] for line in lines] for row, lines in rows.items()}
    return [row for row, own in ids.items() if min(reward([answers[id] for id in own], own)) < 1]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("bfcl", type=Path, help="the folder `data` of the package bfcl-eval")
    parser.add_argument("control_format", help="as for `toolglot import`")
    parser.add_argument("control_path", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--rows", type=int, help="train on at most this many")
    parser.add_argument("--questions", type=int, default=100, help="the most in each test")
    options = parser.parse_args()
    out, sample = options.out, toolglot.load_snapshot("sample", options.out)

    own = exported(out, sample, "trl", "train", options.rows)
    control = exported(
        out, imported(out, "control", options.control_format, options.control_path), "trl", "all", len(own)
    )
    if len(control) < len(own):
        sys.exit(f"The control has {len(control)} rows, and needs {len(own)}.")
    models = {
        "untuned": options.model,
        "sample": tuned(options.model, own, out / "sample-model", options.epochs),
        "control": tuned(options.model, control, out / "control-model", options.epochs),
    }
    tests = {"held-out tools": (sample, "test")} | {
        f"BFCL {category}": (
            imported(out, category, "bfcl", options.bfcl / f"BFCL_v4_{category}.json"),
            "all",
        )
        for category in ("simple_python", "irrelevance")
    }

    print(
        f"{options.model}, {options.epochs} × {len(own)} rows. Rows right, in per cent, with 95% intervals.\n"
    )
    print(
        "| Test | Rows | Untuned | Sample | Control | Sample − untuned | Sample − control |\n"
        + "|---" * 7
        + "|"
    )
    for test, (snapshot, split) in tests.items():
        rows, scores, cells = exported(out, snapshot, "grpo", split, options.questions), {}, []
        for name, model in models.items():
            failed = failed_rows(model, snapshot, rows, out / f"{name} on {test}.json")
            scores[name] = Scores.model_construct(model=name, failed=failed)
            right = rate(np.array([row not in failed for row in rows], float), np.ones(len(rows)))
            cells.append(f"{100 * right.value:.0f} ({100 * right.low:.0f}–{100 * right.high:.0f})")
        cells += [
            in_points(difference(set(rows), scores["sample"], scores[other]))
            for other in ("untuned", "control")
        ]
        print(f"| {test} | {len(rows)} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
