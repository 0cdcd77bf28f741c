"""The solver plays a dialogue with a user who answers it. Its reads are free, and its writes must be the plan's."""

from dataclasses import replace

from toolglot.canonical import Json, to_json
from toolglot.checks.conversations import Conversation, check_conversation
from toolglot.checks.grounding import mentions
from toolglot.conversation import Call, call_text, result_message, text_message, user_texts
from toolglot.field_names import record_ids
from toolglot.models.completions import ToolCall
from toolglot.records import CallFailed, Reason, Rejected
from toolglot.roles.solving import Solver, Solving, disagreed
from toolglot.roles.user import User
from toolglot.roles.world import is_same_call
from toolglot.rows import Candidate
from toolglot.shapes.table import SHAPES

MOST_USER_TURNS, MOST_CALLS = 8, 16
_SHORTEST_ID = 4  # a shorter one may be any number


class Dialogue(Solving):
    def __init__(self, solver: Solver, candidate: Candidate) -> None:
        super().__init__(solver, candidate)
        goals = [turn.goal for turn in candidate.turns]
        model = solver.user(candidate.language)
        self.user = User(model, candidate.language, candidate.persona, goals, self.rollout.source)
        self.is_new_goal = True  # whether the user's last message was the first for its goal
        self.made_before_goal = 0
        self.has_met_error = False

    def _planned(self, *expects: str) -> list[Call]:
        calls = (call for turn in self.candidate.turns if turn.expects in expects for call in turn.calls)
        return list(map(_with_values, calls))

    def _is_among(self, call: Call, others: list[Call]) -> bool:
        tool = self.toolbox[call.name]
        return any(
            is_same_call(tool, call.arguments, self.toolbox[one.name], one.arguments) for one in others
        )

    async def start_turn(self) -> bool:
        spoken, text = len(user_texts(self.rollout.messages)), self.candidate.query
        if spoken:
            at = self.user.at
            if (
                self._is_surely_over()
                or (said := await self.user.next_message(self.rollout.messages)) is None
            ):
                return False
            if spoken == MOST_USER_TURNS:
                raise disagreed(f"{spoken} turns did not meet the user's goals")
            self._check_knowledge(text := said)
            self.is_new_goal = self.user.at > at
            self.made_before_goal = len(self.made) if self.is_new_goal else self.made_before_goal
        self.rollout.messages.append(text_message("user", text))
        return True

    def _is_surely_over(self) -> bool:
        """Spares asking the user whether the last goal is met."""
        turn, recent = self.candidate.turns[self.user.at], self.made[self.made_before_goal :]
        is_served = all(self._is_among(_with_values(call), recent) for call in turn.calls)
        return turn is self.candidate.turns[-1] and is_served

    def _check_knowledge(self, text: str) -> None:
        told = [self.candidate.persona, *self.user.goals]
        told += [message["content"] for message in self.rollout.messages if message["role"] != "tool"]
        for found in sorted(record_ids(list(self.results.values()))):
            if len(found) >= _SHORTEST_ID and mentions(text, found) and not mentions(" ".join(told), found):
                raise Rejected(
                    Reason.BAD_USER_TURN, f"the user says {found}, which only a result has told: {text}"
                )

    def may_call(self) -> bool:
        return True

    async def accept(self, calls: list[ToolCall]) -> list[Call]:
        self.unaccepted = self.unplanned(calls)
        if len(self.made) + len(calls) > MOST_CALLS:
            raise disagreed(f"it made more than {MOST_CALLS} calls")
        accepted = list(map(self.checked, self.unaccepted))
        for call in accepted:
            self._check_allowed(call)
        self.unaccepted = []
        return accepted

    def _check_allowed(self, call: Call) -> None:
        tool, shown = self.toolbox[call.name], call_text(call.name, call.arguments)
        if self.toolbox.verification(tool.name) != "executed":
            raise disagreed(f"it called {shown}, which cannot be run")
        is_forbidden = any(one.name == call.name for one in self._planned("refuse"))
        # Under a policy, it may take a look to learn that it must refuse.
        if is_forbidden and (tool.effect == "write" or not self.solver.agent.system_prompt):
            raise Rejected(Reason.AGAINST_POLICY, f"it called {shown}, and should have refused")
        if tool.effect == "read":
            return
        planned = [one for one in self._planned("call", "fail") if self.toolbox[one.name].effect == "write"]
        if not (self._is_among(call, planned) or (planned and self.world.can_compare(tool))):
            meant = "; ".join(call_text(one.name, one.arguments) for one in planned)
            raise disagreed(f"it called {shown}; the writer meant {meant or 'no write'}")
        if self.solver.agent.confirm_writes and self.is_new_goal:
            if len(user_texts(self.rollout.messages)) == 1:
                raise Rejected(Reason.AGAINST_POLICY, f"it called {shown} without asking")
            self.doubts.append(f"the user may not have said yes to {shown}")

    async def run(self, calls: list[Call]) -> None:
        self.made += calls
        for call in calls:
            try:
                result: Json = await self.result_of(self.toolbox[call.name], call.arguments)
            except CallFailed as failure:
                if (result := failure.error) is None:
                    raise
                self.has_met_error = True
            self.results[call.id] = result
            self.rollout.messages.append(result_message(call, result))

    async def hear(self, text: str) -> None:
        self.say(text)

    async def reply(self) -> None:
        """Never due: the solver is always free to call."""

    async def finish(self) -> Conversation:
        planned = self._planned("call")
        writes = [call for call in planned if self.toolbox[call.name].effect == "write"]
        if not await self.world.ends_like(writes):
            made = [[write.tool.name, write.arguments] for write in self.world.writes]
            meant = [[call.name, call.arguments] for call in writes]
            raise disagreed(f"its writes were {to_json(made)}; the writer meant {to_json(meant)}")
        # A judge can tell whether an earlier result had the answer. Code cannot.
        self.doubts += [
            f"the writer also meant {call_text(call.name, call.arguments)}"
            for call in planned
            if call not in writes and not any(made.name == call.name for made in self.made)
        ]
        if self._planned("fail") and not self.has_met_error:
            self.shape = SHAPES[self.shape].otherwise
        asks_first = self.solver.agent.confirm_writes
        conversation = replace(
            self.conversation(),
            is_forbidden=bool(self._planned("refuse")),
            need_a_yes=tuple(sorted({write.tool.name for write in self.world.writes if asks_first})),
        )
        self.doubts += check_conversation(conversation)
        return conversation


def _with_values(call: Call) -> Call:
    taken = {one.argument: one.value for one in call.depends_on if one.value is not None}
    return call.updated(arguments=call.arguments | taken)
