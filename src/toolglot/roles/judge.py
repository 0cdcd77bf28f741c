"""A judge's scores for a candidate."""

from datetime import date
from typing import Annotated

from pydantic import BaseModel, Field

from toolglot.canonical import JsonObject
from toolglot.conversation import Call, Message
from toolglot.languages.tags import language_name
from toolglot.models.model import Model
from toolglot.planning.toolbox import Toolbox
from toolglot.records import Reason, Rejected
from toolglot.roles.compact_prompts import prompts_for
from toolglot.roles.full_prompts import today_message
from toolglot.rows import Candidate, Score
from toolglot.tools import sources_of

Points = Annotated[int, Field(ge=1, le=5)]


class _Scored(BaseModel, title="_Marks"):  # the title is part of every cached request
    # The limit is for servers that enforce the schema: it keeps a small model from rambling.
    reason: str = Field(json_schema_extra={"maxLength": 160})
    relevance: Points
    practicality: Points
    fluency: Points
    clarity: Points
    specificity: Points


async def judge_candidate(judge: Model, toolbox: Toolbox, candidate: Candidate, today: date) -> Score:
    facts = {
        "today": today_message(today),
        "language": f"{language_name(candidate.language)} [{candidate.language}]",
        "calls": [_call_facts(toolbox, call) for call in candidate.calls],
        "query": candidate.query,
        **({"follow_up": candidate.turns[1].text} if candidate.turns[1:] else {}),
    }
    template = prompts_for(judge.role).judge_template
    source = sources_of(toolbox[call.name] for call in candidate.calls)
    scored = await judge.ask_json(template, {"facts": facts}, _Scored, source=source)
    return Score(judge=judge.name, model=judge.role.model_id, **scored.model_dump())


def _call_facts(toolbox: Toolbox, call: Call) -> JsonObject:
    facts = {"name": call.name, "description": toolbox[call.name].description, "arguments": call.arguments}
    takes = {dependency.argument: dependency.pointer for dependency in call.depends_on}
    return facts | ({"takes": takes} if takes else {})


class _Tested(BaseModel):
    reason: str
    passes: bool


async def check_claim(
    judges: list[Model], messages: list[Message], claim: str, reason: Reason, source: str
) -> None:
    """Have the judges vouch for what no API and no comparison can."""
    for judge in judges:
        values = {"claim": claim, "facts": {"dialogue": [m for m in messages if m["role"] != "system"]}}
        verdict = await judge.ask_json("answer/test_dialogue", values, _Tested, source=source)
        if not verdict.passes:
            raise Rejected(reason, f"the {judge.name}: {verdict.reason}")
