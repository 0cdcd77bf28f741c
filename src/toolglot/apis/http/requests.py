"""A tool's arguments as an HTTP request. Whatever they hold, they stay values."""

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

import httpx

from toolglot.arguments import without_unset
from toolglot.canonical import Json, JsonObject, digest, to_json
from toolglot.operations import Binding, Operation, slot_name
from toolglot.records import Reason, Rejected
from toolglot.tools import Tool

_SLOT = re.compile(r"\{([^{}]+)\}")
_SLASH_OUTSIDE_SLOTS = re.compile(r"/(?![^{}]*\})")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
# These steer the request itself, so no argument sets them, whatever a spec says.
_RESERVED_HEADER = re.compile(
    r"host|connection|upgrade|expect|te|trailer|forwarded|content-length|(transfer|accept)-encoding"
    r"|proxy-.*|x-forwarded-host|x-(original|rewrite)-url|x-(http-)?method(-override)?",
    re.IGNORECASE,
)
_SEPARATORS = {"spaceDelimited": "%20", "pipeDelimited": "%7C", "tabDelimited": "%09"}
# Never those that would end the value: & = # + in a query, and ? # ; in a path.
_RESERVED = {"path": "/", "query": ":/?@!$'()*,"}

Given = list[tuple[Binding, Json]]


def build_request(tool: Tool, arguments: JsonObject) -> httpx.Request:
    """Raises Rejected for arguments that cannot be sent. Credentials are added later."""
    operation = tool.operation
    if operation is None or not operation.base_url:
        raise _invalid(f"{tool.name} has no address")
    values = without_unset(tool, arguments)
    given = [
        (binding, values[binding.argument]) for binding in operation.bindings if binding.argument in values
    ]
    try:
        headers = _headers(operation, given)
        content, content_type = _body(tool, operation, given)
        if content_type:
            headers["Content-Type"] = content_type
        return httpx.Request(
            operation.method.upper(), _url(operation, given), headers=headers, content=content
        )
    except (httpx.InvalidURL, ValueError):
        raise _invalid("the address or an argument cannot be written in a request") from None


def key_slot(name: str) -> str:
    """What stands in a path until the key is put there. No argument can spell it, since `!` would be escaped."""
    return f"!{_escaped(name)}!"


def as_text(value: Json) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))  # JSON Schema takes 3.0 for an integer, and servers do not
    return value if isinstance(value, str) else "" if value is None else to_json(value)


def _invalid(detail: str) -> Rejected:
    return Rejected(Reason.INVALID_CALL, detail)


def _escaped(value: Json, safe: str = "") -> str:
    return quote(as_text(value), safe=safe)


def _in(location: str, given: Given) -> Given:
    return [(binding, value) for binding, value in given if binding.location == location]


def _url(operation: Operation, given: Given) -> str:
    slots = {binding.name: _path_value(binding, value) for binding, value in _in("path", given)}
    bound = {binding.name for binding in operation.bindings if binding.location == "path"}

    def fill(slot: re.Match[str]) -> str:
        name = slot[1] if slot[1] in bound else slot_name(slot[1])
        if name not in bound:
            return key_slot(name)
        if not slots.get(name):
            raise _invalid(f"the path needs a value for '{name}'")
        return slots[name]

    path, _, fixed_query = operation.path.partition("#")[0].partition("?")
    segments = []
    for template in _SLASH_OUTSIDE_SLOTS.split(path.removeprefix("/")):
        segment = _SLOT.sub(fill, template)
        # Some servers decode before they route, so an escaped ".." would climb too.
        if segment != template and {".", ".."} & set(re.split(r"[/\\;]", unquote(segment))):
            raise _invalid("an argument in the path may not be '.' or '..'")
        segments.append(segment)
    base, _, base_query = (operation.base_url or "").partition("#")[0].partition("?")
    base = _SLOT.sub(lambda slot: key_slot(slot[1]), base)
    query = "&".join(filter(None, [base_query, _SLOT.sub(fill, fixed_query), *_form(_in("query", given))]))
    return base.rstrip("/") + ("/" + "/".join(segments) if path else "") + (f"?{query}" if query else "")


def _items(binding: Binding, value: Json) -> list[str]:
    """A value's parts, escaped: an object's are `key=value` when exploded, else keys and values alternate."""
    safe = _RESERVED.get(binding.location, "") if binding.allows_reserved else ""
    if isinstance(value, dict):
        pairs = [(_escaped(key), _escaped(item, safe)) for key, item in value.items()]
        return (
            ["=".join(pair) for pair in pairs]
            if binding.explode
            else [part for pair in pairs for part in pair]
        )
    return [_escaped(item, safe) for item in (value if isinstance(value, list) else [value])]


