"""Prompts for TRL's GRPOTrainer. Their ids are those that `toolglot.reward` and `toolglot.environment` take."""

from collections.abc import Callable
from functools import partial

from toolglot.canonical import JsonObject
from toolglot.exports.format import StepFormat, gold_of
from toolglot.exports.trl import card
from toolglot.metrics.gold import ToolIndex
from toolglot.metrics.steps import environment_name, steps_of
from toolglot.rows import Row
from toolglot.snapshots.snapshot import Snapshot


def converter(snapshot: Snapshot) -> Callable[[Row], list[JsonObject]]:
    index = ToolIndex(snapshot.tools())

    def lines(row: Row) -> list[JsonObject]:
        gold = gold_of(row, index)
        environment = environment_name(gold)
        return [
            {"id": step.id, "environment": environment, "prompt": step.prompt, "tools": row.tools}
            for step in steps_of(gold)
            # No rule can tell a true report of results from a false one.
            if step.calls or not step.follows_results
        ]

    return lines


FORMAT = StepFormat(converter, partial(card, texts=["id", "environment"], lists=["prompt", "tools"]))
