"""Places in a JSON value."""

from collections.abc import Iterator

from toolglot.canonical import Json


def at_pointer(value: Json, pointer: str) -> Json:
    """Follow a JSON Pointer. Raises LookupError, with the key that is not there."""
    for part in pointer.split("/")[1:]:
        key = part.replace("~1", "/").replace("~0", "~")
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            raise LookupError(key)
    return value


def leaves(value: Json) -> Iterator[str | float | bool]:
    """Every string, number and boolean in a JSON value."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None:
        yield value


def pointer_to(parent: str, key: str | int) -> str:
    return f"{parent}/{str(key).replace('~', '~0').replace('/', '~1')}"