def _path_value(binding: Binding, value: Json) -> str:
    if binding.style == "matrix":
        return "".join(f";{pair}" for pair in _pairs(binding, value))
    items = _items(binding, to_json(value) if binding.style == "json" else value)
    if binding.style == "label":
        return "." + ("." if binding.explode else ",").join(items)
    return _SEPARATORS.get(binding.style, ",").join(items)


def _pairs(binding: Binding, value: Json) -> list[str]:
    name = _escaped(binding.name)
    if binding.style == "json":
        return [f"{name}={_escaped(to_json(value))}"]
    if binding.style == "deepObject":
        return list(_deep_pairs(name, value))
    items = _items(binding, value)
    if not binding.explode:
        return [f"{name}={_SEPARATORS.get(binding.style, ',').join(items)}"]
    return items if isinstance(value, dict) else [f"{name}={item}" for item in items]


def _deep_pairs(name: str, value: Json) -> Iterator[str]:
    if not isinstance(value, dict | list):
        yield f"{name}={_escaped(value)}"
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _deep_pairs(f"{name}%5B{_escaped(key)}%5D", item)


def _form(given: Given) -> list[str]:
    return [pair for binding, value in given for pair in _pairs(binding, value)]


def _headers(operation: Operation, given: Given) -> httpx.Headers:
    headers = httpx.Headers({"Accept": _accept(operation.response_types)}, encoding="utf-8")
    for binding, value in _in("header", given):
        text = to_json(value) if binding.style == "json" else unquote(_path_value(binding, value))
        if _CONTROL.search(text):
            raise _invalid(f"'{binding.argument}' goes in a header, so it must be one line of text")
        if _HEADER_NAME.fullmatch(binding.name) and not _RESERVED_HEADER.fullmatch(binding.name):
            headers[binding.name] = text.strip()
    if cookies := _form(_in("cookie", given)):
        headers["Cookie"] = "; ".join(cookies)
    return headers


def _accept(response_types: list[str]) -> str:
    """JSON first, then whatever else the server has."""
    declared = [kind for kind in response_types if re.fullmatch(r"[\w.+-]+/[\w.+-]*json", kind, re.ASCII)]
    return ", ".join([*(declared[:3] or ["application/json"]), "*/*;q=0.5"])


def _body(tool: Tool, operation: Operation, given: Given) -> tuple[bytes | None, str | None]:
    fields, whole = _in("field", given), _in("body", given)
    has_fields = any(binding.location == "field" for binding in operation.bindings)
    # Many servers refuse a GET that has a body, also an empty one.
    if not (whole or fields) and (not has_fields or operation.method.upper() in ("GET", "HEAD")):
        return None, None
    value = whole[0][1] if whole else {binding.name: item for binding, item in fields}
    declared = operation.body_type or ""
    if not declared or "*" in declared:
        declared = "application/json"
    kind = declared.partition(";")[0].strip().lower()
    if "json" in kind:
        return to_json(value).encode(), declared
    if not isinstance(value, dict | list):
        return as_text(value).encode(), declared
    if whole and isinstance(value, dict):
        fields = [(Binding(argument=key, name=key, location="field"), item) for key, item in value.items()]
    if isinstance(value, dict) and kind == "application/x-www-form-urlencoded":
        return "&".join(_form(fields)).encode(), declared
    if isinstance(value, dict) and kind.startswith("multipart/"):
        return _multipart(tool, fields, f"{kind}; boundary={digest(value)}")
    raise _invalid(f"a body of type {kind} can be sent only from text")


def _multipart(tool: Tool, fields: Given, content_type: str) -> tuple[bytes, str]:
    schemas = tool.parameters.get("properties", {})
    parts: list[tuple[str, tuple[str | None, bytes, str | None]]] = []
    for binding, value in fields:
        file_name = "upload" if _is_file(schemas.get(binding.argument)) else None
        if binding.style == "json" or isinstance(value, dict):
            parts.append((binding.name, (file_name, to_json(value).encode(), "application/json")))
        elif isinstance(value, list) and binding.explode:
            parts += [(binding.name, (file_name, as_text(item).encode(), None)) for item in value]
        else:
            parts.append((binding.name, (file_name, unquote(_path_value(binding, value)).encode(), None)))
    encoded = httpx.Request("POST", "/", files=parts, headers={"Content-Type": content_type})
    return encoded.read(), content_type


def _is_file(schema: Json) -> bool:
    if not isinstance(schema, dict):
        return False
    return schema.get("format") == "binary" or "contentMediaType" in schema or _is_file(schema.get("items"))
