"""Changes to a request that some servers demand. Each is made once a server has complained, and enters no key."""

import re
from collections.abc import Callable

from toolglot.canonical import Json, JsonObject

Adaptation = Callable[[JsonObject], JsonObject]

_BEYOND_GRAMMARS = {"pattern": str, "minLength": int, "maxLength": int, "minItems": int, "maxItems": int}


def _loosened(schema: Json) -> Json:
    """A property may have a keyword's name, but then its value is a schema."""
    if isinstance(schema, dict):
        return {
            key: _loosened(part)
            for key, part in schema.items()
            if type(part) is not _BEYOND_GRAMMARS.get(key)
        }
    return list(map(_loosened, schema)) if isinstance(schema, list) else schema


def _with_plain_tools(body: JsonObject) -> JsonObject:
    """For llama.cpp and others that make a grammar of them. Calls are still checked against the whole schema."""
    return body | {"tools": _loosened(body["tools"])} if "tools" in body else body


def _to_calls(change: Adaptation) -> Adaptation:
    return lambda body: (
        body | {"messages": [change(one) if one.get("tool_calls") else one for one in body["messages"]]}
    )


def _with_signature(message: JsonObject) -> JsonObject:
    """The value that Google documents for calls which its model did not make."""
    unsigned = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
    return message | {"tool_calls": [unsigned | call for call in message["tool_calls"]]}


def _with_named_results(body: JsonObject) -> JsonObject:
    names = {
        call["id"]: call["function"]["name"] for one in body["messages"] for call in one.get("tool_calls", ())
    }
    named = [
        one | {"name": names[one["tool_call_id"]]} if one["role"] == "tool" else one
        for one in body["messages"]
    ]
    return body | {"messages": named}


_BY_COMPLAINT: dict[str, Adaptation] = {
    r"pattern|grammar|regex|repetitions|(min|max)(Length|Items)": _with_plain_tools,
    r"reasoning_content": _to_calls(lambda message: {"reasoning_content": " "} | message),
    r"thought_?signature": _to_calls(_with_signature),
    r"function_?response.*name": _with_named_results,
}


def adaptation_for(complaint: str, body: JsonObject) -> Adaptation | None:
    """One that answers the complaint, and has not been made to this request yet."""
    fitting = (change for sign, change in _BY_COMPLAINT.items() if re.search(sign, complaint, re.IGNORECASE))
    return next((change for change in fitting if change(body) != body), None)
