"""The solver plays a candidate blind, turn by turn, until it has made the intended calls or strayed."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from toolglot.arguments import differing_arguments, fault_in, without_unset
from toolglot.canonical import Json, JsonObject, stable_number, to_json
from toolglot.checks.agreement import differ_in_free_text_only, resolved, same_result
from toolglot.checks.candidates import check_language
from toolglot.checks.faithfulness import unsupported
from toolglot.conversation import Call, ToolMessage, call_id, result_message, text_message, user_texts
from toolglot.models.completions import ToolCall, is_call_as_text
from toolglot.models.model import Model
from toolglot.planning.tool_search import ToolSearch
from toolglot.planning.toolbox import Toolbox
from toolglot.records import Reason, Rejected
from toolglot.roles.compact_prompts import prompts_for
from toolglot.roles.judge import check_claim
from toolglot.roles.results import Results
from toolglot.roles.rollout import Rollout, play
from toolglot.rows import Candidate, Row
from toolglot.shapes.assembly import assemble_row
from toolglot.shapes.shape import Pool
from toolglot.tools import GLOBAL, OTHER, SEARCH, SEARCH_TOOL, Sample, Tool, search_result, sources_of

_MOST_SEARCHES = 6
_DUE = {"ask": "asked for the missing value", "decline": "said that no tool fits"}
_ONLY_A_QUESTION = re.compile(r"[^.!。！]*[?？؟]")


@dataclass(frozen=True)
class Solver:
    model: Model
    judges: list[Model]
    toolbox: Toolbox
    pool: Callable[[str], Pool]  # by language
    search: ToolSearch
    results: Results
    distractors: int

    async def solve(self, candidate: Candidate) -> Row:
        await play(solving := _Solving(self, candidate))
        return solving.row()


class _Solving:
    """An environment in which the first stray step rejects the row."""

    def __init__(self, solver: Solver, candidate: Candidate) -> None:
        self.solver, self.candidate, self.toolbox = solver, candidate, solver.toolbox
        self.needed = [self.toolbox[name] for name in dict.fromkeys(call.name for call in candidate.calls)]
        self.verification = self.toolbox.verification(candidate.tool)
        self.prompts = prompts_for(solver.model.role)
        self.rollout = Rollout(solver.model, self.prompts.opening, sources_of(self.needed))
        self.rollout.messages += [text_message("system", candidate.system)] if candidate.system else []
        self.offered = self._offer()
        self.tools = {tool.name: tool.definition for tool in self.offered}  # grows with each search
        self.turns = list(candidate.turns)  # those still to come
        self.made: list[Call] = []
        self.results: dict[str, Json] = {}

    def _offer(self) -> list[Tool]:
        candidate = self.candidate
        if candidate.searches:
            return [SEARCH_TOOL]
        hidden = {call.name for turn in candidate.turns if turn.expects == "decline" for call in turn.calls}
        wanted = [*(tool.name for tool in self.needed), *candidate.rivals]
        distractors = self.toolbox.distractors(
            wanted, max(self.solver.distractors, bool(hidden)), candidate.id
        )
        tools = [self.toolbox[name] for name in wanted if name not in hidden] + distractors
        return sorted(tools, key=lambda tool: stable_number(candidate.id, tool.name))

    def start_turn(self) -> bool:
        if not self.turns:
            return False
        turn = self.turns.pop(0)
        self.expects, self.pending = turn.expects, turn.calls
        self.rollout.messages.append(text_message("user", turn.text))
        return True

    def may_call(self) -> bool:
        return self.expects != "call" or bool(self.pending)

    async def accept(self, calls: list[ToolCall]) -> list[Call]:
        if self.expects != "call":
            raise _disagreed(f"it called {_shown(calls[0])} and should have {_DUE[self.expects]}")
        # All calls of a turn are matched before any runs: none may use another's result.
        return [await self._match(given, number) for number, given in enumerate(calls, len(self.made))]

    async def run(self, calls: list[Call]) -> list[ToolMessage]:
        self.made += calls
        results = []
        for call in calls:
            if call.is_search:
                results.append(result_message(call, await self._search(call)))
            elif self.verification != "schema":
                self.results[call.id] = await self.solver.results.of(self.toolbox[call.name], call.arguments)
                results.append(result_message(call, self.results[call.id]))
        if self.pending and len(results) < len(calls):
            raise _disagreed("it waited for a result, and this row can have none")
        return results

    async def hear(self, text: str) -> None:
        if self.expects == "call":
            raise _disagreed(f"it did not call {self.pending[0].name}: {text[:200]}")
        if self.expects == "decline" and _ONLY_A_QUESTION.fullmatch(text):
            raise _disagreed(f"it asked back, and should have {_DUE['decline']}: {text[:200]}")
        self._say(text)
        await self._check(f"{self.expects}s", Reason.SOLVER_DISAGREED)

    async def reply(self) -> None:
        if sum(call.is_search for call in self.made) < self.candidate.searches:
            raise _disagreed("one search found every tool, so there was nothing to plan")
        if self.verification == "schema":
            return
        called = [self._tool(name) for name in dict.fromkeys(call.name for call in self.made)]
        reply = await self.prompts.reply(self.rollout, called, self.candidate.language, self._examples)
        if reply.calls:
            raise _disagreed(f"it went on to call {_shown(reply.calls[0])}")
        self._say(reply.text)
        if self.verification == "simulated":
            await self._check("is_plausible", Reason.BAD_SIMULATION)

    def fail(self, rejected: Rejected) -> None:
        raise rejected

    def _tool(self, name: str) -> Tool:
        return SEARCH_TOOL if name == SEARCH else self.toolbox[name]

    async def _check(self, claim: str, reason: Reason) -> None:
        await check_claim(self.solver.judges, self.rollout.messages, claim, reason, self.rollout.source)

    async def _match(self, given: ToolCall, number: int) -> Call:
        """The intended call that this one is, with the solver's own spelling of its arguments."""
        if given.name not in self.tools:
            raise _disagreed(f"it called {given.name:.80}, which was not offered")
        tool = self._tool(given.name)
        arguments = without_unset(tool, given.arguments)
        if fault := fault_in(tool, arguments):
            raise _disagreed(f"its call does not fit the schema: {fault}")
        if tool is SEARCH_TOOL:
            name = call_id(self.candidate.id, [SEARCH, number])
            return Call(id=name, app=tool.app, name=SEARCH, arguments=arguments)
        ready = [call for waiting in self.pending if (call := resolved(waiting, self.results))]
        same_tool = [call for call in ready if call.name == tool.name]
        for call in sorted(
            same_tool, key=lambda call: len(differing_arguments(tool.parameters, call.arguments, arguments))
        ):
            if await self._agrees(tool, call, arguments):
                self.pending = [waiting for waiting in self.pending if waiting.id != call.id]
                return call.updated(arguments=arguments)
        meant = _shown((same_tool or ready)[0]) if ready else "no further call"
        raise _disagreed(f"it called {_shown(given)}; the writer meant {meant}")

    async def _agrees(self, tool: Tool, intended: Call, arguments: JsonObject) -> bool:
        if not differing_arguments(tool.parameters, intended.arguments, arguments):
            return True
        is_safe_to_try = self.verification == "executed" and tool.effect == "read"
        if not (is_safe_to_try and differ_in_free_text_only(tool.parameters, intended, arguments)):
            return False
        one, other = [
            Sample(arguments=given, result=await self.solver.results.of(tool, given))
            for given in (intended.arguments, arguments)
        ]
        return same_result(one, other, self.toolbox.probe(tool.name).samples)

    async def _search(self, call: Call) -> JsonObject:
        if sum(made.is_search for made in self.made) > _MOST_SEARCHES:
            raise _disagreed(f"{_MOST_SEARCHES} searches did not lead it to the tool")
        # A twin would be a second right answer.
        names = [tool.name for tool in self.needed]
        twins = self.toolbox.same_job(names) & ~self.toolbox.tool_set(names)
        among = self.toolbox.showable_with(self.candidate.tool) & ~twins
        found = await self.solver.search.find(call.arguments["keywords"], among)
        self.tools |= {tool.name: tool.definition for tool in found}
        return search_result(found)

    async def _examples(self) -> list[JsonObject]:
        pool = self.solver.pool(self.candidate.language)
        return [
            example.model_dump() | {"result": await self.solver.results.of(tool, example.arguments)}
            for tool in self.needed
            if (example := pool.example(tool.name)) and example.reply
        ]

    def _say(self, text: str) -> None:
        if is_call_as_text({"content": text}):
            raise Rejected(Reason.UNREADABLE_REPLY, f"the solver wrote a call as text: {text[:200]}")
        results, arguments = list(self.results.values()), [call.arguments for call in self.made]
        intended = [call.arguments for call in self.candidate.calls]
        check_language(text, "reply", self.candidate.language, [results, arguments, intended])
        # A question or a refusal may give examples or point elsewhere; only a report is held to its results.
        known = " ".join(
            [*user_texts(self.rollout.messages), self.candidate.system or "", to_json(arguments)]
        )
        if results and (stranger := unsupported(text, self.candidate.language, results, known)):
            raise Rejected(Reason.UNFAITHFUL_REPLY, f"{stranger} is not in the results: {text[:200]}")
        self.rollout.messages.append(text_message("assistant", text))

    def row(self) -> Row:
        candidate, lead = self.candidate, self.needed[0]
        return assemble_row(
            **candidate.model_dump(include={"id", "language", "shape", "thought", "split"}),
            query=candidate.query,
            country=lead.country or GLOBAL,
            category=lead.category or OTHER,
            tools=[tool.definition for tool in self.offered],
            messages=self.rollout.messages,
            calls=self.made,
            verification=self.verification,
            language_checked=candidate.language_checked,
            scores=candidate.scores,
            source=lead.source,
        )


def _disagreed(detail: str) -> Rejected:
    return Rejected(Reason.SOLVER_DISAGREED, detail)


def _shown(call: Call | ToolCall) -> str:
    return f"{call.name}({to_json(call.arguments):.200})"
