"""Bad rows planted to find out what the judges can see. None of them reaches a dataset."""

import random
from collections.abc import Callable, Iterable, Iterator

import regex

from toolglot.canonical import stable_number, to_json
from toolglot.checks.grounding import mentions
from toolglot.conversation import results_in, text_message
from toolglot.languages.tags import base_language
from toolglot.planning.toolbox import Toolbox
from toolglot.reports import AuditResult
from toolglot.rows import Candidate, Row

UNSPOILED = "none"
EMBEDDING = "embedding measure"  # is audited like a judge
# A judge is blind to a defect unless it refuses such rows this much more often than their unspoiled originals.
_LEAST_GAP = 0.3
_FEWEST_TO_TELL = 3


def _shuffled_words(candidate: Candidate, toolbox: Toolbox) -> Candidate | None:
    spaced = candidate.query.split()
    pieces = spaced if len(spaced) > 3 else regex.findall(r"\X{1,2}", candidate.query)
    random.Random(stable_number(candidate.id)).shuffle(pieces)
    query = (" " if pieces is spaced else "").join(pieces)
    return None if query == candidate.query else candidate.with_query(query)


def _wrong_tool(candidate: Candidate, toolbox: Toolbox) -> Candidate | None:
    others = toolbox.distractors([call.name for call in candidate.calls], 1, candidate.id)
    if not others:
        return None
    arguments = next(iter(toolbox.values(others[0].name, candidate.language)), {})
    return _with_first_call(candidate, name=others[0].name, arguments=arguments)


def _wrong_value(candidate: Candidate, toolbox: Toolbox) -> Candidate | None:
    call = candidate.calls[0]
    for name, value in call.arguments.items():
        known = [values[name] for values in toolbox.values(call.name, candidate.language) if name in values]
        made_up = (
            [value + 7] if type(value) in (int, float) else [value[::-1]] if isinstance(value, str) else []
        )
        for other in (*known, *made_up):
            if other != value and not mentions(candidate.query, other):
                return _with_first_call(candidate, arguments=call.arguments | {name: other})
    return None


def _wrong_language(candidate: Candidate, toolbox: Toolbox) -> Candidate:
    """The text stays and the language that is asked for changes, so that no translation is needed."""
    return candidate.updated(language="es" if base_language(candidate.language) == "en" else "en")


def _with_first_call(candidate: Candidate, **changes: object) -> Candidate:
    spoiled = candidate.model_copy(deep=True)
    calls = next(turn.calls for turn in spoiled.turns if turn.calls)
    calls[0] = calls[0].updated(**changes)
    return spoiled


DEFECTS: dict[str, Callable[[Candidate, Toolbox], Candidate | None]] = {
    UNSPOILED: lambda candidate, toolbox: candidate,
    "shuffled_words": _shuffled_words,
    "wrong_tool": _wrong_tool,
    "wrong_value": _wrong_value,
    "wrong_language": _wrong_language,
}


def _wrong_figure(reply: str, results: str, other_reply: str) -> str | None:
    """The reply with a figure of its results changed."""
    for found in regex.finditer(r"(?<![\w.,])[0-9]{2,}(?![.,]?\w)", reply):
        if found[0] in results:
            return f"{reply[: found.start()]}{int(found[0][0]) % 7 + 2}{found[0][1:]}{reply[found.end() :]}"
    return None


# From a row's last reply, its results and the reply of a row with other results.
REPLY_DEFECTS: dict[str, Callable[[str, str, str], str | None]] = {
    "wrong_figure": _wrong_figure,
    "other_reply": lambda reply, results, other_reply: other_reply or None,
}


def spoiled_replies(rows: list[Row], defect: str) -> Iterator[Row]:
    """Each row that ends in a report of results, with that report spoiled."""
    reports = [(row, to_json([*found.values()])) for row in rows if (found := results_in(row.messages))]
    for at, (row, results) in enumerate(reports):
        *earlier, last = row.messages
        others = (
            other.messages[-1]["content"] for other, own in reports[at:] + reports[:at] if own != results
        )
        if (reply := REPLY_DEFECTS[defect](last["content"], results, next(others, ""))) not in (
            None,
            last["content"],
        ):
            yield row.updated(messages=[*earlier, text_message("assistant", reply or "")])


def blind_spots(catches: Iterable[AuditResult]) -> list[str]:
    """A warning for each judge that misses a defect in some language."""
    rates = {
        (c.judge, c.defect, c.language): c.refused / c.planted
        for c in catches
        if c.planted >= _FEWEST_TO_TELL
    }
    missed: dict[str, dict[str, list[str]]] = {}
    for (judge, defect, language), rate in rates.items():
        # The rows whose replies are spoiled had all passed.
        unspoiled = 0 if defect in REPLY_DEFECTS else rates.get((judge, UNSPOILED, language), 0)
        if defect != UNSPOILED and rate - unspoiled < _LEAST_GAP:
            missed.setdefault(judge, {}).setdefault(defect, []).append(language)
    return [
        f"The {judge} is blind to "
        + ", ".join(f"{defect} ({' '.join(tags)})" for defect, tags in defects.items())
        + "."
        for judge, defects in missed.items()
    ]
