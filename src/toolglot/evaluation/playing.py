"""A model plays a row, and the snapshot answers its calls."""

from contextlib import suppress
from dataclasses import dataclass

from toolglot.canonical import Json, JsonObject, to_json
from toolglot.conversation import SEARCH, call_id, calling, on_the_wire, returned
from toolglot.evaluation.gold import Gold, Shelf
from toolglot.evaluation.pairing import closest, possible_pairs
from toolglot.evaluation.predictions import Predicted, Prediction
from toolglot.evaluation.searching import Searcher
from toolglot.imports.files import decode, unreadable
from toolglot.models.model import Model, Question
from toolglot.models.replies import Reply, is_call_as_text
from toolglot.records import Rejected
from toolglot.rows import Call

_SPARE_SEARCHES = 4
_NOT_RECORDED = {"error": "This call has no result."}


class Examinee(Model):
    """A model under test may be too weak for the proof. That is a low score, and no fault of its server."""

    _PROOF = "accepted"

    def _fault_in_proof(self, completion: JsonObject) -> None:
        return None


@dataclass(frozen=True)
class Player:
    model: Model
    shelf: Shelf
    searcher: Searcher
    gold_history: bool

    async def play(self, gold: Gold) -> Prediction:
        game = _Game(self, gold)
        first_call = next((at for at, turn in enumerate(gold.messages) if "tool_calls" in turn), None)
        # What a user says after a call answers the gold turns, so the model's own cannot lead up to it.
        goes_on = first_call and any(turn["role"] == "user" for turn in gold.messages[first_call:])
        if first_call and (self.gold_history or goes_on or gold.source == "api-bank"):
            await game.from_gold_history()
        else:
            with suppress(Rejected):
                await game.freely()
        return Prediction(game.made, game.replies, error=game.error)


class _Game:
    def __init__(self, player: Player, gold: Gold) -> None:
        self.model, self.shelf, self.searcher, self.gold = player.model, player.shelf, player.searcher, gold
        self.callable = dict(gold.offered)  # grows with each search
        self.waiting = [call for call in gold.calls if call.name != SEARCH]
        self.restored: dict[int, JsonObject] = {}
        self.made: list[Predicted] = []
        self.replies: list[str] = []
        self.error: str | None = None

    async def from_gold_history(self) -> None:
        gold, turn = self.gold, 0
        for at, message in enumerate(gold.messages):
            if "tool_calls" in message:
                with suppress(Rejected):
                    await self._calling_turn(gold.messages[:at], turn)
                turn += 1
            elif message["role"] == "tool" and message["name"] == SEARCH:
                self.callable |= {
                    found["name"]: found for found in gold.results[message["tool_call_id"]]["tools"]
                }
            elif at in gold.replies:
                await self._reply(gold.messages[:at])

    async def freely(self) -> None:
        """It ends when the model stops calling, or has made as many calls as the row has."""
        gold, due = self.gold, len(self.waiting)
        users = [at for at, message in enumerate(gold.messages) if message["role"] == "user"]
        if gold.shape == "clarify":  # any call before the missing value is given is needless
            await self._calling_turn(gold.messages[: users[0] + 1])
        turns, calls = gold.messages[: users[-1] + 1], 0
        for _ in range(len(gold.calls) + _SPARE_SEARCHES):
            reply = await self._calling_turn(turns)
            if not reply.calls:
                self.replies.append(reply.text)
                return
            turns += await self._answered(reply, len(turns))
            calls += sum(call.name != SEARCH for call in reply.calls)
            if calls >= max(due, 1):
                break
        if gold.replies:
            await self._reply(turns)

    async def _calling_turn(self, turns: list[JsonObject], turn: int | None = None) -> Reply:
        try:
            reply = await self._ask(turns, may_call=True)
            if not reply.calls and is_call_as_text({"content": reply.text}):
                raise unreadable(f"it wrote a call as text: {reply.text[:200]}")
            self.made += [
                Predicted(call.name, decode(to_json(call.arguments)), turn=turn) for call in reply.calls
            ]
        except Rejected as rejected:
            self.error = rejected.detail
            raise
        return reply

    async def _reply(self, turns: list[JsonObject]) -> None:
        try:
            self.replies.append((await self._ask(turns, may_call=False)).text)
        except Rejected:
            self.replies.append("")

    async def _ask(self, turns: list[JsonObject], *, may_call: bool) -> Reply:
        opening = []
        if not self.model.role.is_compact:
            system = turns[0]["content"] if turns[0]["role"] == "system" else None
            opening = self.model.prompts.render("answer/solve", system=system)
        messages = [*opening, *map(on_the_wire, turns[bool(opening) and turns[0]["role"] == "system" :])]
        question = Question(
            messages,
            tools=[{"type": "function", "function": function} for function in self.callable.values()],
            may_call=may_call,
            source=self.gold.source,
            restored={at + len(messages) - len(turns): message for at, message in self.restored.items()},
        )
        return await self.model.ask(question)

    async def _answered(self, reply: Reply, at: int) -> list[JsonObject]:
        """The model's turn and its results. A call gets the result of the closest gold call of its tool."""
        made = self.made[-len(reply.calls) :]
        pairs = closest(
            possible_pairs(self.gold, self.waiting, [self.shelf.settled(call, self.gold) for call in made])
        )
        self.waiting = [call for call in self.waiting if all(call is not pair.gold for pair in pairs)]
        results: dict[int, Json] = {pair.position: self.gold.results.get(pair.gold.id) for pair in pairs}
        calls = []
        for position, call in enumerate(made):
            calls.append(
                Call(id=call_id("", [at, position]), app="", name=call.name, arguments=call.arguments)
            )
            if call.name == SEARCH and SEARCH in self.callable:
                found = await self.searcher.find(call.arguments, self.gold)
                self.callable |= {function["name"]: function for function in found}
                results[position] = {"tools": found}
        turn = calling(calls)
        self.restored[at] = reply.restore(turn)
        return [
            turn,
            *(returned(call, results.get(position, _NOT_RECORDED)) for position, call in enumerate(calls)),
        ]
