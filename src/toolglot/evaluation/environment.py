"""The environment in which a model is tested: the row's user speaks, and the snapshot answers the calls."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from toolglot.canonical import Json, JsonObject, to_json
from toolglot.conversation import Call, call_id, calls_in, result_message
from toolglot.evaluation.search import Searcher
from toolglot.importers.files import decode, unreadable
from toolglot.importers.table import FORMATS
from toolglot.markup import call_markup
from toolglot.metrics.comparison import closest, possible_pairs
from toolglot.metrics.gold import Gold, Predicted, Prediction
from toolglot.models.completions import ToolCall
from toolglot.models.model import Model
from toolglot.records import Rejected, ServerRefused
from toolglot.roles.compact_prompts import prompts_for
from toolglot.roles.rollout import Rollout, play
from toolglot.snapshots.recorded import Recorded
from toolglot.tools import SEARCH

_SPARE_ASKS = 4  # for searches and look-ups
_NOT_RECORDED = {"error": "This call has no result."}


@dataclass(frozen=True)
class _Turn:
    start: int  # how many of the gold messages lead up to it
    asks: int  # how often the model may call
    is_free: bool = False  # whether its calls are answered, and it goes on from there
    gold_turn: int | None = None


async def predict(
    model: Model, searcher: Searcher, recorded: Recorded, gold: Gold, *, gold_history: bool
) -> Prediction:
    try:
        await play(testing := _Testing(model, searcher, recorded, gold, _turns(gold, gold_history)))
    except ServerRefused as refusal:
        return Prediction(unscored=refusal.detail)
    return Prediction(testing.made, testing.replies, error=testing.error)


def _turns(gold: Gold, gold_history: bool) -> list[_Turn]:
    calling = [at for at, message in enumerate(gold.messages) if calls_in(message)]
    users = [at for at, message in enumerate(gold.messages) if message["role"] == "user"]
    if gold.is_dialogue:
        asks = Counter(gold.turns.values())
        return [_Turn(at + 1, asks[number] + _SPARE_ASKS, True, number) for number, at in enumerate(users)]
    format = FORMATS.get(gold.source)
    # What a user says after a call answers the gold turns, so the model's own cannot lead up to it.
    if calling and (gold_history or users[-1] > calling[0] or (format and format.needs_gold_history)):
        turns = [_Turn(at, 1, gold_turn=number) for number, at in enumerate(calling)]
        return sorted([*turns, *(_Turn(at, 0) for at in gold.replies)], key=lambda turn: turn.start)
    # In a built row, the earlier turns lack a value, so any call there is needless.
    lacking = [_Turn(at + 1, 1) for at in users[:-1] if gold.verification != "imported"]
    return [*lacking, _Turn(users[-1] + 1, len(gold.calls) + _SPARE_ASKS, is_free=True)]


class _Testing:
    """A wrong call is noted, and gets the result of the closest gold call of its tool."""

    def __init__(
        self, model: Model, searcher: Searcher, recorded: Recorded, gold: Gold, turns: list[_Turn]
    ) -> None:
        self.searcher, self.recorded, self.gold, self.turns = searcher, recorded, gold, turns
        self.rollout = Rollout(model, prompts_for(model.role).opening, gold.source)
        self.tools: dict[str, JsonObject] = {}
        self._offer(gold.offered.values())
        self.waiting = [call for call in gold.calls if not call.is_search]
        self.made: list[Predicted] = []
        self.replies: list[str] = []
        self.error: str | None = None

    def _offer(self, functions: Iterable[JsonObject]) -> None:
        self.tools |= {function["name"]: {"type": "function", "function": function} for function in functions}

    async def start_turn(self) -> bool:
        if not self.turns:
            return False
        self.turn = self.turns.pop(0)
        self.asks_left, self.calls_left = self.turn.asks, max(len(self.waiting), 1)
        self.rollout.messages = self.gold.messages[: self.turn.start]
        for message in self.rollout.messages:
            if message["role"] == "tool" and message["name"] == SEARCH:
                self._offer(self.gold.results[message["tool_call_id"]]["tools"])
        return True

    def may_call(self) -> bool:
        """Until the model has made as many calls as the row has, or in a dialogue until it speaks."""
        return self.asks_left > 0 and (self.calls_left > 0 or self.gold.is_dialogue)

    async def accept(self, calls: list[ToolCall]) -> list[Call]:
        made = [
            Predicted(call.name, decode(to_json(call.arguments)), turn=self.turn.gold_turn) for call in calls
        ]
        self.made += made
        self.asks_left -= 1
        self.calls_left -= sum(call.name != SEARCH for call in calls)
        at = len(self.rollout.messages)
        return [
            Call(id=call_id("", [at, position]), app="", name=call.name, arguments=call.arguments)
            for position, call in enumerate(made if self.turn.is_free else ())
        ]

    async def run(self, calls: list[Call]) -> None:
        made = [self.gold.index.settled(call, self.gold) for call in self.made[-len(calls) :]]
        pairs = closest(possible_pairs(self.gold, self.waiting, made))
        self.waiting = [call for call in self.waiting if all(call is not pair.gold for pair in pairs)]
        results: dict[int, Json] = {pair.position: self.gold.results.get(pair.gold.id) for pair in pairs}
        for position, call in enumerate(calls):
            if position not in results and self.gold.is_free_look(made[position]):
                self.calls_left += 1
                results[position] = self.recorded.result(self.gold, made[position]) or _NOT_RECORDED
            if call.is_search and SEARCH in self.tools:
                self._offer(found := await self.searcher.find(call.arguments, self.gold))
                results[position] = {"tools": found}
        self.rollout.messages += [
            result_message(call, results.get(position, _NOT_RECORDED)) for position, call in enumerate(calls)
        ]

    async def hear(self, text: str) -> None:
        if call_markup(text, self.tools):
            raise unreadable(f"it wrote a call as text: {text[:200]}")
        # Replies are compared with those that follow results.
        has_results = self.turn.gold_turn in (None, *self.gold.turns.values())
        self.replies += [text] if self.turn.is_free and has_results else []

    async def reply(self) -> None:
        if self.gold.replies and (self.turn.is_free or not self.turn.asks):
            try:
                self.replies.append((await self.rollout.ask(list(self.tools.values()), may_call=False)).text)
            except ServerRefused:
                raise
            except Rejected:
                self.replies.append("")

    def fail(self, rejected: Rejected) -> None:
        if isinstance(rejected, ServerRefused):
            raise rejected
        self.error = rejected.detail
        if self.turn.gold_turn is None:
            self.turns = []
