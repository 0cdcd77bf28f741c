"""ITC's answers: `{"Thought": "...", "Action": "[f(a='v'),g(b='w')]"}`. They are parsed, never run."""

import re
from collections.abc import Collection

from toolglot.canonical import Json, JsonObject
from toolglot.importers.definitions import literal
from toolglot.importers.files import after_separators, unreadable
from toolglot.lenient_json import text

# A quote ends a string only where a value can end, since apostrophes often come unescaped.
_PIECE = re.compile(r"""(['"])(?:\\.|(?!\1\s*(?:[,:)\]}]|$))[^\\])*+\1|[^'"()\[\]{},]+|.""", re.DOTALL)
_ARGUMENT = re.compile(r"([^=()]+)=\s*")


def read_answer(answer: Json, names: Collection[str]) -> tuple[str, list[tuple[str, JsonObject]]]:
    """The thought and the calls. `names` are the tools' names, which may hold brackets."""
    if isinstance(answer, str):
        try:
            answer = literal(answer[answer.find("{") : answer.rfind("}") + 1])
        except ValueError:
            answer = None
    fields = {key.strip().lower(): value for key, value in answer.items()} if isinstance(answer, dict) else {}
    action = fields.get("action")
    if isinstance(action, list) and all(isinstance(call, str) for call in action):
        action = ",".join(action)
    if not isinstance(action, str):
        raise unreadable("the answer is not a JSON object with an Action")
    return text(fields.get("thought")), python_calls(action.strip(), names)


def python_calls(action: str, names: Collection[str]) -> list[tuple[str, JsonObject]]:
    if action.startswith("[") and action.endswith("]"):
        action = action[1:-1]
    known = [re.escape(name) for name in sorted(names, key=len, reverse=True) if "(" in name]
    opening = re.compile(rf"({'|'.join([*known, '[^()]++'])})\s*\(")
    calls, at = [], after_separators(action, 0)
    while at < len(action):
        if not (name := opening.match(action, at)):
            raise unreadable(f"the Action has no call at {action[at : at + 40]!r}")
        arguments, at = {}, after_separators(action, name.end())
        while not action.startswith(")", at):
            if not (argument := _ARGUMENT.match(action, at)):
                raise unreadable(f"the Action has no name=value or ')' at {action[at : at + 40]!r}")
            at = _end_of_value(action, argument.end())
            arguments[argument[1].strip().strip("'\"")] = _value(action[argument.end() : at].strip())
            at = after_separators(action, at)
        calls.append((name[1].strip(), arguments))
        at = after_separators(action, at + 1)
    return calls


def _end_of_value(action: str, at: int) -> int:
    depth = 0
    for piece in _PIECE.finditer(action, at):
        if piece[0] in ("'", '"'):
            break
        if not depth and piece[0] in (",", ")"):
            return piece.start()
        depth += (piece[0] in ("(", "[", "{")) - (piece[0] in (")", "]", "}"))
    raise unreadable(f"the Action has an open quote or bracket at {action[at : at + 40]!r}")


def _value(written: str) -> Json:
    try:
        return literal(written)
    except ValueError as error:
        if written.startswith(("'", '"')) and _PIECE.fullmatch(written):
            return written[1:-1]
        raise unreadable(f"in the Action, {error}") from None
