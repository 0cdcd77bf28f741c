"""A model plays a whole conversation against a server that can be reset, and is scored by what it leaves behind."""

from contextlib import suppress
from dataclasses import dataclass

from toolglot.apis.executors import Executors, writes_before
from toolglot.apis.outcomes import CallOutcome, Write
from toolglot.arguments import fault_in, without_unset
from toolglot.canonical import Json, JsonObject
from toolglot.conversation import Call, call_id, result_message, text_message, user_texts
from toolglot.errors import ToolglotError
from toolglot.metrics.gold import Gold
from toolglot.models.completions import ToolCall
from toolglot.models.model import Model
from toolglot.records import Rejected, ServerRefused
from toolglot.roles.compact_prompts import prompts_for
from toolglot.roles.dialogue import MOST_CALLS, MOST_USER_TURNS
from toolglot.roles.rollout import Rollout, play
from toolglot.roles.user import User
from toolglot.roles.world import is_same_call
from toolglot.thinning import excerpt
from toolglot.tools import SEARCH, Tool


@dataclass(frozen=True)
class LiveTrials:
    model: Model
    user: Model | None  # without one, the row's own messages are said in order
    executors: Executors
    max_chars: int

    def suits(self, gold: Gold) -> bool:
        """A row that changes something, or that must not. Any other ends in the same state whatever is done."""
        changing = [gold.index.by_name[name] for name in gold.offered if gold.effect(name) == "write"]
        is_telling = bool(gold.writes) or gold.shape == "refuse"
        is_safe = bool(changing) and all(map(self.executors.is_resettable, changing))
        return gold.verification == "executed" and is_telling and is_safe and SEARCH not in gold.offered

    async def passes(self, gold: Gold, trial: int) -> bool:
        await play(playing := _Playing(self, gold, trial))
        meant: list[Write] = []
        for call in gold.writes:
            await self.call(gold.index.by_name[call.name], call.arguments, meant)
        made = playing.writes
        if playing.has_failed:
            return False
        if len(made) == len(meant) and all(
            is_same_call(*one[:2], *other[:2]) for one, other in zip(made, meant, strict=True)
        ):
            return True
        for state in (self.executors.state_of(write.tool) for write in made + meant):
            if (
                not state
                or (await self.call(state, {}, made)).result != (await self.call(state, {}, meant)).result
            ):
                return False
        return True

    async def call(self, tool: Tool, arguments: JsonObject, writes: list[Write]) -> CallOutcome:
        """A write that works is added to `writes`."""
        await self.executors.start_clean(tool)
        outcome = await self.executors.call(tool, arguments, writes_before(tool, writes))
        if outcome.temporary and outcome.status != 500:  # which would be no fault of the model's
            raise ToolglotError(f"the live evaluation cannot go on: {tool.name}: {outcome.evidence}")
        writes += (
            [Write(tool, arguments, outcome.result)] if outcome.is_alive and tool.effect == "write" else []
        )
        return outcome


class _Playing:
    def __init__(self, trials: LiveTrials, gold: Gold, trial: int) -> None:
        self.trials, self.gold, self.script = trials, gold, user_texts(gold.messages)
        self.rollout = Rollout(
            trials.model, prompts_for(trials.model.role).opening, gold.source, f"trial {trial}"
        )
        self.rollout.messages = [message for message in gold.messages[:1] if message["role"] == "system"]
        self.tools = {
            name: {"type": "function", "function": function} for name, function in gold.offered.items()
        }
        goals = [f"To get across, unless that is done: {text}" for text in self.script]
        persona = "Someone who said all this in an earlier talk: " + " / ".join(self.script)
        self.user = trials.user and User(trials.user, gold.language, persona, goals, gold.source)
        self.writes: list[Write] = []
        self.calls, self.has_failed = 0, False

    async def start_turn(self) -> bool:
        spoken = len(user_texts(self.rollout.messages))
        if self.has_failed or spoken >= 2 * MOST_USER_TURNS:
            return False
        text = next(iter(self.script[spoken:]), None)
        if spoken and self.user:
            with suppress(Rejected):  # then the row's own message will do
                text = await self.user.next_message(self.rollout.messages)
        self.rollout.messages += [text_message("user", text)] if text else []
        return bool(text)

    def may_call(self) -> bool:
        return self.calls < 2 * MOST_CALLS

    async def accept(self, calls: list[ToolCall]) -> list[Call]:
        first, self.calls = self.calls, self.calls + len(calls)
        return [
            Call(id=call_id("", number), app="", name=call.name, arguments=call.arguments)
            for number, call in enumerate(calls, first)
        ]

    async def run(self, calls: list[Call]) -> None:
        for call in calls:
            self.rollout.messages.append(result_message(call, await self._result(call)))

    async def _result(self, call: Call) -> Json:
        if not (call.name in self.tools and (tool := self.gold.index.by_name.get(call.name))):
            return {"error": "There is no such tool."}
        if fault := fault_in(tool, arguments := without_unset(tool, call.arguments)):
            return {"error": fault}
        outcome = await self.trials.call(tool, arguments, self.writes)
        if not outcome.is_answer:
            return outcome.error or {"error": outcome.evidence}
        return excerpt(outcome.shown, self.trials.max_chars)[0]

    async def hear(self, text: str) -> None:
        self.rollout.messages.append(text_message("assistant", text))

    async def reply(self) -> None:
        self.has_failed = True  # it never stopped calling

    def fail(self, rejected: Rejected) -> None:
        if isinstance(rejected, ServerRefused):
            raise rejected
        self.has_failed = True
