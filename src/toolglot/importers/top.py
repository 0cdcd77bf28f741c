"""Task-oriented parses, as in TOPv2 and Hinglish-TOP: `[IN:X ... [SL:Y [IN:Z ...]]]`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from toolglot.conversation import text_message
from toolglot.errors import ToolglotError
from toolglot.importers.catalogue import Catalogue
from toolglot.importers.drafts import Draft, DraftCall, free_slot, in_turns
from toolglot.importers.files import Place, attempt, lines, unreadable
from toolglot.importers.reading import ImportFormat, Outcomes, Reading
from toolglot.records import Reason, Reject, Rejected
from toolglot.sources.parsing import MAX_NESTING

_APP = "assistant"
_TOKEN = re.compile(r"\[(IN|SL):([^\s\[\]]+)|\]|[^\s\[\]]+", re.IGNORECASE)
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
# A query's column, its parse's, and their language. The first pair that a file has is read.
_COLUMNS = [
    ("cs_query", "cs_parse", "hi-Latn"),
    ("en_query", "en_parse", "en"),
    ("utterance", "semantic_parse", None),
    ("query", "parse", None),
]


@dataclass
class _Node:
    kind: str
    label: str
    start: int  # its first word
    arguments: dict[str, str] = field(default_factory=dict)
    taken: dict[str, tuple[int, str]] = field(default_factory=dict)
    inner: int | None = None  # the step that fills this slot


def read(reading: Reading) -> Outcomes:
    catalogue = reading.given_functions()
    return reading.rows(
        lambda: (draft for file in reading.files for draft in _drafts(file, reading.language, catalogue)),
        catalogue,
    )


def _drafts(file: Path, wanted: str | None, catalogue: Catalogue) -> Iterator[Draft | Reject]:
    table = ((line, _cells(text)) for line, text in lines(file) if text.strip())
    header = [cell.lower() for cell in next(table, (0, []))[1]]
    pairs = [pair for pair in _COLUMNS if {*pair[:2]} <= {*header}]
    if not pairs:
        raise ToolglotError(
            f"{file} needs a first line of tab-separated column names, with "
            + ", or ".join(f"{query} and {parse}" for query, parse, _ in _COLUMNS)
        )
    query, parse, language = next((pair for pair in pairs if wanted and pair[2] == wanted), pairs[0])

    def draft(place: Place, given: list[str]) -> Draft:
        if any(given[len(header) :]):
            raise unreadable("it has more cells than the header; a text may hold a tab")
        cells = dict(zip(header, given, strict=False))
        steps = _steps(cells.get(parse, ""), catalogue)
        return Draft(
            place,
            [text_message("user", cells.get(query, "")), *in_turns(steps)],
            has_results=any(step.taken for step in steps),
            domain=cells.get("domain", ""),
            language=language,
        )

    for number, (line, cells) in enumerate(table):
        place = Place(file, line, number)
        yield attempt(place, draft, place, cells)


def _cells(line: str) -> list[str]:
    """The published files leave quotes in a cell bare, and spreadsheets quote the whole cell."""
    cells = [cell.strip() for cell in line.split("\t")]
    return [quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(cell)) else cell for cell in cells]


def _steps(parse: str, catalogue: Catalogue) -> list[DraftCall]:
    """Inner intents come first. No result is published, so an intent's result is the words that it covers."""
    steps: list[DraftCall] = []
    stack: list[_Node] = []
    words: list[str] = []
    for token in _TOKEN.finditer(parse):
        if token[1]:
            stack.append(_opened(token[1].upper(), token[2], stack, len(words)))
        elif token[0] != "]":
            words.append(token[0])
        elif not stack:
            raise unreadable("its parse closes a bracket that is not open")
        else:
            node = stack.pop()
            value = " ".join(words[node.start :])
            if node.kind == "IN":
                if stack:
                    stack[-1].inner = len(steps)
                steps.append(DraftCall(catalogue.key_of(node.label, _APP), node.arguments, {}, node.taken))
                continue
            argument = free_slot(node.label, stack[-1].arguments)
            stack[-1].arguments[argument] = value
            if node.inner is not None:
                steps[node.inner].result["value"] = value
                stack[-1].taken[argument] = node.inner, "/value"
    if stack or not steps:
        raise unreadable("its parse leaves a bracket open" if stack else "it has no parse")
    return steps


def _opened(kind: str, label: str, stack: list[_Node], start: int) -> _Node:
    if kind == (stack[-1].kind if stack else "SL"):
        raise unreadable(
            f"in its parse, {kind}:{label:.40} is not inside {'a slot' if kind == 'IN' else 'an intent'}"
        )
    if len(stack) == MAX_NESTING:
        raise unreadable(f"its parse is nested more than {MAX_NESTING} levels deep")
    if kind == "IN" and label.upper().startswith("UNSUPPORTED"):
        raise Rejected(Reason.FILTERED, f"its intent is {label:.40}")
    return _Node(kind, label, start)


FORMAT = ImportFormat(
    read, "the format of TOPv2 and Hinglish-TOP; a result is the words that its intent covers", (".tsv",)
)
