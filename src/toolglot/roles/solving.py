"""What every conversation that the solver plays has: its tools, its world, and the row that it becomes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

from toolglot.arguments import fault_in, without_unset
from toolglot.canonical import Json, JsonObject, pick, stable_number
from toolglot.checks.certain import check_arguments
from toolglot.checks.conversations import Conversation
from toolglot.conversation import (
    Call,
    Message,
    call_id,
    call_message,
    call_text,
    text_message,
)
from toolglot.markup import call_markup
from toolglot.models.completions import ToolCall
from toolglot.models.model import Model
from toolglot.planning.tool_search import ToolSearch
from toolglot.planning.toolbox import Toolbox
from toolglot.recipes.recipe import Agent, Answering
from toolglot.records import Reason, Rejected
from toolglot.roles.compact_prompts import prompts_for
from toolglot.roles.results import Results
from toolglot.roles.rollout import Rollout
from toolglot.roles.system_messages import CONFIRM_RULE
from toolglot.roles.world import World
from toolglot.rows import Candidate, Row
from toolglot.shapes.assembly import assemble_row
from toolglot.shapes.shape import Pool
from toolglot.thinning import thinned
from toolglot.tools import GLOBAL, OTHER, SEARCH, SEARCH_TOOL, Tool, sources_of


@dataclass(frozen=True)
class Solver:
    model: Model
    user: Callable[[str], Model]  # by language
    judges: list[Model]
    toolbox: Toolbox
    pool: Callable[[str], Pool]  # by language
    search: ToolSearch
    results: Results
    settings: Answering
    agent: Agent


class Solving:
    """The solver sees only what a trained model would. Its first certain fault rejects the row."""

    def __init__(self, solver: Solver, candidate: Candidate) -> None:
        self.solver, self.candidate, self.toolbox = solver, candidate, solver.toolbox
        self.needed = [self.toolbox[name] for name in dict.fromkeys(call.name for call in candidate.calls)]
        self.verification = self.toolbox.verification(candidate.tool)
        self.prompts = prompts_for(solver.model.role)
        self.rollout = Rollout(solver.model, self._opening, sources_of(self.needed))
        self.rollout.messages += [text_message("system", candidate.system)] if candidate.system else []
        self.offered = self._offer()
        self.tools = {tool.name: tool.definition for tool in self.offered}  # grows with each search
        self.world, self.shape = World(solver.results), candidate.shape
        self.made: list[Call] = []
        self.results: dict[str, Json] = {}
        self.doubts: list[str] = []
        self.unaccepted: list[Call] = []  # the calls on which it strayed

    def _opening(self, model: Model, system: str | None) -> list[Message]:
        # A user's own policy stands in the row as it is.
        is_unsaid = self.solver.agent.confirm_writes and CONFIRM_RULE not in (system or "")
        return self.prompts.opening(model, f"{system}\n{CONFIRM_RULE}" if is_unsaid else system)

    def _offer(self) -> list[Tool]:
        candidate = self.candidate
        if candidate.searches:
            return [SEARCH_TOOL]
        # Their number varies, and alike in all shapes, so that it gives no shape away.
        usual = self.solver.settings.distractors
        spread = usual // 2 if self.prompts.is_varied else 0
        count = usual + pick(range(-spread, spread + 1), candidate.id, "distractors")
        count = len(self.toolbox.tools) if self.solver.agent.tools == "all" else count
        wanted = list(
            dict.fromkeys([*(tool.name for tool in self.needed), *candidate.rivals, *candidate.lookups])
        )
        if candidate.turns[0].expects == "decline":
            tools = self.toolbox.stand_ins(candidate.tool, count + 1, candidate.id)
        elif self.solver.agent.tools == "all":  # in one order, as a real agent has them
            return list(compress(self.toolbox.tools, self.toolbox.showable_with(candidate.tool)))
        else:
            count = max(0, count - len(set(candidate.lookups) - {tool.name for tool in self.needed}))
            tools = [self.toolbox[name] for name in wanted] + self.toolbox.distractors(
                wanted, count, candidate.id
            )
        return sorted(tools, key=lambda tool: stable_number(candidate.id, tool.name))

    def checked(self, given: Call) -> Call:
        """Raises Rejected unless it is a valid call of a tool that is on offer."""
        if given.name not in self.tools:
            raise disagreed(f"it called {given.name:.80}, which was not offered")
        tool = self.tool_named(given.name)
        given = given.updated(app=tool.app, arguments=without_unset(tool, given.arguments))
        if fault := fault_in(tool, given.arguments):
            raise disagreed(f"{call_text(given.name, given.arguments)} does not fit its schema: {fault}")
        check_arguments(tool, given.arguments, self.candidate.language)
        return given

    async def result_of(self, tool: Tool, arguments: JsonObject) -> Json:
        candidate, result = self.candidate, await self.world.call(tool, arguments)
        own = candidate.fields.get(tool.name, [])
        taken = [dependency.pointer for call in candidate.calls for dependency in call.depends_on]
        try:
            return thinned(result, self.solver.settings.max_result_chars, [*own, *taken], candidate.spoken)
        except Rejected as too_long:
            too_long.detail = f"{call_text(tool.name, arguments)}: {too_long.detail}"
            raise

    def say(self, text: str) -> None:
        self.rollout.messages.append(text_message("assistant", text))
        if markup := call_markup(text, self.tools):
            raise Rejected(Reason.LEAKED_MARKUP, f"the solver wrote a call as text: {markup}")

    def fail(self, rejected: Rejected) -> None:
        raise rejected

    def tool_named(self, name: str) -> Tool:
        return SEARCH_TOOL if name == SEARCH else self.toolbox[name]

    def unplanned(self, calls: list[ToolCall]) -> list[Call]:
        return [
            Call(
                id=call_id(self.candidate.id, [call.name, number]),
                app="",
                name=call.name,
                arguments=call.arguments,
            )
            for number, call in enumerate(calls, len(self.made))
        ]

    def transcript(self) -> list[Message]:
        return self.rollout.messages + ([call_message(self.unaccepted)] if self.unaccepted else [])

    def conversation(self) -> Conversation:
        tools = {name: self.tool_named(name) for name in self.tools}
        return Conversation(self.candidate.language, tools, self.rollout.messages, self.candidate.region)

    def row(self) -> Row:
        candidate, lead = self.candidate, self.toolbox[self.candidate.tool]
        return assemble_row(
            **candidate.model_dump(include={"id", "language", "thought"}),
            split=self.toolbox.side(candidate.tool, candidate.id, self.made or candidate.calls),
            shape=self.shape,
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


def disagreed(detail: str) -> Rejected:
    return Rejected(Reason.SOLVER_DISAGREED, detail)
