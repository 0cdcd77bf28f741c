"""A conversation in OpenAI's format, as people's own datasets hold them."""

import json
from collections.abc import Iterable, Iterator
from functools import lru_cache

from jsonschema import Draft202012Validator, SchemaError

from toolglot.canonical import JsonObject, to_json
from toolglot.checks.conversations import Conversation
from toolglot.conversation import Call, Message, call_message, calls_in, text_message, user_texts
from toolglot.importers.definitions import standard_schema
from toolglot.importers.files import unreadable
from toolglot.languages.tags import UNKNOWN, normal_tag
from toolglot.lenient_json import decoded, mapping, mappings, text
from toolglot.records import Reason, Rejected
from toolglot.sources.functions import functions_in, schema_in
from toolglot.tools import SEARCH, Tool

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant", "tool": "tool"}


def read_conversation(record: JsonObject, language: str | None) -> Conversation:
    """`language` serves where the record names none. Raises Rejected."""
    try:
        tag = normal_tag(text(record.get("language")) or language or UNKNOWN)
    except ValueError as error:
        raise unreadable(str(error)) from None
    listed = decoded(record.get("messages"))
    if not (isinstance(listed, list) and listed):
        raise unreadable("it has no list of messages")
    messages = list(_messages(map(mapping, map(decoded, listed))))
    if not any(map(str.strip, user_texts(messages))) or all(m["role"] != "assistant" for m in messages):
        raise unreadable("it needs a turn of the user's and one of the assistant's")
    if record.get("tools") is None and any(map(calls_in, messages)):
        raise unreadable("it has calls, but no `tools` that define them")
    searches = [decoded(m["content"]) for m in messages if m["role"] == "tool" and m["name"] == SEARCH]
    tools = [
        _tool(function)
        for value in (decoded(record.get("tools")), *searches)
        for function in functions_in(value)
        if function.get("name")
    ]
    is_simulated = record.get("verification") == "simulated"
    return Conversation(tag, {tool.name: tool for tool in tools}, messages, is_simulated=is_simulated)


def _messages(given: Iterable[JsonObject]) -> Iterator[Message]:
    names: dict[str, str] = {}  # of the calls so far, by id
    for message in given:
        if not (role := _ROLES.get(text(message.get("role")).lower())):
            raise unreadable(f"a message's role is none of {', '.join(_ROLES)}")
        content = message.get("content")
        if isinstance(content, list) and content and all("text" in mapping(part) for part in content):
            content = "".join(str(part["text"]) for part in content)
        words = content if isinstance(content, str) else "" if content is None else to_json(content)
        if role == "tool":
            call = text(message.get("tool_call_id"))
            yield {
                "role": "tool",
                "tool_call_id": call,
                "name": text(message.get("name")) or names.get(call, ""),
                "content": words,
            }
        elif role == "assistant" and (
            calls := [_call(call) for call in mappings(decoded(message.get("tool_calls")))]
        ):
            names |= {call.id: call.name for call in calls}
            yield call_message(calls, words)
        else:
            yield text_message(role, words)


def _call(given: JsonObject) -> Call:
    call = given | mapping(given.get("function"))
    name, arguments = text(call.get("name")), decoded(call.get("arguments") or {})
    if not (name and isinstance(arguments, dict)):
        raise Rejected(Reason.INVALID_CALL, "a call needs a name, and a JSON object as its arguments")
    return Call(id=text(call.get("id")), app="", name=name, arguments=arguments)


def _tool(function: JsonObject) -> Tool:
    schema = mapping(schema_in(function))
    parameters = schema if _is_valid(to_json(schema)) else standard_schema(schema)
    return Tool(
        name=text(function["name"]),
        description=text(function.get("description")),
        parameters=parameters,
        app="",
    )


@lru_cache(maxsize=4096)
def _is_valid(schema: str) -> bool:
    try:
        Draft202012Validator.check_schema(json.loads(schema))
    except SchemaError:
        return False
    return True
