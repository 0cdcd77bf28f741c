"""International Tool Calling: tools in the system prompt, and `Thought` / `Action` answers."""

import re
from functools import cache, partial
from typing import Any

from langdetect import PROFILES_DIRECTORY, DetectorFactory, LangDetectException

from toolglot.canonical import Json, JsonObject
from toolglot.conversation import text_message
from toolglot.importers.actions import read_answer
from toolglot.importers.catalogue import Catalogue
from toolglot.importers.definitions import literal, standard_object
from toolglot.importers.drafts import Draft, DraftCall, DraftTurn
from toolglot.importers.files import Place, each_record, unreadable
from toolglot.importers.reading import ImportFormat, Outcomes, Reading
from toolglot.languages.detection import is_language
from toolglot.languages.tags import base_language, normal_tag
from toolglot.lenient_json import mappings, text
from toolglot.rows import Row
from toolglot.sources.credentials import is_credential
from toolglot.sources.flat_records import labels_of
from toolglot.tools import Tool

_ROLES = {"human": "user", "gpt": "assistant"}
_LIST_OF_RECORDS = re.compile(r"""\[\s*\{\s*['"]""")
_STRING_OR_BRACKET = re.compile(r""""(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?|[\[\]]""", re.DOTALL)
_MOST_LISTS = 20  # a prompt may show other lists, as examples, before its tools


def read(reading: Reading) -> Outcomes:
    return each_record(reading.files, partial(_row, reading))


def _row(reading: Reading, place: Place, record: JsonObject) -> Row:
    messages = _messages(record)
    tools, rest = _tools(text(messages[0][1]) if messages else "")
    catalogue = Catalogue(tools, infers=False)
    turns: list[DraftTurn] = [text_message("system", facts)] if (facts := _facts(rest)) else []
    thought = ""
    for role, content in messages[1:]:
        if role == "user":
            turns.append(text_message("user", text(content)))
        elif role == "assistant":
            thought, calls = read_answer(content, [tool.name for tool in tools])
            keys = [(catalogue.key_of(name, name), arguments) for name, arguments in calls]
            steps = [DraftCall(key, catalogue.typed(key, arguments)) for key, arguments in keys]
            turns.append(steps or text_message("assistant", thought))
        else:
            raise unreadable(f"it has a turn of the role '{role:.40}'")
    if messages[-1][0] != "assistant":
        raise unreadable("it has no answer")
    draft = Draft(
        place,
        turns,
        id=text(record.get("id")),
        offered=list(catalogue.written),
        language=reading.language or _language(record, f"{text(messages[1][1])}\n{thought}"),
        thought=thought or None,
    )
    return reading.row(draft, catalogue)


def _messages(record: JsonObject) -> list[tuple[str, Json]]:
    """The turns as roles and contents. The first is the one that holds the tools."""
    turns = [
        (
            _ROLES.get(role := text(turn.get("role", turn.get("from"))).lower(), role),
            turn.get("content", turn.get("value")),
        )
        for turn in mappings(record.get("messages") or record.get("conversations"))
    ]
    system, instruction, given = (text(record.get(key)) for key in ("system", "instruction", "input"))
    if turns:
        return turns if turns[0][0] == "system" else [("system", system), *turns]
    if "output" not in record:
        raise unreadable("it has no messages, conversations or output")
    asked = "\n".join(filter(None, (instruction, given))) if system else given
    return [("system", system or instruction), ("user", asked), ("assistant", record["output"])]


def _tools(prompt: str) -> tuple[list[Tool], str]:
    """The tools, and what the prompt says after them."""
    for _, start in zip(range(_MOST_LISTS), _LIST_OF_RECORDS.finditer(prompt), strict=False):
        try:
            records = mappings(literal(written := _bracketed(prompt, start.start())))
        except ValueError:
            continue
        if all(text(record.get("api_name")) for record in records):
            return [_tool(record) for record in records], prompt[start.start() + len(written) :]
    raise unreadable("its system prompt holds no list of tools with an api_name")


def _facts(rest: str) -> str:
    """Later paragraphs, such as today's date. Those on ITC's answer format would mislead a model."""
    paragraphs = map(str.strip, re.split(r"\n\s*\n", rest)[1:])
    return "\n\n".join(one for one in paragraphs if one and not re.search(r"\b(Thought|Action)\b", one))


def _bracketed(prompt: str, start: int) -> str:
    depth = 0
    for piece in _STRING_OR_BRACKET.finditer(prompt, start):
        depth += {"[": 1, "]": -1}.get(piece[0], 0)
        if not depth:
            return prompt[start : piece.end()]
    raise ValueError("the list is not closed")


def _tool(record: JsonObject) -> Tool:
    required, optional = (mappings(record.get(f"{kind}_parameters")) for kind in ("required", "optional"))
    # What ITC calls a default is only a sample value.
    properties = {text(one.get("name")): one | {"default": None} for one in (*required, *optional)}
    needed = [
        name
        for one in required
        if not is_credential(name := text(one.get("name")), "query", text(one.get("description")))
    ]
    return Tool(
        name=text(record["api_name"]),
        description=text(record.get("api_description")),
        parameters=standard_object(properties, dict.fromkeys(needed)),
        **labels_of(record),
    )


def _language(record: JsonObject, words: str) -> str:
    """The record's own label, or a guess that the language check confirms, or else `und`."""
    try:
        if label := text(record.get("language")):
            return normal_tag(label)
        detector = _detectors().create()
        detector.append(words)
        guess = base_language(detector.detect())
    except LangDetectException:
        return "und"
    except ValueError as error:
        raise unreadable(str(error)) from None
    return guess if is_language(words, guess) else "und"


@cache
def _detectors() -> Any:
    """Seeded, so that an import gives the same rows every time."""
    factory = DetectorFactory()
    factory.load_profile(PROFILES_DIRECTORY)
    factory.set_seed(0)
    return factory


FORMAT = ImportFormat(
    read,
    "the format of International Tool Calling (arXiv 2603.05515)",
    takes_tools=False,
    has_values_as_text=True,
)
