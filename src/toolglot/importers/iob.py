"""Sentences with IOB slot tags: MixSNIPS and MixATIS, and CoNLL files such as xSID's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import regex

from toolglot.conversation import text_message
from toolglot.importers.catalogue import Catalogue
from toolglot.importers.clauses import Splitter, Unit
from toolglot.importers.drafts import Draft, DraftCall, free_slot
from toolglot.importers.files import Place, attempt, lines, unreadable
from toolglot.importers.reading import ImportFormat, Outcomes, Reading
from toolglot.languages.words import UNSPACED
from toolglot.records import Reject
from toolglot.sources.names import argument_name

_COMMENT = re.compile(r"#\s*([\w-]+)(?:\s+=|:)(.*)")
_LATER_TOKEN = re.compile(r"([2-9]|\d\d+)(\t[^\t]+){3}")
_TAG = re.compile(r"O|([BI])-(.+)")
_TOKENISERS_SPACE = regex.compile(rf"(?<=[{UNSPACED}、。？！]) | (?=[{UNSPACED}、。？！])")


@dataclass(frozen=True)
class _Sentence:
    place: Place
    text: str
    units: list[Unit]
    intents: list[str]


def read(reading: Reading) -> Outcomes:
    catalogue, splitter = reading.given_functions(), Splitter()
    for sentence in _sentences(reading.files):
        if isinstance(sentence, _Sentence):
            splitter.learn(sentence.units, sentence.intents)

    def drafts() -> Iterator[Draft | Reject]:
        for one in _sentences(reading.files):
            yield one if isinstance(one, Reject) else attempt(one.place, _draft, one, splitter, catalogue)

    return reading.rows(drafts, catalogue)


def _sentences(files: list[Path]) -> Iterator[_Sentence | Reject]:
    for file in files:
        for number, (line, block) in enumerate(_blocks(file)):
            place = Place(file, line, number)
            yield attempt(place, _sentence, place, block)


def _blocks(file: Path) -> Iterator[tuple[int, list[str]]]:
    """A blank line ends a sentence, unless the numbering of its tokens goes on after it."""
    start, previous, block = 0, 0, list[str]()
    for line, written in lines(file):
        if not (text := written.strip()):
            continue
        if block and line > previous + 1 and not _LATER_TOKEN.match(text):
            yield start, block
            block = []
        start, previous = start if block else line, line
        block.append(text)
    if block:
        yield start, block


def _sentence(place: Place, block: list[str]) -> _Sentence:
    notes = {match[1]: match[2].strip() for line in block if (match := _COMMENT.fullmatch(line))}
    rows = [
        [cell.strip() for cell in line.split("\t")] if "\t" in line else line.split()
        for line in block
        if not _COMMENT.fullmatch(line)
    ]
    label = rows.pop()[0] if rows and len(rows[-1]) == 1 else notes.get("intent")
    label = label or next((row[2] for row in rows if len(row) == 4), None)
    if not (label and rows):
        raise unreadable("it has no intent" if rows else "it has no words")
    if len(set(map(len, rows))) > 1:
        raise unreadable("its lines differ in their number of columns")
    tokens = [row[1] if len(row) == 4 else row[0] for row in rows]
    text = _closed_up(notes.get("text") or " ".join(tokens))
    return _Sentence(place, text, _units(text, tokens, [row[-1] for row in rows]), label.split("#"))


def _closed_up(text: str) -> str:
    return _TOKENISERS_SPACE.sub("", " ".join(text.split()))


def _units(text: str, tokens: list[str], tags: list[str]) -> list[Unit]:
    spans: list[tuple[str | None, list[str]]] = []
    for token, written in zip(tokens, tags, strict=True):
        if not (tag := _TAG.fullmatch(written)):
            raise unreadable(f"'{written:.40}', after '{token:.40}', is no IOB tag")
        if tag[1] == "I" and spans and spans[-1][0] == tag[2]:
            spans[-1][1].append(token)
        else:
            spans.append((tag[2], [token]))
    return [Unit(_as_written(text, words) if slot else words[0], slot) for slot, words in spans]


def _as_written(text: str, words: list[str]) -> str:
    """The words with the sentence's own spacing, such as `5pm` for the tokens `5` and `pm`."""
    joined = _closed_up(" ".join(words))
    found = None if joined in text else re.search(" ?".join(map(re.escape, joined.replace(" ", ""))), text)
    return found[0] if found else joined


def _draft(sentence: _Sentence, splitter: Splitter, catalogue: Catalogue) -> Draft:
    steps = []
    for intent, clause in splitter.split(sentence.units, sentence.intents):
        arguments: dict[str, str] = {}
        for unit in clause:
            if unit.slot:
                arguments[free_slot(argument_name(unit.slot, "slot", ()), arguments)] = unit.text
        steps.append(DraftCall(catalogue.key_of(intent, intent.partition("/")[0]), arguments))
    return Draft(sentence.place, [text_message("user", sentence.text), steps])


FORMAT = ImportFormat(
    read, "the IOB format of MixSNIPS, MixATIS and xSID", (".conll", ".txt", ".iob", ".bio")
)
