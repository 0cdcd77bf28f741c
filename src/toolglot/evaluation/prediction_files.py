"""The file that holds a model's predictions."""

from dataclasses import dataclass
from pathlib import Path

from toolglot.canonical import JsonObject
from toolglot.evaluation.raw_text import read_call, read_text
from toolglot.importers.actions import read_answer
from toolglot.importers.files import record_in, record_texts, unreadable
from toolglot.lenient_json import listed, text
from toolglot.metrics.gold import Predicted, Prediction
from toolglot.records import Rejected


@dataclass(frozen=True)
class Predictions:
    by_id: dict[str, Prediction]
    nameless: list[int]  # the lines that name no row
    repeated: list[str]


def read_predictions(file: Path) -> Predictions:
    """Of two predictions for one row, the first counts."""
    found = Predictions({}, [], [])
    for place, written in record_texts(file):
        try:
            record = record_in(written)
        except Rejected:
            record = {}
        if not (row := text(record.get("id"))):
            found.nameless.append(place.line)
        elif row in found.by_id:
            found.repeated.append(row)
        else:
            found.by_id[row] = _prediction(record)
    return found


def _prediction(record: JsonObject) -> Prediction:
    if unscored := text(record.get("unscored")):
        return Prediction(unscored=unscored)
    thought = text(record.get("thought"))
    try:
        if isinstance(record.get("calls"), list):
            calls = [read_call(call) for call in record["calls"]]
        elif "output" in record:
            thought, answered = read_answer(record["output"], ())
            calls = [Predicted(name, arguments) for name, arguments in answered]
        elif isinstance(record.get("text"), str):
            calls, words = read_text(record["text"], {})
            if not (calls or words):
                raise unreadable("its text is empty")
            record = {"reply": words or None} | record
        else:
            raise unreadable("it has no list of calls")
    except Rejected as rejected:
        return Prediction(error=rejected.detail)
    replies = [text(reply) for reply in listed(record.get("reply"))]
    error = record.get("error")
    return Prediction(calls, replies, thought, error if error and isinstance(error, str) else None)


def as_record(row: str, prediction: Prediction) -> JsonObject:
    calls = [
        {"name": call.name, "arguments": call.arguments}
        | ({} if call.turn is None else {"gold_turn": call.turn})
        for call in prediction.calls
    ]
    extras = {"reply": prediction.replies, "error": prediction.error, "unscored": prediction.unscored}
    return {"id": row, "calls": calls} | {key: value for key, value in extras.items() if value}
