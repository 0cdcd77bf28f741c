"""What an MCP server's answer holds, or why none came."""

import re
from dataclasses import dataclass

from toolglot.apis.http.responses import Unreachable
from toolglot.canonical import Json, JsonObject
from toolglot.lenient_json import decoded, mapping, mappings

_BASE64 = re.compile(r"(data:[\w/+.-]+;base64,)?[A-Za-z0-9+/_-]{1000,}={0,2}")


@dataclass
class ServerFailed(Exception):
    cause: str
    is_refusal: bool = False  # it answered, with an error of the protocol
    was_sent: bool = True
    status: int | None = None
    obstacle: Unreachable | None = None


def value_in(result: JsonObject) -> Json:
    """Structured content where there is any. Servers wrap whatever is no object in a key `result`."""
    if (structured := result.get("structuredContent")) is not None:
        return _described(structured["result"] if mapping(structured).keys() == {"result"} else structured)
    parts = list(map(_part, mappings(result.get("content"))))
    if len(parts) > 1 and all(isinstance(part, str) for part in parts):
        return "\n".join(parts)
    return _described(parts[0] if len(parts) == 1 else parts)


def _part(block: JsonObject) -> Json:
    block = mapping(block.get("resource")) or block
    if "text" in block:
        return value if isinstance(value := decoded(block["text"]), dict | list) else block["text"]
    about = {key: block[key] for key in ("type", "mimeType", "uri", "name", "description") if block.get(key)}
    return (
        about | {"bytes": len(data) * 3 // 4} if (data := block.get("data") or block.get("blob")) else about
    )


def _described(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _described(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_described, value))
    is_binary = isinstance(value, str) and _BASE64.fullmatch(value)
    return {"type": "binary", "bytes": len(value) * 3 // 4} if is_binary else value
