"""What a shape decides: which tools can lead its rows, and what the writer is asked for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal

from toolglot.canonical import Json, JsonObject, stable_number
from toolglot.planning.closeness import ToolSet
from toolglot.planning.draws import Draw, is_foreign
from toolglot.planning.toolbox import Toolbox
from toolglot.recipes.recipe import Agent
from toolglot.rows import Expectation
from toolglot.tools import Example, Link, Tool


@dataclass(frozen=True)
class Step:
    """One call that the query must need, with arguments that are known to work."""

    tool: Tool
    arguments: JsonObject
    # Argument -> the earlier step, and the JSON Pointer into its result, that gives the value.
    takes: dict[str, tuple[int, str]] = field(default_factory=dict)
    link: Link | None = None  # that the `takes` follow
    # The writer is shown the result, and told whether the arguments name real records that it must keep.
    result: Json = None
    is_exact: bool = False
    wants: Literal["result", "nothing", "error", "any"] = "result"  # of its record; "any" makes no call


@dataclass(frozen=True)
class Goal:
    """One turn of the user's, before it has words."""

    steps: list[Step]
    expects: Expectation = "call"
    missing: str | None = None  # the argument that it leaves out, for the next turn to give
    move: str = ""  # in a dialogue: what this turn is to the ones before, such as a correction


@dataclass(frozen=True)
class Brief:
    goals: list[Goal]
    system: str | None = None
    rivals: list[Tool] = field(default_factory=list)  # offered too, and not to be called
    background: list[Step] = field(
        default_factory=list
    )  # look-ups around its records, such as an order's customer

    @property
    def steps(self) -> list[Step]:
        return [step for goal in self.goals for step in goal.steps]


class Pool:
    """The tools that the writer can write about in one language."""

    def __init__(
        self, toolbox: Toolbox, language: str, agent: Agent, policy: str | None, *, needs_example_query: bool
    ) -> None:
        self.toolbox, self.language, self.agent, self.policy = toolbox, language, agent, policy
        self.can_plan = not needs_example_query  # a writer that imitates examples cannot plan a dialogue
        shown = [
            tool
            for tool in toolbox.tools
            if needs_example_query and any(example.query for example in toolbox.examples(tool.name, language))
        ]
        self.tools = shown or toolbox.tools
        self._avoids_examples = bool(shown)
        self.example, self.values = cache(self._example), cache(self._values)

    def _example(self, name: str) -> Example | None:
        """The example query that the writer is shown."""
        return next((known for known in self.toolbox.examples(name, self.language) if known.query), None)

    def _values(self, name: str) -> list[JsonObject]:
        values = self.toolbox.values(name, self.language) or [{}]
        # Given the example's own values, a small writer would only copy its query.
        shown = self.example(name) if self._avoids_examples else None
        return [arguments for arguments in values if not shown or arguments != shown.arguments] or values

    def records(self, name: str, row: str) -> list[JsonObject]:
        """A writer that imitates examples keeps to their values."""
        return [] if self._avoids_examples else self.toolbox.records(name, row)

    @cached_property
    def _tool_set(self) -> ToolSet:
        return self.toolbox.tool_set(tool.name for tool in self.tools)

    @cached_property
    def _foreign(self) -> ToolSet:
        return self.toolbox.tool_set(
            tool.name for tool in self.toolbox.tools if is_foreign(tool, self.language)
        )

    @cached_property
    def writes(self) -> ToolSet:
        return self.toolbox.tool_set(tool.name for tool in self.toolbox.tools if tool.effect == "write")

    def needs_a_yes(self, tool: Tool) -> bool:
        """Which only a dialogue has room for."""
        return self.agent.confirm_writes and tool.effect == "write"

    def companions(self, tool: Tool) -> ToolSet:
        """The tools that may be called in a row that this one leads. A foreign one joins only a foreign one."""
        allowed = self.toolbox.callable_with(tool.name) & ~(self.writes & self.agent.confirm_writes)
        return allowed & (~self._foreign | is_foreign(tool, self.language))

    def partners(self, tool: Tool) -> ToolSet:
        """The tools that may be called beside this one for another purpose."""
        return self._tool_set & self.companions(tool) & ~self.toolbox.same_job([tool.name])

    def step(self, tool: Tool, draw: Draw, offset: int = 0) -> Step:
        """A call of the tool. Successive draws go through its known values in turn."""
        values = self.values(tool.name)
        start = stable_number(draw.shape, draw.tool.name, tool.name)
        return Step(tool, values[(start + draw.number + offset) % len(values)])


@dataclass(frozen=True)
class Shape:
    weight: float  # in the default mix
    needs: str = "a usable tool"  # for the message when no tool can lead
    can_lead: Callable[[Pool, Tool], bool] = lambda pool, tool: True
    brief: Callable[[Pool, Draw], Brief] = lambda pool, draw: Brief([Goal([pool.step(draw.tool, draw)])])
    instructions: str = ""  # the end of the writer's prompt
    searches: int = 0  # the fewest tool searches; with any, only the search is offered
    otherwise: str = ""  # the shape of a row that took fewer searches
    follows_links: bool = False
    hides_tools: bool = False  # so it does not suit an agent that always has them all
    is_plain: bool = False  # whether the calls are all that the assistant has to work out
