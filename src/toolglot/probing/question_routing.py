"""Which tool serves each of the questions that real users ask."""

from collections import defaultdict

import numpy as np
from pydantic import BaseModel

from toolglot.canonical import stable_number
from toolglot.concurrency import all_finished
from toolglot.models.embeddings import Embeddings
from toolglot.models.model import Model
from toolglot.records import Rejected
from toolglot.tools import Question, Tool, sources_of

_USUAL_BATCH, _LARGEST_BATCH = 20, 50
_MOST_TOOLS, _TOOLS_FOR_EACH = 100, 8


class _Routed(BaseModel):
    tools: dict[str, str | None]


async def route_questions(
    questions: list[Question], tools: list[Tool], writer: Model, embeddings: Embeddings
) -> dict[str | None, list[Question]]:
    """By the tool's name, and under None those that no tool serves."""
    # A batch ends at a question with a certain hash, so that a new question changes one batch.
    batches: list[list[Question]] = [[]]
    for question in sorted(questions, key=lambda question: stable_number(question.text)):
        batches[-1].append(question)
        if stable_number(question.text) % _USUAL_BATCH == 0 or len(batches[-1]) == _LARGEST_BATCH:
            batches.append([])
    routed: defaultdict[str | None, list[Question]] = defaultdict(list)
    for pairs in await all_finished(_route(batch, tools, writer, embeddings) for batch in batches if batch):
        for name, question in pairs:
            routed[name].append(question)
    return routed


async def _route(
    batch: list[Question], tools: list[Tool], writer: Model, embeddings: Embeddings
) -> list[tuple[str | None, Question]]:
    if len(tools) > _MOST_TOOLS and embeddings.model:
        asked = await embeddings.of([question.text for question in batch])
        closeness = asked @ (await embeddings.of([tool.description for tool in tools])).T
        tools = [tools[at] for at in np.unique(np.argsort(-closeness)[:, :_TOOLS_FOR_EACH])]
    known = {tool.name: tool.description[:200] for tool in tools}
    facts = {"tools": known, "questions": {str(number): one.text for number, one in enumerate(batch, 1)}}
    try:
        reply = await writer.ask_json(
            "probe/route_questions", {"facts": facts}, _Routed, source=sources_of(tools)
        )
    except Rejected:
        return []
    names = ((reply.tools.get(str(number), ""), question) for number, question in enumerate(batch, 1))
    return [(name, question) for name, question in names if name is None or name in known]
