"""The file that holds a model's predictions."""

from dataclasses import dataclass
from pathlib import Path

from toolglot.canonical import Json, JsonObject
from toolglot.importers.actions import read_answer
from toolglot.importers.files import decode, record_in, record_texts, unreadable
from toolglot.lenient_json import listed, mapping, text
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
            calls = [_call(call) for call in record["calls"]]
        elif "output" in record:
            thought, answered = read_answer(record["output"], ())
            calls = [Predicted(name, arguments) for name, arguments in answered]
        else:
            raise unreadable("it has no list of calls")
    except Rejected as rejected:
        return Prediction(error=rejected.detail)
    replies = [text(reply) for reply in listed(record.get("reply"))]
    error = record.get("error")
    return Prediction(calls, replies, thought, error if error and isinstance(error, str) else None)


def _call(given: Json) -> Predicted:
    call = mapping(given) | mapping(mapping(given).get("function"))
    name, arguments, turn = call.get("name"), call.get("arguments") or {}, call.get("gold_turn")
    if isinstance(arguments, str):
        arguments = decode(arguments)
    if not (isinstance(name, str) and isinstance(arguments, dict)):
        raise unreadable("a call needs a name, and an object of arguments")
    return Predicted(name, arguments, text(call.get("app")) or None, turn if isinstance(turn, int) else None)


def as_record(row: str, prediction: Prediction) -> JsonObject:
    calls = [
        {"name": call.name, "arguments": call.arguments}
        | ({} if call.turn is None else {"gold_turn": call.turn})
        for call in prediction.calls
    ]
    extras = {"reply": prediction.replies, "error": prediction.error, "unscored": prediction.unscored}
    return {"id": row, "calls": calls} | {key: value for key, value in extras.items() if value}
