"""How a model of ordinary strength is asked to write, to judge and to solve."""

from collections.abc import Awaitable, Callable
from datetime import date
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, StringConstraints

from toolglot.canonical import JsonObject, from_json
from toolglot.conversation import Message
from toolglot.languages.tags import language_name
from toolglot.models.completions import ChatRequest, Completion, read_json, reply_schema
from toolglot.models.model import Model
from toolglot.planning.draws import Draw, voice
from toolglot.roles.rollout import Rollout
from toolglot.shapes.shape import Brief, Pool, Step
from toolglot.shapes.table import SHAPES
from toolglot.tools import Tool, sources_of

_TEMPERATURE = 0.9
# Worked examples of a reply, each with its `query`, `result` and `reply`. They may cost calls.
Examples = Callable[[], Awaitable[list[JsonObject]]]


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]


def _as_object(arguments: Any) -> Any:
    return from_json(arguments) if arguments and isinstance(arguments, str) else arguments or {}


class WrittenCall(BaseModel):
    name: str
    arguments: Annotated[JsonObject, BeforeValidator(_as_object)] = {}


class Written(BaseModel):
    query: Text
    thought: Text
    calls: list[WrittenCall]
    follow_up: str | None = None


class FullPrompts:
    judge_template = "score/judge"
    needs_example_query = False  # whether only tools that have one are written about
    is_literal = False  # whether every value must stand in the query as it is

    async def write(self, writer: Model, pool: Pool, draw: Draw, brief: Brief, today: date) -> Written:
        facts = {
            "steps": [_step_facts(pool, step) for step in brief.steps],
            "language": f"{language_name(draw.language)} [{draw.language}]",
            "today": today_message(today),
            **voice(draw),
            **({"withheld": missing} if (missing := brief.goals[0].missing) else {}),
        }
        instructions = SHAPES[draw.shape].instructions
        request = ChatRequest(
            writer.prompts.render(
                "generate/compose", shape=draw.shape, instructions=instructions, facts=facts
            ),
            schema=reply_schema(Written),
            draw=draw.id,
            temperature=_TEMPERATURE,
            source=sources_of(step.tool for step in brief.steps),
        )
        return read_json((await writer.ask(request)).text, Written, writer.name)

    def region_of(self, draw: Draw) -> str | None:
        return voice(draw).get("region")

    def opening(self, solver: Model, system: str | None) -> list[Message]:
        """What is sent before the user's first message."""
        return solver.prompts.render("answer/solve", system=system)

    async def reply(
        self, rollout: Rollout, called: list[Tool], language: str, examples: Examples
    ) -> Completion:
        # Without the distractors, so that a new one does not make this request new.
        return await rollout.ask([tool.definition for tool in called], may_call=False)


def today_message(today: date) -> str:
    weekday = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")[today.weekday()]
    return f"Today is {weekday}, {today}."


def _step_facts(pool: Pool, step: Step) -> JsonObject:
    facts = {"tool": step.tool.definition["function"], "working_arguments": step.arguments}
    if pool.toolbox.probe(step.tool.name).samples:
        facts["sample_result"] = pool.sample(step.tool.name)
    if example := pool.example(step.tool.name):
        facts["example_query"] = example.query
    if step.takes:
        facts["takes"] = {
            name: {"step": at + 1, "pointer": pointer} for name, (at, pointer) in step.takes.items()
        }
    return facts
