"""The reward function for TRL's GRPOTrainer."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from toolglot.canonical import Json
from toolglot.errors import UsageError
from toolglot.evaluation.raw_text import read_call, read_text
from toolglot.lenient_json import listed, mapping, mappings
from toolglot.metrics.gold import Predicted
from toolglot.metrics.steps import Step
from toolglot.records import Rejected
from toolglot.snapshots.snapshot import Snapshot, load_snapshot
from toolglot.training.grading import Grader


@dataclass(frozen=True)
class Reward:
    grader: Grader
    __name__ = "toolglot"  # TRL logs a reward under it

    def __call__(self, completions: Sequence[Json], id: Sequence[str], **_: object) -> list[float]:
        if isinstance(id, str) or len(completions) != len(id):
            raise UsageError("a reward takes a list of completions, and a list of as many ids")
        return [
            self._of(completion, self.grader.step(row))
            for completion, row in zip(completions, id, strict=True)
        ]

    def _of(self, completion: Json, step: Step) -> float:
        messages = [{"content": completion}] if isinstance(completion, str) else mappings(completion)
        turn = takewhile(lambda message: message.get("role") != "user", messages)
        try:
            said = [_read(message, step) for message in turn if message.get("role") != "tool"]
        except Rejected:
            return 0.0
        if calling := [calls for calls, _ in said if calls]:
            return self.grader.grade(
                step, [call for calls in calling for call in calls], whole_turn=len(calling) > 1
            )
        return float(not step.calls and any(character.isalpha() for _, words in said for character in words))


def _read(message: Json, step: Step) -> tuple[list[Predicted], str]:
    content = message.get("content")
    parts = [content] if isinstance(content, str) else [mapping(part).get("text") for part in listed(content)]
    calls, words = read_text("".join(part for part in parts if isinstance(part, str)), step.gold.functions)
    return [*map(read_call, listed(message.get("tool_calls"))), *calls], words


def reward(snapshot: Snapshot | str | Path, workspace: str | Path | None = None) -> Reward:
    """A function of `completions` and `id`, as in a `grpo` export, that gives each a number from 0 to 1."""
    return Reward(Grader(load_snapshot(snapshot, workspace)))
