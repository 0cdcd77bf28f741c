"""What the form of a 2xx body says of its success, in any language."""

import re
from collections.abc import Iterator

from toolglot.canonical import Json, JsonObject, at_pointer, leaves
from toolglot.recipes.apis import VerdictField
from toolglot.tools import Tool

_MOST_VALUES_OF_A_NOTICE = 5
# Three words, a CONSTANT_LIKE_THIS, or a phrase in a script without spaces.
_SENTENCE = re.compile(
    r"[^\W\d]{2}\S* \S+ \S|^[A-Z]{2,}(_[A-Z]{2,})+$|[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{5}"
)
_HEADER = re.compile(r"(?i).*head(er)?|meta")
_CODE = re.compile(r"(?i).*(code|cd)|status")
_GOOD_CODE = re.compile(r"0+|1|2\d\d|[12]0{3,}")


def declared_success(value: Json, field: VerdictField | None) -> bool | None:
    """What the source's own rule says. None where it says nothing."""
    if field is None:
        return None
    try:
        found = at_pointer(value, field.pointer)
    except LookupError:
        return None if field.success else True
    # As text, since XML has no other type.
    is_listed = str(found).lower() in (str(item).lower() for item in field.success or field.failure)
    return is_listed == bool(field.success)


def is_failed_header(value: Json, arguments: list[Json]) -> bool:
    """Whether there is nothing but a header, at any depth, whose code is not one of success."""
    while isinstance(value, dict):
        filled = [(name, item) for name, item in value.items() if _is_filled(item)]
        if len(filled) != 1:
            filled = [(name, item) for name, item in filled if not _only_counts(item)]
        if len(filled) != 1:
            return False
        [(name, value)] = filled
        if _HEADER.fullmatch(name) and isinstance(value, dict):
            codes = {str(item) for key, item in value.items() if _CODE.fullmatch(key)}
            codes -= set(map(str, arguments))
            return any(
                code.removeprefix("-").isdecimal() and not _GOOD_CODE.fullmatch(code) for code in codes
            )
    return False


def _is_filled(value: Json) -> bool:
    return any(leaf != "" for leaf in leaves(value))


def _only_counts(value: Json) -> bool:
    """Such as `{"items": [], "pageNo": 1}`."""
    fields = value.items() if isinstance(value, dict) else [("", value)]
    return all(re.search("(?i)page|rows", name) or not _is_filled(item) for name, item in fields)


def is_notice(value: Json, tool: Tool) -> bool:
    """Whether it has the form of a message: a sentence, a few codes, and no field that the tool is about."""
    fields = []
    for name, item in _fields_in(value, ""):
        fields.append((name, item))
        if len(fields) > _MOST_VALUES_OF_A_NOTICE or isinstance(item, list | float):
            return False
    subject = set(re.findall(r"[^\W_]{3,}", f"{tool.name} {tool.description}".lower()))
    sentences = [item for _, item in fields if isinstance(item, str) and _SENTENCE.search(item)]
    is_short = bool(sentences) and all(len(sentence) < 300 for sentence in sentences)
    return is_short and not any(name.lower() in subject for name, _ in fields)


def _fields_in(value: Json, name: str) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields_in(item, key)
    elif value not in (None, "", []):
        yield name, value


def has_all_documented(value: Json, schema: JsonObject) -> bool:
    """Whether every field of the schema is there, down through its objects."""
    properties = _properties(schema)
    if not (properties and isinstance(value, dict)):
        return schema.get("type") == "string" and isinstance(value, str)
    return all(
        has_all_documented(value.get(name), part) if _properties(part) else value.get(name) not in (None, "")
        for name, part in properties.items()
    )


def lacks_documented(value: Json, schema: JsonObject) -> bool:
    """Whether the schema promises data, and none of it is there. Specs often forget a wrapper."""
    properties = _properties(schema) or _properties(schema.get("items"))
    if not properties or not isinstance(value, dict):
        return bool(properties) and isinstance(value, str)
    if name := next((name for name in properties if len(properties) == 1 and name in value), None):
        return isinstance(properties[name], dict) and lacks_documented(value[name], properties[name])
    required = schema.get("required")
    for name in required if isinstance(required, list) else ():
        part = properties.get(name)
        is_container = isinstance(part, dict) and part.get("type") in ("object", "array")
        if is_container and name not in value and value.keys() & properties.keys():
            return True
    return not _names_in(value) & {name.lower() for name in properties}


def _names_in(value: Json) -> set[str]:
    if not isinstance(value, dict):
        return set()
    return {name for key, item in value.items() for name in (key.lower(), *_names_in(item))}


def _properties(schema: Json) -> JsonObject:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    return properties if isinstance(properties, dict) else {}
