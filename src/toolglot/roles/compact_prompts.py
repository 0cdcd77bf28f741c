"""All that is done differently for a very small model."""

import json
from datetime import date
from functools import partial

from toolglot.conversation import Message, text_message, user_texts
from toolglot.languages.tags import language_name
from toolglot.models.completions import ChatRequest, Completion
from toolglot.models.model import Model
from toolglot.planning.draws import Draw
from toolglot.recipes.roles import Role
from toolglot.records import Reason, Rejected
from toolglot.roles.full_prompts import Examples, FullPrompts, Written, WrittenCall
from toolglot.roles.rollout import Rollout
from toolglot.shapes.shape import Brief, Pool
from toolglot.tools import SEARCH, Tool, sources_of

_TEMPERATURE = 0.3
_LONGEST_LINE = 500


class CompactPrompts(FullPrompts):
    judge_template = "score/judge_compact"
    needs_example_query = is_literal = True
    is_varied = False

    async def write(self, writer: Model, pool: Pool, draw: Draw, brief: Brief, today: date) -> Written:
        """Code chooses the values, and the model words one call at a time."""
        ask = partial(_lines, writer, draw, sources_of(step.tool for step in brief.steps))
        questions: list[str] = []
        thoughts: list[str] = []
        for step in brief.steps:
            arguments = step.arguments | {name: f"[that {name}]" for name in step.takes}
            example = pool.example(step.tool.name)
            question, *rest = await ask(
                "phrase", description=step.tool.description, example=example, arguments=arguments
            )
            if step.takes:
                question = (await ask("join", first=questions.pop(), second=question))[0]
            else:
                thoughts += rest[:1]
            questions.append(question)
        query, answer, goal = " ".join(questions), "", brief.goals[0]
        if goal.missing and goal.missing in (given := brief.steps[0].arguments):
            answer = str(given[goal.missing])
            query = (await ask("withhold", question=query, value=answer))[0]
        return Written.model_construct(
            query=query,
            # The thought imitates the example's, which is wrong where the tool or a value is not there.
            thought=" ".join(thoughts) if goal.expects == "call" else "",
            calls=[WrittenCall(name=step.tool.name, arguments=step.arguments) for step in brief.steps],
            follow_up=answer,
        )

    def region_of(self, draw: Draw) -> None:
        """A very small writer is asked for no variety."""

    def opening(self, solver: Model, system: str | None) -> list[Message]:
        return [text_message("system", system)] if system else []

    async def reply(
        self, rollout: Rollout, called: list[Tool], language: str, examples: Examples
    ) -> Completion:
        messages = rollout.model.prompts.render(
            "answer/reply_compact",
            language=language_name(language),
            examples=await examples(),
            query=" ".join(user_texts(rollout.messages)),
            results=[
                json.loads(m["content"])
                for m in rollout.messages
                if m["role"] == "tool" and m["name"] != SEARCH
            ],
        )
        return await rollout.model.ask(ChatRequest(messages, source=rollout.source))


def prompts_for(role: Role) -> FullPrompts:
    return CompactPrompts() if role.is_compact else FullPrompts()


async def _lines(writer: Model, draw: Draw, source: str, template: str, **values: object) -> list[str]:
    messages = writer.prompts.render(f"generate/{template}", language=language_name(draw.language), **values)
    reply = await writer.ask(ChatRequest(messages, draw=draw.id, temperature=_TEMPERATURE, source=source))
    lines = [line.strip() for line in reply.text.splitlines() if line.strip()]
    if not lines or len(lines[0]) > _LONGEST_LINE:
        raise Rejected(Reason.UNREADABLE_REPLY, f"the writer wrote no short question: {reply.text[:120]!r}")
    return lines
