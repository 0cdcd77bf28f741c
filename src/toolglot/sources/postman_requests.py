"""One saved Postman request: its address, and the values that it sends."""

import re
from dataclasses import dataclass
from urllib.parse import unquote_plus

from toolglot.canonical import Json, JsonObject
from toolglot.lenient_json import decoded, flag, listed, mapping, mappings, text, type_of
from toolglot.operations import Operation
from toolglot.sources.credentials import is_credential, is_secret
from toolglot.sources.documents import broken
from toolglot.sources.locations import absolute, split_origin
from toolglot.sources.openapi_inputs import FORM, MULTIPART, is_json
from toolglot.sources.signatures import SLOT, Input

VARIABLE = re.compile(r"\{\{([^{}]+)\}\}")
_PATH_SLOT = re.compile(r"\{\{([^{}]+)\}\}|<([^<>/]+)>|(?<=/):(\w+)")
_PLACEHOLDER = re.compile(r"\{\{[^{}]+\}\}|^<[^<>]+>$|^\{\w+\}$")
# Postman lets a JSON body hold comments and bare variables. Strings are matched so as to be left alone.
_NOT_JSON = re.compile(r'("(?:[^"\\]|\\.)*+"?)|(\{\{[^{}]+\}\}|<[^<>\n]+>)|//.*|/\*(?s:.*?)(?:\*/|\Z)')
_LONGEST_VALUE = 2_000


@dataclass(frozen=True)
class Saved:
    request: Operation
    inputs: list[Input]  # each with this request's one value as its example


def saved_request(request: JsonObject, variables: dict[str, str]) -> Saved:
    url = request.get("url")
    parts = mapping(url)
    address, _, query = (text(parts.get("raw") or url) or _joined(parts)).partition("#")[0].partition("?")
    method = text(request.get("method")).upper() or "GET"
    if not (address and method.isalpha()):
        raise broken("the request has no address" if method.isalpha() else f"'{method}' is no HTTP method")
    base_url, path = _split(address, variables)
    slots = {text(slot.get("key")): slot for slot in mappings(parts.get("variable"))}
    names = SLOT.findall(path)
    pairs = [pair.partition("=") for pair in query.split("&")]
    rows = {
        "path": [{"key": name, "value": variables.get(name)} | slots.get(name, {}) for name in names],
        "query": parts.get("query") or [{"key": key, "value": value} for key, _, value in pairs],
        "header": request.get("header"),
    }
    inputs = [given for location, table in rows.items() for given in _inputs(table, location, variables)]
    declared = (
        one.examples[0] for one in inputs if (one.location, one.name.lower()) == ("header", "content-type")
    )
    body, body_type = _body(mapping(request.get("body")), text(next(declared, "")), variables)
    return Saved(Operation(method=method, base_url=base_url, path=path, body_type=body_type), inputs + body)


def _joined(url: JsonObject) -> str:
    host = ".".join(map(text, listed(url.get("host")))) + (f":{url['port']}" if url.get("port") else "")
    scheme = f"{url['protocol']}://" if url.get("protocol") else ""
    return "/".join([scheme + host, *map(text, listed(url.get("path")))])


def _split(address: str, variables: dict[str, str]) -> tuple[str | None, str]:
    """The server is what comes before the first slash, which a variable may make a longer URL."""
    scheme, separator, rest = address.partition("://") if "://" in address else ("", "", address)
    server, _, path = rest.partition("/")
    base_url = absolute(_filled(scheme + separator + server, variables))

    def slot(match: re.Match[str]) -> str:
        name = match[1] or match[2] or match[3]
        is_fixed = match[1] and "version" in name.lower() and name in variables
        return variables[name] if is_fixed else f"{{{name}}}"

    return base_url and "".join(split_origin(base_url)).rstrip("/"), "/" + _PATH_SLOT.sub(slot, path)


def _filled(written: str, variables: dict[str, str]) -> str:
    for _ in range(3):  # Variables may name others.
        if len(written) <= _LONGEST_VALUE:
            written = VARIABLE.sub(lambda match: variables.get(match[1], match[0]), written)
    return written


def _value(written: Json, variables: dict[str, str]) -> Json:
    """The value with its variables filled in, and None wherever only a placeholder stands."""
    if isinstance(written, dict):
        fields = {key: _value(part, variables) for key, part in written.items()}
        return {key: part for key, part in fields.items() if not (text(part) and is_secret(key, text(part)))}
    if isinstance(written, list):
        return [item for part in written if (item := _value(part, variables)) is not None]
    if isinstance(written, str):
        filled = _filled(written, variables)
        return None if not filled or _PLACEHOLDER.search(filled) else filled
    return written


def _inputs(rows: Json, location: str, variables: dict[str, str]) -> list[Input]:
    inputs = []
    for row in mappings(rows):
        name, written = text(row.get("key")), text(row.get("value"))
        if location == "query":
            name, written = unquote_plus(name), unquote_plus(written)
        disabled = flag(row.get("disabled"))
        if name and not (disabled and location == "header"):
            about = description_of(row)
            required = about.lower().startswith("(required)")
            example = None if disabled else _value({name: written}, variables).get(name)
            # As in `appid={{apiKey}}`. No key can be sent in a body.
            is_key = location != "field" and any(
                is_credential(variable, "query", "") for variable in VARIABLE.findall(written)
            )
            inputs.append(
                Input(name, location, {"type": "string"}, required, about, [example], is_key=is_key)
            )
    return inputs


def _body(body: JsonObject, declared: str, variables: dict[str, str]) -> tuple[list[Input], str | None]:
    if flag(body.get("disabled")):
        return [], None
    mode = text(body.get("mode"))
    if mode in ("urlencoded", "formdata"):
        return _inputs(body.get(mode), "field", variables), FORM if mode == "urlencoded" else MULTIPART
    if mode == "graphql":
        query = mapping(body.get(mode))
        content = {"query": query.get("query"), "variables": decoded(query.get("variables") or "{}")}
    elif raw := text(body.get("raw")):
        content = decoded(_NOT_JSON.sub(lambda match: _as_json(match, variables), raw))
        if not isinstance(content, dict | list):
            if raw.startswith(("{", "[")) and not raw.startswith("{{"):
                raise broken("its body is not valid JSON")
            whole = Input("body", "body", {"type": "string"}, True, "", [_value(raw, variables)])
            return [whole], declared or "text/plain"
    else:
        return [], None
    whole = Input("body", "body", _shape(content), True, "", [_value(content, variables)])
    return [whole], declared if is_json(declared) else "application/json"


def _as_json(match: re.Match[str], variables: dict[str, str]) -> str:
    if not match[2]:
        return match[1] or ""
    filled = _filled(match[2], variables)
    return "null" if isinstance(decoded(filled), str) else filled


def _shape(value: Json) -> JsonObject:
    """The schema that a sample suggests. Any amount may have a fraction, also where the sample has none."""
    if isinstance(value, dict):
        return {"type": "object", "properties": {key: _shape(part) for key, part in value.items()}}
    if isinstance(value, list):
        return {"type": "array", "items": {"allOf": [_shape(item) for item in value[:5]]}}
    return {} if value is None else {"type": type_of(value).replace("integer", "number")}


def description_of(node: JsonObject) -> str:
    written = node.get("description")
    return text(mapping(written).get("content") or written)
