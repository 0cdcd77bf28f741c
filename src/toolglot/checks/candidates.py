"""The checks of a candidate, made before any judge is paid."""

from datetime import date
from itertools import pairwise

from toolglot.arguments import comparable
from toolglot.canonical import canonical_json, leaves
from toolglot.checks.certain import check_arguments, check_names, check_text
from toolglot.checks.grounding import argument_doubts, mentions
from toolglot.conversation import Call
from toolglot.languages.detection import without_values
from toolglot.models.embeddings import Embeddings
from toolglot.planning.toolbox import Toolbox
from toolglot.records import Reason, Rejected
from toolglot.rows import Candidate


def check_candidate(candidate: Candidate, toolbox: Toolbox, today: date, *, literal: bool) -> Candidate:
    """Raises Rejected for a certain fault, and adds doubts. `literal` asks that every value is said as it is."""
    language, values = candidate.language, [call.arguments for call in candidate.calls]
    for turn in candidate.turns:
        _check_calls(turn.calls, toolbox, language)
    verdicts = [
        check_text(turn.text, "user's later turn" if number else "query", language, values)
        for number, turn in enumerate(candidate.turns)
        if turn.text
    ]
    if candidate.thought:
        about = [
            values,
            [[toolbox[call.name].name, toolbox[call.name].description] for call in candidate.calls],
        ]
        verdicts.append(check_text(candidate.thought, "thought", language, about, context=candidate.spoken))
    doubts = [doubt for verdict in verdicts for doubt in verdict.doubts]
    for call in candidate.calls:
        check_names("\n".join(turn.text for turn in candidate.turns), toolbox[call.name], call.arguments)
    # What a dialogue's user gives shows only when it has been played.
    for call in () if candidate.is_dialogue else candidate.calls:
        doubts += argument_doubts(
            toolbox[call.name], call.arguments, candidate.spoken, language, today.year, literal=literal
        )
    for turn, following in pairwise(candidate.turns):
        if turn.missing and mentions(turn.text, following.calls[0].arguments[turn.missing]):
            doubts.append(f"the query may already give {turn.missing}, which would leave nothing to ask")
    return candidate.updated(language_checked=verdicts[0].is_language_checked, doubts=doubts)


def _check_calls(calls: list[Call], toolbox: Toolbox, language: str) -> None:
    seen = set()
    for call in calls:
        tool = toolbox[call.name]
        check_arguments(
            tool, call.arguments, language, {dependency.argument for dependency in call.depends_on}
        )
        seen.add(canonical_json([call.name, comparable(tool.parameters, call.arguments)]))
    if len(seen) < len(calls):
        raise Rejected(Reason.INVALID_CALL, "the same call is made twice")


async def similarity(candidate: Candidate, toolbox: Toolbox, embeddings: Embeddings) -> float:
    """The cosine between the query and the description that is farthest from it.

    Values may hide what is asked (a place) or tell it (a unit), so the query counts with and without them.
    """
    values = {leaf for call in candidate.calls for leaf in leaves(call.arguments) if isinstance(leaf, str)}
    queries = await embeddings.of([candidate.query, without_values(candidate.query, values)])
    descriptions = await embeddings.of([toolbox[call.name].description for call in candidate.calls])
    return float((queries @ descriptions.T).max(axis=0).min())
