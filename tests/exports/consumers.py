"""Reads an export with its consumer's own code: `consumers.py FORMAT FOLDER` prints what that code saw, as JSON.

It runs in the environment that .ci/consumers creates, where toolglot is not installed.
"""

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest.mock import MagicMock


def lines(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def installed(package):
    return Path(find_spec(package).origin).parent


def openai(folder):
    from openai.types.chat import ChatCompletionFunctionToolParam, ChatCompletionMessageParam
    from pydantic import TypeAdapter

    messages, tools = TypeAdapter(ChatCompletionMessageParam), TypeAdapter(ChatCompletionFunctionToolParam)
    # Validation drops unknown keys, and checks the items of an iterable only as they are taken.
    return [
        {
            "messages": [
                {key: list(value) if key == "tool_calls" else value for key, value in checked.items()}
                for checked in map(messages.validate_python, line["messages"])
            ],
            "tools": list(map(tools.validate_python, line["tools"])),
        }
        for file in sorted(folder.glob("*.jsonl"))
        for line in lines(file)
    ]


def trl(folder):
    from datasets import load_dataset
    from transformers.utils.chat_template_utils import render_jinja_template

    template = (installed("trl") / "chat_templates" / "qwen2_5.jinja").read_text(encoding="utf-8")
    return {
        row["id"]: render_jinja_template([row["messages"]], tools=row["tools"], chat_template=template)[0][0]
        for split in load_dataset(str(folder)).values()
        for row in split
    }


def sharegpt(folder):
    from datasets import load_dataset

    # The package's front door and these two modules load PyTorch, and take no part in converting.
    sys.modules["llamafactory.data"] = data = ModuleType("llamafactory.data")
    data.__path__ = [str(installed("llamafactory") / "data")]
    sys.modules["llamafactory.extras.constants"] = MagicMock(DATA_CONFIG="dataset_info.json")
    sys.modules["llamafactory.extras.misc"] = MagicMock()
    from llamafactory.data.converter import get_dataset_converter
    from llamafactory.data.formatter import FunctionFormatter, ToolFormatter
    from llamafactory.data.parser import get_dataset_list

    calls, tools = FunctionFormatter(["{{content}}"], tool_format="qwen"), ToolFormatter(tool_format="qwen")
    seen = {}
    for dataset in get_dataset_list(
        list(json.loads((folder / "dataset_info.json").read_bytes())), str(folder)
    ):
        converter = get_dataset_converter(dataset.formatting, dataset, None)
        for row in load_dataset("json", data_files=str(folder / dataset.dataset_name), split="train"):
            example = converter(row)
            turns = [
                calls.apply(content=turn["content"])[0] if turn["role"] == "function" else turn["content"]
                for turn in example["_prompt"] + example["_response"]
            ]
            seen[row["id"]] = "\n".join([example["_system"], *tools.apply(content=example["_tools"]), *turns])
    return seen


def bfcl(folder):
    """Takes attempts at each row's calls on stdin, and gives the checker's verdict on each."""
    # The real table imports the client of every model.
    sys.modules["bfcl_eval.constants.model_config"] = SimpleNamespace(
        MODEL_CONFIG_MAPPING={"": SimpleNamespace(underscore_to_dot=False)}
    )
    from bfcl_eval.constants.enums import Language
    from bfcl_eval.eval_checker.ast_eval.ast_checker import ast_checker

    attempts, verdicts = json.load(sys.stdin), {}
    for file in folder.glob("**/possible_answer/*.json"):
        for question, answer in zip(lines(file.parent.parent / file.name), lines(file), strict=True):
            category = question["id"].rpartition("_")[0]
            row = question.get("row", question["id"])
            verdicts[row] = [
                ast_checker(
                    question["function"], calls, answer["ground_truth"], Language.PYTHON, category, ""
                )["valid"]
                for calls in attempts.get(row, ())
            ]
    return verdicts


if __name__ == "__main__":
    consumer = {"openai": openai, "trl": trl, "sharegpt": sharegpt, "bfcl": bfcl}[sys.argv[1]]
    print(json.dumps(consumer(Path(sys.argv[2]))))
