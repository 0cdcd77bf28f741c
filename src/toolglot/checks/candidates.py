"""The cheap checks of a candidate, made before any judge is paid."""

from datetime import date
from itertools import pairwise

from toolglot.arguments import comparable, fault_in
from toolglot.canonical import Json, canonical_json, leaves, to_json
from toolglot.checks.grounding import leaked_name, mentions, ungrounded_value
from toolglot.languages.detection import is_language, without_values
from toolglot.languages.tags import language_name
from toolglot.models.embeddings import Embeddings
from toolglot.planning.toolbox import Toolbox
from toolglot.records import Reason, Rejected
from toolglot.rows import Candidate


def check_candidate(candidate: Candidate, toolbox: Toolbox, today: date, *, literal: bool) -> Candidate:
    """Raises Rejected at the first fault. `literal` asks that every value stands in the query as it is."""
    _check_calls(candidate, toolbox)
    values = [call.arguments for call in candidate.calls]
    language_checked = check_language(candidate.query, "query", candidate.language, values)
    if candidate.thought:
        check_language(candidate.thought, "thought", candidate.language, values)
    _check_grounding(candidate, toolbox, today, literal=literal)
    return candidate.updated(language_checked=language_checked)


def _check_calls(candidate: Candidate, toolbox: Toolbox) -> None:
    seen = set()
    for call in candidate.calls:
        tool = toolbox[call.name]
        if fault := fault_in(tool, call.arguments, {dependency.argument for dependency in call.depends_on}):
            raise Rejected(Reason.INVALID_CALL, fault)
        seen.add(canonical_json([call.name, comparable(tool.parameters, call.arguments)]))
    if len(seen) < len(candidate.calls):
        raise Rejected(Reason.INVALID_CALL, "the same call is made twice")


def check_language(text: str, what: str, language: str, values: Json) -> bool:
    """Whether the language could be judged at all. Values are taken out first: they may be foreign."""
    verdict = is_language(
        without_values(text, {leaf for leaf in leaves(values) if isinstance(leaf, str)}), language
    )
    if verdict is False:
        raise Rejected(Reason.WRONG_LANGUAGE, f"the {what} is not in {language_name(language)}: {text[:200]}")
    return verdict is True


def _check_grounding(candidate: Candidate, toolbox: Toolbox, today: date, *, literal: bool) -> None:
    spoken = candidate.spoken
    for call in candidate.calls:
        tool = toolbox[call.name]
        value = ungrounded_value(
            tool, call.arguments, spoken, today, literal=literal, language=candidate.language
        )
        if value is not None:
            raise Rejected(Reason.UNGROUNDED, f"the query does not give {to_json(value)}")
        if (name := leaked_name(tool, spoken)) and name not in to_json(list(call.arguments.values())):
            raise Rejected(Reason.LEAKED_NAME, f"the query holds the identifier {name}")
    for turn, following in pairwise(candidate.turns):
        if turn.missing and mentions(turn.text, following.calls[0].arguments[turn.missing]):
            raise Rejected(Reason.UNGROUNDED, f"the query already gives {turn.missing}, so nothing is to ask")


async def similarity(candidate: Candidate, toolbox: Toolbox, embeddings: Embeddings) -> float:
    """The cosine between the query and the description that is farthest from it.

    Values may hide what is asked (a place) or tell it (a unit), so the query counts with and without them.
    """
    values = {leaf for call in candidate.calls for leaf in leaves(call.arguments) if isinstance(leaf, str)}
    queries = await embeddings.of([candidate.query, without_values(candidate.query, values)])
    descriptions = await embeddings.of([toolbox[call.name].description for call in candidate.calls])
    return float((queries @ descriptions.T).max(axis=0).min())
