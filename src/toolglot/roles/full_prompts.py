"""How a model of ordinary strength is asked to write, to judge and to solve."""

from collections.abc import Awaitable, Callable
from datetime import date
from itertools import count
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator

from toolglot.canonical import JsonObject, from_json, pick, stable_number
from toolglot.conversation import Message, calls_in
from toolglot.extensions import DIALOGUE_SHAPES
from toolglot.languages.tags import base_language, language_name
from toolglot.lenient_json import listed
from toolglot.models.completions import ChatRequest, Completion, lean_schema, read_json, reply_schema
from toolglot.models.model import Model
from toolglot.planning.draws import Draw, voice
from toolglot.records import Reason, Rejected
from toolglot.roles.briefing import angle_of, shown_result
from toolglot.roles.rollout import Rollout
from toolglot.roles.system_messages import today_message
from toolglot.shapes.shape import Brief, Pool, Step
from toolglot.shapes.table import SHAPES
from toolglot.thinning import excerpt
from toolglot.tools import Tool, sources_of

_TEMPERATURE = 0.9
_LONGEST_TEXT, _BACKGROUND_CHARS = 4000, 700
_STAND_INS_SHOWN, _QUESTIONS_SHOWN = 7, 3
# Worked examples of a reply, each with its `query`, `result` and `reply`. They may cost calls.
Examples = Callable[[], Awaitable[list[JsonObject]]]


# No length is in the schema: servers that enforce one can then write no quote or line break.
Text = Annotated[str, BeforeValidator(lambda text: text.strip() if isinstance(text, str) else text or "")]


def _as_object(arguments: Any) -> Any:
    return from_json(arguments) if arguments and isinstance(arguments, str) else arguments or {}


def _requiring(*names: str) -> Callable[[JsonObject], None]:
    """A server that enforces the schema must write these, though a reply without them can be read."""

    def amend(schema: JsonObject) -> None:
        lean_schema(schema)
        schema["required"] = list(names)

    return amend


class WrittenCall(BaseModel, json_schema_extra=_requiring("name", "arguments", "fields")):
    name: str
    arguments: Annotated[JsonObject, BeforeValidator(_as_object)] = {}
    fields: Annotated[list[str], BeforeValidator(listed)] = []


class Written(BaseModel, json_schema_extra=_requiring("query", "thought", "calls")):
    declined: Text = ""
    query: Text = ""
    thought: Text = ""
    calls: Annotated[list[WrittenCall], BeforeValidator(listed)] = []
    follow_up: Text = ""
    is_common_knowledge: bool | None = None
    system: Text = ""


class Blueprint(Written, json_schema_extra=_requiring("persona", "goals", "query", "thought", "calls")):
    persona: Text = ""
    goals: Annotated[list[Text], BeforeValidator(listed)] = []


