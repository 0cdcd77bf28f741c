"""The calls in a model's raw output, in the notations of the common chat templates. Nothing is run."""

import re
from collections.abc import Iterator
from json import JSONDecoder

from toolglot.canonical import Json, JsonObject
from toolglot.importers.actions import python_calls, read_answer
from toolglot.importers.definitions import typed
from toolglot.importers.files import decode, unreadable
from toolglot.lenient_json import listed, mapping, text
from toolglot.markup import call_markup, without_reasoning
from toolglot.metrics.gold import Predicted

_LONGEST = 100_000  # characters
_END = re.compile(r"(?:<\|(?:im_end|eot_id|eom_id|endoftext|end)\|>|</s>|<end_of_turn>).*", re.DOTALL)
_WRAPPING = re.compile(r"</?tool_call>|\[TOOL_CALLS]|<\|python_tag\|>|```\w*")
_NO_CALL = re.compile(r"<tool_call>\s*+(?![{\[]|<function=|[\w.-]+\()")
_AS_PYTHON = re.compile(r"(?<![\w.-])([\w.-]+)\((\w+\s*=|\))?")
_BEGUN = re.compile(r"""\s*(?:[{<]|\[\s*(?:["'\[{]|$))""")
_TAGGED = re.compile(r"<function=([^>\s]{1,200})>((?:(?!<function=).)*?)</function>", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([^>\s]{1,200})>\n?((?:(?!<parameter=).)*?)\n?</parameter>", re.DOTALL)
_VALUE = re.compile(r'(?<![\w.-])([\w.-]+)\[ARGS]|(?=\[\s*\{|\{\s*")')


def read_call(given: Json) -> Predicted:
    call = mapping(given) | mapping(mapping(given).get("function"))
    name, turn = call.get("name"), call.get("gold_turn")
    arguments = call.get("arguments", call.get("parameters")) or {}
    if isinstance(arguments, str):
        arguments = decode(arguments)
    if not (isinstance(name, str) and isinstance(arguments, dict)):
        raise unreadable("a call needs a name, and an object of arguments")
    return Predicted(name, arguments, text(call.get("app")) or None, turn if isinstance(turn, int) else None)


def read_text(written: str, functions: dict[str, JsonObject]) -> tuple[list[Predicted], str]:
    """The calls, and the words around them. Raises Rejected for a call that is begun and cannot be read."""
    if len(written) > _LONGEST:
        raise unreadable(f"it is longer than {_LONGEST} characters")
    written = _END.sub("", without_reasoning(written))
    if "<think>" in written or written.count("<tool_call>") != written.count("</tool_call>"):
        raise unreadable("it has a tag without its other half")
    if _NO_CALL.search(written):
        raise unreadable("it has a tag with no call in it")
    bare = _WRAPPING.sub(" ", written).strip()
    if code := _python_in(bare, functions):
        return [Predicted(*call) for call in python_calls(code, ())], ""
    calls = [_tagged(name, body, functions) for name, body in _TAGGED.findall(bare)]
    words = ""
    for piece in _pieces(_TAGGED.sub(" ", bare)):
        if isinstance(piece, str):
            words += piece
        elif "Action" in piece:
            thought, answered = read_answer(piece, ())
            calls, words = [*calls, *(Predicted(*call) for call in answered)], words + thought
        else:
            calls.append(read_call(piece))
    if call_markup(words if calls else written, functions) or _BEGUN.match(words):
        raise unreadable(f"it has a broken call: {written[:200]}")
    return calls, words.strip()


def _python_in(written: str, functions: dict[str, JsonObject]) -> str | None:
    """From the first call to the last bracket, unless another notation has begun before it."""
    for found in _AS_PYTHON.finditer(re.split(r"[{<]", written, maxsplit=1)[0]):
        if found[1] in functions or (found[2] and found.start() <= 1):
            return written[found.start() : written.rfind(")") + 1] or written
    return None


def _tagged(name: str, body: str, functions: dict[str, JsonObject]) -> Predicted:
    """Llama writes JSON inside the tag, and Qwen a tag for each value, as text."""
    if body.lstrip().startswith("{"):
        return read_call({"name": name, "arguments": body})
    schema = functions.get(name, {}).get("parameters", {})
    return Predicted(name, typed(schema, dict(_PARAMETER.findall(body))))


def _pieces(written: str) -> Iterator[str | JsonObject]:
    """The JSON objects, and the text between them."""
    at = 0
    while start := _VALUE.search(written, at):
        yield written[at : start.start()]
        try:
            opening = len(written) - len(written[start.end() :].lstrip())
            at = JSONDecoder(strict=False).raw_decode(written, opening)[1]
        except (ValueError, RecursionError):
            raise unreadable(f"it has broken JSON: {written[start.start() :][:200]}") from None
        value = decode(written[opening:at])
        yield from [{"name": start[1], "arguments": value}] if start[1] else map(mapping, listed(value))
    yield written[at:]
