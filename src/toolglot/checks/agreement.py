"""Whether the solver's call is one that the writer intended."""

from contextlib import suppress

from toolglot.arguments import differing_arguments
from toolglot.canonical import Json, JsonObject, at_pointer
from toolglot.conversation import Call
from toolglot.tools import Sample


def resolved(call: Call, results: dict[str, Json]) -> Call:
    """The call with its dependent arguments filled in, as far as the results that it needs hold them."""
    arguments = dict(call.arguments)
    for dependency in call.depends_on:
        with suppress(LookupError):
            arguments[dependency.argument] = at_pointer(results[dependency.call], dependency.pointer)
    return call.updated(arguments=arguments)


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
    first, second, *others = (_without_echoes(call.result, call.arguments) for call in (one, other, *known))
    return bool(first == second) and any(rest != others[0] for rest in others)


def _without_echoes(result: Json, arguments: JsonObject) -> Json:
    if isinstance(result, dict):
        return {name: _without_echoes(item, arguments) for name, item in result.items()}
    if isinstance(result, list):
        return [_without_echoes(item, arguments) for item in result]
    return None if isinstance(result, str) and result in arguments.values() else result
