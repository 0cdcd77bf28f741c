"""The solver plays a candidate whose turns are written out, until it has made the intended calls or strayed."""

from dataclasses import replace

from toolglot.apis.http.verdicts import is_empty
from toolglot.arguments import differing_arguments, fault_in
from toolglot.canonical import JsonObject
from toolglot.checks.agreement import as_made, is_other_view, located, resolved, same_result
from toolglot.checks.conversations import Conversation, check_conversation
from toolglot.conversation import (
    Call,
    Dependency,
    call_text,
    result_message,
    text_message,
)
from toolglot.lenient_json import with_types
from toolglot.models.completions import ToolCall
from toolglot.paging import MOST_FURTHER_PAGES, has_more, is_paging
from toolglot.records import Reason, Rejected
from toolglot.roles.judge import check_own_claim
from toolglot.roles.solving import Solver, Solving, disagreed
from toolglot.rows import Candidate
from toolglot.shapes.table import SHAPES
from toolglot.tools import Sample, Tool, search_result

_MOST_SEARCHES, _MOST_EXTRA_READS = 6, 2
_DUE = {"ask": "asked for the missing value", "decline": "said that no tool fits"}


class ScriptedTurns(Solving):
    def __init__(self, solver: Solver, candidate: Candidate) -> None:
        super().__init__(solver, candidate)
        self.turns = list(candidate.turns)  # those still to come
        self.extra_reads = self.pages = 0

    async def start_turn(self) -> bool:
        if not self.turns:
            return False
        turn = self.turns.pop(0)
        self.expects, self.pending = turn.expects, turn.calls
        self.rollout.messages.append(text_message("user", turn.text))
        return True

    def may_call(self) -> bool:
        return self.expects != "call" or bool(self.pending) or self._has_further_page()

    def _has_further_page(self) -> bool:
        latest = {call.name: self.results.get(call.id) for call in self.made}
        is_real = self.verification == "executed" and self.prompts.is_varied
        return is_real and self.pages < MOST_FURTHER_PAGES and any(map(has_more, latest.values()))

    async def accept(self, calls: list[ToolCall]) -> list[Call]:
        self.unaccepted = self.unplanned(calls)
        if self.expects != "call":
            raise disagreed(
                f"it called {call_text(calls[0].name, calls[0].arguments)} and should have {_DUE[self.expects]}"
            )
        # All calls of a turn are matched before any runs: none may use another's result.
        accepted = [await self._match(given) for given in self.unaccepted]
        self.unaccepted = []
        return accepted

    async def run(self, calls: list[Call]) -> None:
        self.made += calls
        for call in calls:
            if call.is_search:
                self.rollout.messages.append(result_message(call, await self._search(call)))
            elif self.verification != "schema":
                self.results[call.id] = await self.result_of(self.toolbox[call.name], call.arguments)
                self.rollout.messages.append(result_message(call, self.results[call.id]))
            elif self.pending:
                raise disagreed("it waited for a result, and this row can have none")

    async def hear(self, text: str) -> None:
        self.say(text)
        if self.expects != "call":
            await self._check_own(f"{self.expects}s", Reason.SOLVER_DISAGREED)
        elif self.pending:
            raise disagreed(f"it did not call {self.pending[0].name}")

    async def reply(self) -> None:
        if self.verification == "schema":
            return
        called = [self.tool_named(name) for name in dict.fromkeys(call.name for call in self.made)]
        reply = await self.prompts.reply(self.rollout, called, self.candidate.language, self._examples)
        if reply.calls:
            self.unaccepted = self.unplanned(reply.calls)
            raise disagreed(f"it went on to call {call_text(reply.calls[0].name, reply.calls[0].arguments)}")
        self.rollout.messages.append(text_message("assistant", reply.text))
        if self.verification == "simulated":
            await self._check_own("is_plausible", Reason.BAD_SIMULATION)

    async def _check_own(self, claim: str, reason: Reason) -> None:
        await check_own_claim(self.solver.judges, self.rollout.messages, claim, reason, self.rollout.source)

    async def _match(self, given: Call) -> Call:
        """The intended call that this one is, with the solver's own arguments."""
        given, tool = self.checked(given), self.tool_named(given.name)
        shown = call_text(given.name, given.arguments)
        if given.is_search:
            return given
        ready = list(filter(None, (resolved(call, self.results) for call in self.pending)))
        same_tool = [call for call in ready if call.name == tool.name]
        same_tool.sort(
            key=lambda call: len(differing_arguments(tool.parameters, call.arguments, given.arguments))
        )
        for call in same_tool:
            if await self._agrees(tool, call, given.arguments):
                # A look-up is done with once its value has been found, also in another way.
                done = {call.id} | next(planned.needs for planned in self.pending if planned.id == call.id)
                self.pending = [waiting for waiting in self.pending if waiting.id not in done]
                return as_made(call, tool.parameters, given.arguments)
        if earlier := self._page_before(tool, given):
            self.pages += 1
            return given.updated(after=earlier.id)
        if self._is_harmless(tool):
            self.extra_reads += 1
            self.doubts.append(f"the writer saw no need for {shown}")
            return given
        meant = next((call_text(call.name, call.arguments) for call in same_tool or ready), "no further call")
        raise disagreed(f"it called {shown}; the writer meant {meant}")

    async def _agrees(self, tool: Tool, intended: Call, arguments: JsonObject) -> bool:
        if intended.depends_on:  # as where one name is taken for a list of names
            intended = intended.updated(arguments=with_types(tool.parameters, intended.arguments))
        if not differing_arguments(tool.parameters, intended.arguments, arguments):
            return True
        if self.verification != "executed" or tool.effect != "read":
            return False
        made = Sample(arguments=arguments, result=await self.world.peek(tool, arguments))
        try:
            if fault_in(tool, intended.arguments):  # the earlier result lacked its value
                return True
            meant = Sample(
                arguments=intended.arguments, result=await self.world.peek(tool, intended.arguments)
            )
        except Rejected as failure:
            if failure.reason is Reason.CALL_FAILED:
                return True
            raise
        if is_empty(meant.result) != is_empty(made.result):
            return not is_empty(made.result)
        if not is_empty(made.result) and same_result(meant, made, self.toolbox.probe(tool.name).samples):
            return True
        if wanted := self._taken_from(intended):
            return all(located(dependency, {intended.id: made.result}) for dependency in wanted)
        if (is_close := is_other_view(meant, made)) and self.solver.judges:
            self.doubts.append(f"the writer meant {call_text(tool.name, intended.arguments)}")
        return is_close and bool(self.solver.judges)

    def _taken_from(self, lookup: Call) -> list[Dependency]:
        """The known values that later calls take from this one."""
        dependencies = (dependency for call in self.pending for dependency in call.depends_on)
        return [one for one in dependencies if one.call == lookup.id and one.value is not None]

    def _page_before(self, tool: Tool, given: Call) -> Call | None:
        """The call that this one goes on from, if it asks for more of a paged result."""
        for call in reversed(self.made) if self.pages < MOST_FURTHER_PAGES else ():
            if call.name == tool.name and has_more(self.results.get(call.id)):
                differing = differing_arguments(tool.parameters, call.arguments, given.arguments)
                if differing and all(map(is_paging, differing)):
                    return call
        return None

    def _is_harmless(self, tool: Tool) -> bool:
        """An extra read, of a tool that the row may call. Of its own tools, only a look-up may be tried again."""
        own = {call.name for call in self.candidate.calls if not self._taken_from(call)}
        others = self.toolbox.callable_with(self.candidate.tool) & ~self.toolbox.same_job(own)
        is_read = self.verification == "executed" and tool.effect == "read"
        has_room = bool(self.solver.judges) and self.extra_reads < _MOST_EXTRA_READS + len(
            self.candidate.lookups
        )
        return is_read and has_room and bool((others & self.toolbox.tool_set([tool.name])).any())

    async def _search(self, call: Call) -> JsonObject:
        if sum(made.is_search for made in self.made) > _MOST_SEARCHES:
            raise disagreed(f"{_MOST_SEARCHES} searches did not lead it to the tool")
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
            example.model_dump() | {"result": await self.result_of(tool, example.arguments)}
            for tool in self.needed
            if (example := pool.example(tool.name)) and example.reply
        ]

    async def finish(self) -> Conversation:
        if sum(call.is_search for call in self.made) < self.candidate.searches:
            self.shape = SHAPES[self.shape].otherwise
        is_simulated = self.verification == "simulated" and bool(self.results)
        expects = tuple(turn.expects for turn in self.candidate.turns)
        conversation = replace(self.conversation(), expects=expects, is_simulated=is_simulated)
        self.doubts += check_conversation(conversation, from_user=False)
        return conversation
