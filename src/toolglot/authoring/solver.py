"""The solver plays a candidate blind, turn by turn, until it has made the intended calls or strayed."""

import re
from dataclasses import dataclass

from toolglot.authoring.results import Results
from toolglot.canonical import Json, JsonObject, stable_number, to_json
from toolglot.checks.agreement import differ_in_free_text_only, differing, resolved, same_result
from toolglot.checks.arguments import fault_in, without_unset
from toolglot.checks.candidates import check_language
from toolglot.checks.faithfulness import unsupported
from toolglot.conversation import SEARCH, call_id, calling, on_the_wire, returned, said
from toolglot.models.model import Model, Question
from toolglot.models.replies import Reply, ToolCall, is_call_as_text
from toolglot.planning.quotas import Planner
from toolglot.planning.search import SEARCH_TOOL, search_result
from toolglot.probing.records import Sample
from toolglot.recipes.languages import language_name
from toolglot.records import Reason, Rejected
from toolglot.rows import Call, Candidate, Row
from toolglot.shapes.table import SHAPES
from toolglot.sources.labels import GLOBAL, OTHER
from toolglot.structure import assemble_row
from toolglot.tools import Tool, sources_of

_MOST_SEARCHES = 6
_ONLY_A_QUESTION = re.compile(r"[^.!。！]*[?？؟]")


@dataclass(frozen=True)
class Solver:
    model: Model
    planner: Planner
    results: Results
    distractors: int

    async def solve(self, candidate: Candidate) -> Row:
        return await _Dialogue(self, candidate).play()


