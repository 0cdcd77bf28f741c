"""Whether the solver's call is one that the writer intended."""

from collections.abc import Iterator
from contextlib import suppress

from toolglot.apis.http.verdicts import is_empty
from toolglot.arguments import differing_arguments
from toolglot.canonical import Json, JsonObject, at_pointer, canonical_json, pointer_to
from toolglot.conversation import Call, Dependency
from toolglot.tools import Sample


def resolved(call: Call, results: dict[str, Json]) -> Call | None:
    """The call with its dependent arguments filled in, or None while it must wait for a result.

    A value that the writer saw may be anywhere in any result: the solver may have filtered, paged or searched.
    """
    arguments, dependencies = dict(call.arguments), []
    for planned in call.depends_on:
        if (dependency := planned if planned.value is None else located(planned, results)) is None:
            return None
        with suppress(LookupError):
            arguments[dependency.argument] = at_pointer(results[dependency.call], dependency.pointer)
        dependencies.append(dependency)
    ready = call.updated(arguments=arguments, depends_on=dependencies)
    return ready if ready.needs <= results.keys() else None


def located(dependency: Dependency, results: dict[str, Json]) -> Dependency | None:
    """Where its value stands under its field's name: in the planned result if it is there, or else in the latest."""
    field = dependency.pointer.rpartition("/")[2]
    for call in sorted(results, key=lambda call: call == dependency.call)[::-1]:
        places = [
            pointer
            for pointer, value in _places(results[call], "")
            if value == dependency.value and (pointer.endswith(f"/{field}") or field.isdecimal())
        ]
        if places:
            pointer = min(places, key=lambda pointer: (pointer != dependency.pointer, pointer.count("/")))
            return Dependency(argument=dependency.argument, call=call, pointer=pointer)
    return None


def _places(value: Json, pointer: str) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _places(item, pointer_to(pointer, key))
    else:
        yield pointer, value


def as_made(intended: Call, schema: JsonObject, arguments: JsonObject) -> Call:
    """The resolved call with the solver's arguments. One that is not the planned value only follows its call."""
    changed = differing_arguments(schema, intended.arguments, arguments)
    kept = [one for one in intended.depends_on if one.argument in intended.arguments.keys() - changed]
    lost = intended.needs - {dependency.call for dependency in kept}
    return intended.updated(arguments=arguments, depends_on=kept, after=min(lost, default=None))


def same_result(one: Sample, other: Sample, known: list[Sample]) -> bool:
    """Whether two calls gave one answer, apart from where each repeats its own arguments.

    Repeats are set aside only where the `known` calls show that the rest depends on the arguments at all.
    """
    if one.result == other.result:
        return True
    # Of both calls, since the one's argument may be the name that the API gives the other's.
    echoes = [*one.arguments.values(), *other.arguments.values()]
    rests = [_without_echoes(call.result, [*call.arguments.values()]) for call in known]
    is_same = _without_echoes(one.result, echoes) == _without_echoes(other.result, echoes)
    return bool(is_same) and any(rest != rests[0] for rest in rests)


def _without_echoes(result: Json, echoes: list[Json]) -> Json:
    if isinstance(result, dict):
        return {name: _without_echoes(item, echoes) for name, item in result.items()}
    if isinstance(result, list):
        return [_without_echoes(item, echoes) for item in result]
    return None if isinstance(result, str) and result in echoes else result


def is_other_view(one: Sample, other: Sample) -> bool:
    """Whether two calls list the same things, and differ only in options that one of them leaves out."""
    if any(
        one.arguments[name] != other.arguments[name] for name in one.arguments.keys() & other.arguments.keys()
    ):
        return False
    first, second = _items(one.result), _items(other.result)
    return bool(first & second) or (is_empty(one.result) and is_empty(other.result))


def _items(result: Json) -> set[str]:
    lists = [result, *(result.values() if isinstance(result, dict) else ())]
    return {canonical_json(item) for items in lists if isinstance(items, list) for item in items}
