"""Whether the solver's call is one that the writer intended."""

import regex

from toolglot.arguments import differing_arguments
from toolglot.canonical import Json, JsonObject, at_pointer
from toolglot.conversation import Call
from toolglot.records import Reason, Rejected
from toolglot.tools import Sample


def resolved(call: Call, results: dict[str, Json]) -> Call | None:
    """The call with its dependent arguments filled in, or None while a result that it needs is missing."""
    arguments = dict(call.arguments)
    for dependency in call.depends_on:
        if dependency.call not in results:
            return None
        try:
            arguments[dependency.argument] = at_pointer(results[dependency.call], dependency.pointer)
        except LookupError:
            raise Rejected(
                Reason.INVALID_CALL, f"the earlier result has nothing at {dependency.pointer}"
            ) from None
    return call.updated(arguments=arguments)


def differ_in_free_text_only(schema: JsonObject, intended: Call, arguments: JsonObject) -> bool:
    """Whether the difference is one of wording, such as "NYC" for "New York", which only a result can settle."""
    taken = {dependency.argument for dependency in intended.depends_on}

    def is_free_text(name: str) -> bool:
        rules = schema["properties"].get(name)
        return (
            name not in taken
            and isinstance(rules, dict)
            and not {"enum", "const", "format", "pattern"} & rules.keys()
            and all(_is_words(given.get(name)) for given in (intended.arguments, arguments))
        )

    return all(map(is_free_text, differing_arguments(schema, intended.arguments, arguments)))


def _is_words(value: Json) -> bool:
    return isinstance(value, str) and bool(regex.search(r"\p{L}", value))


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
