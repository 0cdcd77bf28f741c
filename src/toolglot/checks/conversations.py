"""The checks of a finished conversation, whether a build made it or anyone else."""

from dataclasses import dataclass

import regex

from toolglot.arguments import without_unset
from toolglot.canonical import Json, to_json
from toolglot.checks.certain import check_arguments, check_names, check_text
from toolglot.checks.faithfulness import reply_doubts
from toolglot.checks.grounding import argument_doubts, year_in
from toolglot.conversation import Message, calls_in, user_texts
from toolglot.lenient_json import decoded
from toolglot.records import Reason, Rejected
from toolglot.rows import Expectation
from toolglot.tools import SEARCH, Tool

_ONLY_A_QUESTION = regex.compile(r"\P{Sentence_Terminal}*[?？؟]")


@dataclass(frozen=True)
class Conversation:
    language: str
    tools: dict[str, Tool]  # by name: those offered, and those that its searches found
    messages: list[Message]
    region: str | None = None
    expects: tuple[Expectation, ...] = ()  # for each of the user's turns, where that is known
    is_simulated: bool = False  # whether a model wrote its results
    is_forbidden: bool = False  # whether the request is meant to be one that the system message forbids
    need_a_yes: tuple[str, ...] = ()  # the tools that the user must agree to first


def check_conversation(conversation: Conversation, *, from_user: bool = True) -> list[str]:
    """Raises Rejected for a certain fault, and returns doubts. A build has checked the user's turns before."""
    language, messages = conversation.language, conversation.messages
    calls = [call["function"] for message in messages for call in calls_in(message)]
    arguments = [call["arguments"] for call in calls]
    doubts, said, results = list[str](), "", list[Json]()
    for at, message in enumerate(messages):
        text = message["content"]
        if message["role"] == "tool":
            results.append(decoded(text))
        elif message["role"] == "user" and from_user:
            doubts += check_text(
                text, "user's turn", language, [arguments, results], context=_earlier(messages[:at])
            ).doubts
            for call in (
                call for call in calls if call["name"] in conversation.tools and call["name"] not in said
            ):
                check_names(text, conversation.tools[call["name"]], call["arguments"])
        elif message["role"] == "assistant" and text:
            offered = (
                " ".join(tool.description for tool in conversation.tools.values()) if not results else ""
            )
            doubts += check_text(
                text,
                "reply",
                language,
                [arguments, results],
                context=f"{said} {offered}",
                asked=" ".join(user_texts(messages[:at])),
                tools=conversation.tools,
            ).doubts
            # A question or a refusal may give examples or point elsewhere; only a report is held to its results.
            doubts += reply_doubts(text, language, results, f"{said} {to_json(arguments)}") if results else []
        if message["role"] in ("system", "user"):
            said += f" {text}"
        for call in (call["function"] for call in calls_in(message)):
            if not (tool := conversation.tools.get(call["name"])):
                raise Rejected(Reason.INVALID_CALL, f"{call['name']} is called, but was not offered")
            check_arguments(tool, given := without_unset(tool, call["arguments"]), language)
            if tool.name != SEARCH:
                doubts += argument_doubts(
                    tool, given, f"{said} {to_json(results)}", language, year_in(messages[0]["content"])
                )
    if "decline" in conversation.expects[-1:] and _ONLY_A_QUESTION.fullmatch(messages[-1]["content"]):
        doubts.append("the reply only asks back, and does not say that no tool fits")
    return list(dict.fromkeys(doubts))


def _earlier(messages: list[Message]) -> str:
    return " ".join(message["content"] for message in messages if message["role"] != "tool")
