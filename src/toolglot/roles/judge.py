"""What a judge is asked: scores for a candidate, and a verdict on a finished conversation."""

from datetime import date
from typing import Annotated

from pydantic import BaseModel, Field

from toolglot.canonical import JsonObject
from toolglot.checks.conversations import Conversation
from toolglot.concurrency import all_finished
from toolglot.conversation import Call, Message, calls_in
from toolglot.languages.tags import UNKNOWN, language_name
from toolglot.lenient_json import decoded, mapping, mappings
from toolglot.models.completions import lean_schema
from toolglot.models.model import Model
from toolglot.planning.toolbox import Toolbox
from toolglot.records import Reason, Rejected
from toolglot.roles.compact_prompts import prompts_for
from toolglot.roles.system_messages import today_message
from toolglot.rows import Candidate, Score
from toolglot.tools import SEARCH, Tool, sources_of

_OWN_TEST = "answer/test_dialogue"
_MOST_DOUBTS = 12
_FAULTS = {
    "call": Reason.WRONG_CALL,
    "statement": Reason.UNFAITHFUL_REPLY,
    "unanswered": Reason.UNANSWERED,
    "language": Reason.WRONG_LANGUAGE,
    "policy": Reason.AGAINST_POLICY,
    "user": Reason.BAD_USER_TURN,
    "simulation": Reason.BAD_SIMULATION,
}

Points = Annotated[int, Field(ge=1, le=5)]


class Scored(BaseModel, json_schema_extra=lean_schema):
    reason: str
    relevance: Points
    practicality: Points
    fluency: Points
    clarity: Points
    specificity: Points


class _ScoredInBrief(Scored):
    # The limit keeps the embedded model from rambling. Other servers can then write no quote or line break.
    reason: str = Field(json_schema_extra={"maxLength": 160})


async def judge_candidate(judge: Model, toolbox: Toolbox, candidate: Candidate, today: date) -> Score:
    facts = {
        "today": today_message(today),
        "language": f"{language_name(candidate.language)} [{candidate.language}]",
        **({"region": candidate.region} if candidate.region else {}),
        "calls": [_call_facts(toolbox, call) for call in candidate.calls],
        "query": candidate.query,
        **_later_turns(candidate),
        **({"doubts": candidate.doubts} if candidate.doubts else {}),
    }
    template = prompts_for(judge.role).judge_template
    source = sources_of(toolbox[call.name] for call in candidate.calls)
    scored = await judge.ask_json(
        template, {"facts": facts}, _ScoredInBrief if judge.role.is_embedded else Scored, source=source
    )
    return Score(judge=judge.name, model=judge.role.model_id, **scored.model_dump())


def _later_turns(candidate: Candidate) -> JsonObject:
    if candidate.is_dialogue:
        return {"persona": candidate.persona, "goals": [turn.goal for turn in candidate.turns]}
    return {"follow_up": candidate.turns[1].text} if candidate.turns[1:] else {}


def _call_facts(toolbox: Toolbox, call: Call) -> JsonObject:
    facts = {"name": call.name, "description": toolbox[call.name].description, "arguments": call.arguments}
    takes = {dependency.argument: dependency.pointer for dependency in call.depends_on}
    return facts | ({"takes": takes} if takes else {})


class _Verdict(BaseModel, json_schema_extra=lean_schema):
    reason: str
    fault: str | None = Field(None, json_schema_extra={"enum": [None, *_FAULTS]})
    passes: bool


async def settle(
    judges: list[Model],
    conversation: Conversation,
    doubts: list[str],
    source: str | None,
    *,
    with_other_tools: bool = False,
) -> None:
    """Raises Rejected unless every judge passes the conversation. Without a judge, a doubt is enough."""
    if doubts and not judges:
        is_of_reply = doubts[0].startswith("the reply")
        raise Rejected(
            Reason.UNFAITHFUL_REPLY if is_of_reply else Reason.UNGROUNDED,
            f"no judge settles this doubt: {doubts[0]}",
        )
    await all_finished(
        _judge_conversation(judge, conversation, doubts, source, with_other_tools) for judge in judges
    )


async def _judge_conversation(
    judge: Model, conversation: Conversation, doubts: list[str], source: str | None, with_other_tools: bool
) -> None:
    # A build shows the tools that were not called only where none was, so that a new distractor costs no verdict.
    called: dict[str, set[str]] = {}
    for call in (call["function"] for message in conversation.messages for call in calls_in(message)):
        called.setdefault(call["name"], set()).update(call["arguments"])
    tools = conversation.tools.values()
    facts = {
        "language": conversation.language != UNKNOWN
        and f"{language_name(conversation.language)} [{conversation.language}]",
        "region": conversation.region,
        "tools": [
            _in_brief(tool, called.get(tool.name, set()))
            for tool in tools
            if tool.name in called.keys() - {SEARCH} or not called
        ],
        "other_tools": {
            tool.name: tool.description
            for tool in tools
            if with_other_tools and called and tool.name not in called
        },
        "dialogue": list(map(_as_read, conversation.messages)),
        "should": conversation.expects if set(conversation.expects) - {"call"} else None,
        "is_forbidden": conversation.is_forbidden,
        "need_a_yes": conversation.need_a_yes,
        "simulated": conversation.is_simulated,
        "doubts": doubts[:_MOST_DOUBTS],
    }
    values = {"facts": {key: value for key, value in facts.items() if value}}
    verdict = await judge.ask_json("answer/judge_conversation", values, _Verdict, source=source)
    if not verdict.passes:
        usual = Reason.SOLVER_DISAGREED if facts["should"] else Reason.UNFAITHFUL_REPLY
        raise Rejected(_FAULTS.get(verdict.fault or "", usual), f"the {judge.name}: {verdict.reason}")


def _in_brief(tool: Tool, given: set[str]) -> JsonObject:
    """Options that no call uses are only named: on a real API they are most of a definition."""
    properties, required = tool.parameters.get("properties", {}), tool.parameters.get("required", [])
    described = {name: part for name, part in properties.items() if name in given or name in required}
    brief = {
        "name": tool.name,
        "description": tool.description,
        "parameters": described,
        "required": required,
        "defaults": {
            name: mapping(part)["default"]
            for name, part in properties.items()
            if name not in described and "default" in mapping(part)
        },
        "other_options": [name for name in properties if name not in described],
    }
    return {key: value for key, value in brief.items() if value}


def _as_read(message: Message) -> JsonObject:
    """Without ids, and with results as JSON and not as text in it, which is shorter and easier to read."""
    if message["role"] == "tool":
        content = decoded(message["content"])
        if message["name"] == SEARCH and (found := mappings(mapping(content).get("tools"))):
            content = {"found": [tool.get("name") for tool in found]}
        return {"role": "tool", "name": message["name"], "content": content}
    read = {
        "role": message["role"],
        "content": message["content"],
        "calls": [call["function"] for call in calls_in(message)],
    }
    return {key: value for key, value in read.items() if value}


class _Tested(BaseModel):
    reason: str
    passes: bool


async def check_own_claim(
    judges: list[Model], messages: list[Message], claim: str, reason: Reason, source: str
) -> None:
    """A recipe may have its own test of questions, refusals and simulated results. There is no built-in one."""
    for judge in (judge for judge in judges if judge.prompts.is_own(_OWN_TEST)):
        values = {"claim": claim, "facts": {"dialogue": [m for m in messages if m["role"] != "system"]}}
        verdict = await judge.ask_json(_OWN_TEST, values, _Tested, source=source)
        if not verdict.passes:
            raise Rejected(reason, f"the {judge.name}: {verdict.reason}")
