"""The Berkeley Function Calling Leaderboard: questions, and a second file of accepted answers."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

from pydantic import BaseModel, Field

from toolglot.arguments import schema_fault
from toolglot.canonical import Json, JsonObject
from toolglot.conversation import text_message
from toolglot.importers.catalogue import Catalogue
from toolglot.importers.definitions import function_tools
from toolglot.importers.drafts import Draft, DraftCall
from toolglot.importers.files import Place, each_record, unreadable
from toolglot.importers.reading import ImportFormat, Outcomes, Reading
from toolglot.lenient_json import listed, text
from toolglot.records import Reason, Reject, Rejected
from toolglot.rows import Row

_ANSWERS = "possible_answer"
_MOST_ALTERNATIVES = 256  # of one argument, whose fields each have their own


class _Message(BaseModel):
    role: str
    content: str


class _Question(BaseModel):
    id: str = Field(coerce_numbers_to_str=True)
    question: list[list[_Message]] = Field(min_length=1)
    function: list[JsonObject] | None = None


class _Answer(BaseModel):
    ground_truth: list[dict[str, JsonObject]]


def read(reading: Reading) -> Outcomes:
    beside = map(_answers_beside, reading.files)
    files = list(dict.fromkeys([*reading.files, *(file for file in beside if file.is_file())]))
    answers: defaultdict[str, dict[Path, JsonObject]] = defaultdict(dict)
    for found in each_record(files, lambda place, record: (place.file, record)):
        if not isinstance(found, Reject) and "ground_truth" in found[1]:
            answers[text(found[1].get("id"))][found[0]] = found[1]

    def row(place: Place, record: JsonObject) -> Row | None:
        if "question" not in record and "ground_truth" in record:
            return None
        question = _Question.model_validate(record)
        # Ids repeat from one split to the next, so the answers beside the questions come first.
        by_file = answers[question.id]
        own = by_file.get(_answers_beside(place.file), next(iter(by_file.values()), None))
        return _row(reading, place, question, own)

    questions = [file for file in reading.files if file.parent.name != _ANSWERS]
    return filter(None, each_record(questions, row))


def _answers_beside(questions: Path) -> Path:
    return questions.parent / _ANSWERS / questions.name


def _row(reading: Reading, place: Place, question: _Question, answer: JsonObject | None) -> Row:
    if question.function is None or len(question.question) > 1:
        raise Rejected(
            Reason.FILTERED, "it needs BFCL's own back ends, as all multi-turn and agentic questions do"
        )
    if answer is None and "irrelevance" not in f"{question.id} {place.file.name}":
        raise unreadable(f"it has no answer, neither in {_ANSWERS}/{place.file.name} nor in a given file")
    catalogue = Catalogue(function_tools(question.function), infers=False)
    truth = _Answer.model_validate(answer).ground_truth if answer else []
    steps = [_step(catalogue, name, given) for call in truth for name, given in call.items()]
    turns = [text_message(message.role.strip().lower(), message.content) for message in question.question[0]]
    return reading.row(Draft(place, [*turns, steps], question.id, offered=list(catalogue.written)), catalogue)


def _step(catalogue: Catalogue, name: str, given: JsonObject) -> DraftCall:
    """The first accepted value that fits is the call's own, and the others are its alternatives."""
    key = catalogue.key_of(name, name)
    schema = catalogue[key].parameters
    arguments, accepted = {}, {}
    for argument, written in given.items():
        values = _alternatives(written)
        rules = schema["properties"].get(argument, False)
        fitting = (
            value
            for value in values
            if (
                argument not in schema["required"]
                if value is None
                else not schema_fault({"allOf": [rules]}, value)
            )
        )
        if (chosen := next(fitting, values[0])) is not None:
            arguments[argument] = chosen
        elif argument in schema["required"] and "" in listed(written):
            arguments[argument] = ""
        if others := [value for value in values if value is not chosen or value is None]:
            accepted[argument] = others
    return DraftCall(key, arguments, accepted=accepted)


def _alternatives(written: Json) -> list[Json]:
    """Each value that a list of accepted ones allows. None stands for BFCL's "", which is "left out"."""
    values = (value for one in listed(written) for value in ([None] if one == "" else _spelled_out(one)))
    return list(islice(values, _MOST_ALTERNATIVES)) or [None]


def _spelled_out(value: Json) -> Iterator[Json]:
    """An object lists accepted values again for each field, also inside a list, but no deeper."""
    if isinstance(value, dict) and all(isinstance(choices, list) for choices in value.values()):
        for fields in product(*value.values()):
            yield {name: field for name, field in zip(value, fields, strict=True) if field != ""}
    elif isinstance(value, list):
        yield from map(list, product(*(islice(_spelled_out(item), _MOST_ALTERNATIVES) for item in value)))
    else:
        yield value


FORMAT = ImportFormat(read, "the format of the Berkeley Function Calling Leaderboard", takes_tools=False)