class _Dialogue:
    def __init__(self, solver: Solver, candidate: Candidate) -> None:
        self.solver, self.candidate = solver, candidate
        self.toolbox, self.shape = solver.planner.toolbox, SHAPES[candidate.shape]
        self.needed = [self.toolbox[name] for name in dict.fromkeys(call.name for call in candidate.calls)]
        self.verification = self.toolbox.verification(candidate.tool)
        self.offered = self._offer()
        self.callable = {tool.name: tool for tool in self.offered}  # grows with each search
        self.pending = [] if self.shape.hides_tool else list(candidate.calls)
        self.made: list[Call] = []
        self.results: dict[str, Json] = {}
        self.turns = [said("user", candidate.query)]
        self.restored: dict[int, JsonObject] = {}

    def _offer(self) -> list[Tool]:
        if self.shape.searches:
            return [SEARCH_TOOL]
        row = self.candidate.id
        wanted = [*self.needed, *self.shape.also_offers(self.toolbox, self.needed[0], row)]
        count = max(self.solver.distractors, self.shape.hides_tool)
        distractors = self.toolbox.distractors([tool.name for tool in wanted], count, row)
        tools = distractors if self.shape.hides_tool else wanted + distractors
        return sorted(tools, key=lambda tool: stable_number(row, tool.name))

    async def play(self) -> Row:
        if self.candidate.follow_up:
            self._say(await self._words("asked for the missing value"))
            await self._test("asks", Reason.SOLVER_DISAGREED)
            self.turns.append(said("user", self.candidate.follow_up))
        while self.pending:
            await self._calling_turn()
        if sum(call.name == SEARCH for call in self.made) < self.shape.searches:
            raise Rejected(
                Reason.SOLVER_DISAGREED, "one search found every tool, so there was nothing to plan"
            )
        if self.shape.hides_tool:
            self._say(_refusal(await self._words("said that no tool fits")))
            await self._test("declines", Reason.SOLVER_DISAGREED)
        elif self.verification != "schema":
            self._say(await self._reply())
        if self.verification == "simulated" and self.made:
            await self._test("is_plausible", Reason.BAD_SIMULATION)
        return self._row()

    async def _test(self, claim: str, reason: Reason) -> None:
        await self.solver.results.test(self.turns, claim, reason, sources_of(self.needed))

    async def _ask(self, tools: list[Tool], *, may_call: bool = True) -> Reply:
        model = self.solver.model
        if model.role.is_compact:
            opening = [said("system", self.candidate.system)] if self.candidate.system else []
        else:
            opening = model.prompts.render("answer/solve", system=self.candidate.system)
        question = Question(
            [*opening, *map(on_the_wire, self.turns)],
            tools=[tool.definition for tool in tools],
            may_call=may_call,
            source=sources_of(self.needed),
            restored={len(opening) + turn: message for turn, message in self.restored.items()},
        )
        return await model.ask(question)

    async def _words(self, expected: str) -> str:
        """A turn in which the solver is free to call, and is right not to."""
        reply = await self._ask(self.offered)
        if reply.calls:
            raise Rejected(
                Reason.SOLVER_DISAGREED, f"it called {_shown(reply.calls[0])} and should have {expected}"
            )
        return reply.text

    async def _calling_turn(self) -> None:
        reply = await self._ask(list(self.callable.values()))
        if not reply.calls:
            raise Rejected(
                Reason.SOLVER_DISAGREED, f"it did not call {self.pending[0].name}: {reply.text[:200]}"
            )
        # All calls of a turn are matched before any runs: none may use another's result.
        calls = [await self._match(given, number) for number, given in enumerate(reply.calls, len(self.made))]
        turn = calling(calls)
        self.restored[len(self.turns)] = reply.restore(turn)
        self.turns.append(turn)
        self.made += calls
        for call in calls:
            if call.name == SEARCH:
                self.turns.append(returned(call, await self._search(call)))
            elif self.verification != "schema":
                self.results[call.id] = await self.solver.results.of(self.toolbox[call.name], call.arguments)
                self.turns.append(returned(call, self.results[call.id]))
        if self.verification == "schema" and self.pending and any(call.name != SEARCH for call in calls):
            raise Rejected(Reason.SOLVER_DISAGREED, "it waited for a result, and this row can have none")

    async def _match(self, given: ToolCall, number: int) -> Call:
        """The intended call that this one is, with the solver's own spelling of its arguments."""
        if (tool := self.callable.get(given.name)) is None:
            raise Rejected(Reason.SOLVER_DISAGREED, f"it called {given.name:.80}, which was not offered")
        arguments = without_unset(tool, given.arguments)
        if fault := fault_in(tool, arguments):
            raise Rejected(Reason.SOLVER_DISAGREED, f"its call does not fit the schema: {fault}")
        if tool is SEARCH_TOOL:
            return Call(
                id=call_id(self.candidate.id, [SEARCH, number]),
                app=tool.app,
                name=SEARCH,
                arguments=arguments,
            )
        ready = [call for waiting in self.pending if (call := resolved(waiting, self.results))]
        same_tool = [call for call in ready if call.name == tool.name]
        for call in sorted(
            same_tool, key=lambda call: len(differing(tool.parameters, call.arguments, arguments))
        ):
            if await self._agrees(tool, call, arguments):
                self.pending = [waiting for waiting in self.pending if waiting.id != call.id]
                return call.model_copy(update={"arguments": arguments})
        meant = _shown((same_tool or ready)[0]) if ready else "no further call"
        raise Rejected(Reason.SOLVER_DISAGREED, f"it called {_shown(given)}; the writer meant {meant}")

    async def _agrees(self, tool: Tool, intended: Call, arguments: JsonObject) -> bool:
        if not differing(tool.parameters, intended.arguments, arguments):
            return True
        is_safe_to_try = self.verification == "executed" and tool.operation and tool.operation.method == "GET"
        if not (is_safe_to_try and differ_in_free_text_only(tool.parameters, intended, arguments)):
            return False
        one, other = [
            Sample(arguments=given, result=await self.solver.results.of(tool, given))
            for given in (intended.arguments, arguments)
        ]
        return same_result(one, other, self.toolbox.probe(tool.name).samples)

    async def _search(self, call: Call) -> JsonObject:
        if sum(made.name == SEARCH for made in self.made) > _MOST_SEARCHES:
            raise Rejected(Reason.SOLVER_DISAGREED, f"{_MOST_SEARCHES} searches did not lead it to the tool")
        # A twin would be a second right answer.
        twins = self.toolbox.same_job(names := [tool.name for tool in self.needed]) & ~self.toolbox.mask(
            names
        )
        among = self.toolbox.showable_with(self.candidate.tool) & ~twins
        found = await self.solver.planner.search.find(call.arguments["keywords"], among)
        self.callable |= {tool.name: tool for tool in found}
        return search_result(found)

    async def _reply(self) -> str:
        model = self.solver.model
        if not model.role.is_compact:
            # Without the distractors, so that a new one does not make this request new.
            called = dict.fromkeys(call.name for call in self.made)
            reply = await self._ask([self.callable[name] for name in called], may_call=False)
        else:
            shown = [
                (tool, self.solver.planner.pool(self.candidate.language).example(tool.name))
                for tool in self.needed
            ]
            examples = [
                example.model_dump() | {"result": await self.solver.results.of(tool, example.arguments)}
                for tool, example in shown
                if example and example.reply
            ]
            messages = model.prompts.render(
                "answer/reply_compact",
                language=language_name(self.candidate.language),
                examples=examples,
                query=self._asked(),
                results=list(self.results.values()),
            )
            reply = await model.ask(Question(messages, source=sources_of(self.needed)))
        if reply.calls:
            raise Rejected(Reason.SOLVER_DISAGREED, f"it went on to call {_shown(reply.calls[0])}")
        return reply.text

    def _asked(self) -> str:
        return " ".join(turn["content"] for turn in self.turns if turn["role"] == "user")

    def _say(self, text: str) -> None:
        if is_call_as_text({"content": text}):
            raise Rejected(Reason.UNREADABLE_REPLY, f"the solver wrote a call as text: {text[:200]}")
        results, arguments = list(self.results.values()), [call.arguments for call in self.made]
        check_language(text, "reply", self.candidate.language, [results, arguments, self._intended()])
        # A question or a refusal may give examples or point elsewhere; only a report is held to its results.
        known = f"{self._asked()} {self.candidate.system or ''} {to_json(arguments)}"
        if results and (stranger := unsupported(text, self.candidate.language, results, known)):
            raise Rejected(Reason.UNFAITHFUL_REPLY, f"{stranger} is not in the results: {text[:200]}")
        self.turns.append(said("assistant", text))

    def _intended(self) -> list[JsonObject]:
        return [call.arguments for call in self.candidate.calls]

    def _row(self) -> Row:
        candidate, lead = self.candidate, self.needed[0]
        return assemble_row(
            **candidate.model_dump(include={"id", "language", "shape", "query", "thought", "split"}),
            country=lead.country or GLOBAL,
            category=lead.category or OTHER,
            tools=[tool.definition for tool in self.offered],
            messages=[said("system", candidate.system), *self.turns] if candidate.system else self.turns,
            calls=self.made,
            verification=self.verification,
            language_checked=candidate.language_checked,
            scores=candidate.scores,
            source=lead.source,
        )


def _refusal(text: str) -> str:
    if _ONLY_A_QUESTION.fullmatch(text):
        raise Rejected(
            Reason.SOLVER_DISAGREED, f"it asked back, and should have said that no tool fits: {text[:200]}"
        )
    return text


def _shown(call: Call | ToolCall) -> str:
    return f"{call.name}({to_json(call.arguments):.200})"
