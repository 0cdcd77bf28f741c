"""A request and its answer in the form of each API. Everywhere else they have the form of chat completions."""

from toolglot.canonical import Json, JsonObject, to_json
from toolglot.recipes.roles import Role

PATHS = {"chat": "/chat/completions", "responses": "/responses"}
_REASONING = "reasoning_items"  # a Responses model's, which it wants back before its calls
_RENAMED = {"max_tokens": "max_output_tokens", "max_completion_tokens": "max_output_tokens"}


def count_tokens(text: str | bytes) -> int:
    """A rough count that holds across scripts, for where the server has given none."""
    return len(text.encode() if isinstance(text, str) else text) // 4 + 1


def as_sent(role: Role, body: JsonObject) -> JsonObject:
    if role.api == "responses":
        return _as_response_request(body)
    # The cache may hold replies from when the role used the other API.
    if any(_REASONING in message for message in body["messages"]):
        return body | {"messages": [_without(message, _REASONING) for message in body["messages"]]}
    return body


def completion_in(role: Role, answer: JsonObject, request: bytes) -> JsonObject:
    """Its `message`, `finish_reason` and token counts. Raises ValueError, LookupError or TypeError for no answer."""
    usage = answer.get("usage") or {}
    if role.api == "responses":
        message, finish_reason = _response_message(answer)
        given, written, details = map(usage.get, ("input_tokens", "output_tokens", "input_tokens_details"))
    else:
        message, finish_reason = (
            dict(answer["choices"][0].get("message") or {}),
            answer["choices"][0].get("finish_reason"),
        )
        given, written, details = map(
            usage.get, ("prompt_tokens", "completion_tokens", "prompt_tokens_details")
        )
    if finish_reason in ("abort", "error", "insufficient_system_resource"):
        raise ValueError("the server gave up halfway")
    # Some servers count a model's thinking only in the total.
    written = max(int(written or 0), int(usage.get("total_tokens") or 0) - int(given) if given else 0)
    return {
        "message": message,
        "finish_reason": finish_reason,
        "input_tokens": int(given or count_tokens(request)),
        "output_tokens": written or count_tokens(to_json(message)),
        "cached_tokens": int(
            (details or {}).get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0
        ),
        "prompt_chars": len(request.decode()) if given else 0,
    }


def _without(fields: JsonObject, *names: str) -> JsonObject:
    return {name: value for name, value in fields.items() if name not in names}


def _as_response_request(body: JsonObject) -> JsonObject:
    rest = _without(body, "messages", "tools", "seed", "response_format", "reasoning_effort")
    sent = {"store": False} | {_RENAMED.get(name, name): value for name, value in rest.items()}
    sent["input"] = [item for message in body["messages"] for item in _items(message)]
    if tools := body.get("tools"):
        # Left alone, this API would make every optional argument required.
        sent["tools"] = [{"type": "function", **tool["function"], "strict": False} for tool in tools]
    if form := body.get("response_format"):
        schema = form["json_schema"] | {"strict": False} if "json_schema" in form else {}
        sent["text"] = {"format": {"type": form["type"], **schema}} | body.get("text", {})
    if effort := body.get("reasoning_effort"):
        sent["reasoning"] = {"effort": effort} | body.get("reasoning", {})
    return sent


def _items(message: JsonObject) -> list[Json]:
    if message["role"] == "tool":
        return [
            {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
        ]
    said = [{"role": message["role"], "content": message["content"]}] if message["content"] else []
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]}
        for call in message.get("tool_calls", ())
    ]
    return [*message.get(_REASONING, ()), *said, *calls]


def _response_message(answer: JsonObject) -> tuple[JsonObject, str]:
    if answer.get("status") not in (None, "completed", "incomplete"):
        raise ValueError("the response was not finished")
    output = answer["output"]
    parts = [part for item in output if item["type"] == "message" for part in item["content"]]
    calls = [
        {
            "id": item["call_id"],
            "type": "function",
            "function": {"name": item["name"], "arguments": item["arguments"]},
        }
        for item in output
        if item["type"] == "function_call"
    ]
    # Nothing is stored at the server, so reasoning can go back only where its content came along.
    reasoning = [
        item
        for item in output
        if item["type"] == "reasoning" and (item.get("encrypted_content") or item.get("content"))
    ]
    optional = {
        "tool_calls": calls,
        "refusal": "".join(part.get("refusal") or "" for part in parts),
        _REASONING: reasoning,
    }
    message = {"role": "assistant", "content": "".join(part.get("text") or "" for part in parts) or None}
    cut = (answer.get("incomplete_details") or {}).get("reason") or (
        "length" if answer.get("status") == "incomplete" else None
    )
    finish_reason = (
        {"max_output_tokens": "length"}.get(cut, cut) if cut else "tool_calls" if calls else "stop"
    )
    return message | {name: value for name, value in optional.items() if value}, finish_reason
