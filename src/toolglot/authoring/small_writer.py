"""Writing with a very small model: code chooses the values, and the model words one call at a time."""

from functools import partial

from toolglot.authoring.written import Written, WrittenCall
from toolglot.models.model import Model, Question
from toolglot.planning.plan import Draw
from toolglot.recipes.languages import language_name
from toolglot.records import Reason, Rejected
from toolglot.shapes.shape import Brief, Pool
from toolglot.shapes.table import SHAPES
from toolglot.tools import sources_of

_TEMPERATURE = 0.3
_LONGEST_LINE = 500


async def phrase(writer: Model, pool: Pool, draw: Draw, brief: Brief) -> Written:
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
    query, follow_up = " ".join(questions), None
    if brief.withheld in (given := brief.steps[0].arguments):
        follow_up = str(given[brief.withheld or ""])
        query = (await ask("withhold", question=query, value=follow_up))[0]
    # The thought imitates the example's, which is wrong where the tool or a value is not there.
    has_thought = not (brief.withheld or SHAPES[draw.shape].hides_tool)
    return Written.model_construct(
        query=query,
        thought=" ".join(thoughts) if has_thought else "",
        calls=[WrittenCall(name=step.tool.name, arguments=step.arguments) for step in brief.steps],
        follow_up=follow_up,
    )


async def _lines(writer: Model, draw: Draw, source: str, template: str, **values: object) -> list[str]:
    messages = writer.prompts.render(f"generate/{template}", language=language_name(draw.language), **values)
    reply = await writer.ask(Question(messages, draw=draw.id, temperature=_TEMPERATURE, source=source))
    lines = [line.strip() for line in reply.text.splitlines() if line.strip()]
    if not lines or len(lines[0]) > _LONGEST_LINE:
        raise Rejected(Reason.UNREADABLE_REPLY, f"the writer wrote no short question: {reply.text[:120]!r}")
    return lines
