"""Time the reward on raw completions for the sample's prompts: python benchmarks/reward.py

Each prompt gets eight: its own answer, the same with a wrong value, cut off, repeated, and other prompts' answers.
"""

import json
import random
import time

import toolglot
from toolglot.conversation import calls_in
from toolglot.metrics.steps import steps_of


def written(message):
    calls = (json.dumps(call["function"], ensure_ascii=False) for call in calls_in(message))
    return "\n".join(f"<tool_call>\n{call}\n</tool_call>" for call in calls) or message["content"]


def main():
    golds = toolglot.reward("sample").grader.golds.values()
    answers = {
        step.id: written(step.message)
        for gold in golds
        for step in steps_of(gold)
        if step.calls or not step.follows_results
    }
    others = random.Random(0)
    groups = {
        id: [own, own.replace('"}}', 'x"}}'), own[:-20], own * 2, *others.sample([*answers.values()], 4)]
        for id, own in answers.items()
    }
    reward = toolglot.reward("sample")
    for epoch in ("first", "second"):
        start = time.perf_counter()
        scores = [score for id, group in groups.items() for score in reward(group, [id] * len(group))]
        speed = len(scores) / (time.perf_counter() - start)
        print(
            f"{epoch} pass: {len(scores)} completions, {speed:.0f} a second, mean {sum(scores) / len(scores):.2f}"
        )


if __name__ == "__main__":
    main()