class FullPrompts:
    judge_template = "score/judge"
    needs_example_query = False  # whether only tools that have one are written about
    is_varied = True  # whether a row may have system messages and tools that it does not need
    is_literal = False  # whether every value must stand in the query as it is

    async def write(self, writer: Model, pool: Pool, draw: Draw, brief: Brief, today: date) -> Written:
        needed = [pointer for step in brief.steps for _, pointer in step.takes.values()]
        is_dialogue = draw.shape in DIALOGUE_SHAPES
        is_hidden = brief.goals[0].expects == "decline"
        stand_ins = pool.toolbox.stand_ins(draw.tool.name, _STAND_INS_SHOWN, draw.id) if is_hidden else []
        optional = {
            "withheld": brief.goals[0].missing,
            "angle": angle if (angle := angle_of(draw, brief)) != "empty" else None,
            "offered": {tool.name: tool.description[:200] for tool in stand_ins},
            "policy": pool.policy,
            "background": _background(brief),
            "real_questions": _real_questions(pool, draw),
            "turns": _turns(brief) if is_dialogue else None,
            "rule": brief.system if is_dialogue else None,
            "system": brief.system if pick((True, False), draw.id, "reworded") else None,
        }
        facts = {
            "app": f"{draw.tool.app}: {draw.tool.app_description[:200]}".removesuffix(": "),
            "steps": [
                _step_facts(pool, step, needed, in_full=bool(optional["angle"]) and step is brief.steps[-1])
                for step in brief.steps
            ],
            "language": f"{language_name(draw.language)} [{draw.language}]",
            "today": today_message(today),
            **voice(draw),
            **{key: value for key, value in optional.items() if value},
        }
        instructions = SHAPES[draw.shape].instructions
        template, kind = ("generate/dialogue", Blueprint) if is_dialogue else ("generate/compose", Written)
        request = ChatRequest(
            writer.prompts.render(template, shape=draw.shape, instructions=instructions, facts=facts),
            schema=reply_schema(kind),
            draw=draw.id,
            temperature=_TEMPERATURE,
            source=sources_of(step.tool for step in brief.steps),
        )
        written = read_json((await writer.ask(request)).text, kind, writer.name)
        if written.declined and not written.query:
            raise Rejected(Reason.DECLINED, f"the writer declined: {written.declined}")
        for name, text in {"query": written.query, "thought": written.thought}.items():
            if not 0 < len(text) <= _LONGEST_TEXT:
                raise Rejected(
                    Reason.UNREADABLE_REPLY, f"the {writer.name}'s '{name}' is missing or too long"
                )
        return written

    def region_of(self, draw: Draw) -> str | None:
        return voice(draw).get("region")

    def opening(self, solver: Model, system: str | None) -> list[Message]:
        """What is sent before the user's first message."""
        return solver.prompts.render("answer/solve", system=system)

    async def reply(
        self, rollout: Rollout, called: list[Tool], language: str, examples: Examples
    ) -> Completion:
        # Without the distractors, so that a new one does not make this request new.
        given = {
            name
            for message in rollout.messages
            for call in calls_in(message)
            for name in call["function"]["arguments"]
        }
        tools = [tool.definition | {"function": tool.in_brief(given)} for tool in called]
        return await rollout.ask(tools, may_call=False)


def _step_facts(pool: Pool, step: Step, needed: list[str], *, in_full: bool) -> JsonObject:
    shown, is_cut = shown_result(step, needed)
    is_free = in_full or is_cut or not step.is_exact or step.tool.effect == "write"
    tool = step.tool.definition["function"] if is_free else step.tool.in_brief(step.arguments)
    facts: JsonObject = {"tool": tool, "working_arguments": step.arguments}
    marks = {
        "real": step.is_exact,
        "writes": step.is_exact and step.tool.effect == "write",
        "is_long": is_cut and step.is_exact,
    }
    facts |= {name: True for name, holds in marks.items() if holds}
    if step.result is not None:
        facts["sample_result"] = shown
    if example := pool.example(step.tool.name):
        facts["example_query"] = example.query
    if step.takes:
        facts["takes"] = {
            name: {"step": at + 1, "pointer": pointer} for name, (at, pointer) in step.takes.items()
        }
    return facts


def _background(brief: Brief) -> list[JsonObject]:
    """Without what the writer sees elsewhere."""
    shown, facts = [step.result for step in brief.steps], []
    for step in brief.background:
        if step.result not in shown:
            shown.append(step.result)
            facts.append({"tool": step.tool.name, "result": excerpt(step.result, _BACKGROUND_CHARS)[0]})
    return facts


def _real_questions(pool: Pool, draw: Draw) -> list[str]:
    """Those in the row's language first."""
    own, asked = base_language(draw.language), pool.toolbox.usable(draw.tool.name).questions
    ranked = sorted(
        asked, key=lambda one: (base_language(one.language or own) != own, stable_number(draw.id, one.text))
    )
    return [question.text for question in ranked[:_QUESTIONS_SHOWN]]


def _turns(brief: Brief) -> list[JsonObject]:
    numbers = count(1)
    return [{"move": goal.move, "steps": [next(numbers) for _ in goal.steps]} for goal in brief.goals]
