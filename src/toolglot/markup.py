"""The tokens and tags in which model families write calls and reasoning. A server should have parsed them."""

import re
from collections.abc import Iterable

_CALL = re.compile(
    # Special tokens such as <|python_tag|> and <｜DSML｜invoke, and tags such as <minimax:tool_call>.
    r"<[|｜][^<>\s]{0,20}(?:tool|function|invoke|python_tag|action|call)[^<>\s]{0,30}"
    r"|</?(?:\w{1,12}[:_])?(?:tool_?calls?|tool_use|tool_code|function_?calls?|arg_key)\b"
    r"|(?<!\w)<function[=>]|<(?:\w{1,12}:)?(?:invoke|function) name="
    r"|\[TOOL_(?:CALLS|REQUEST)]|```tool_c|\bfunctools\[|\bto=functions\.|^Action Input:"
    r"""|["']name["']\s*:[^{}]{1,200}["'](?:arguments|parameters)["']\s*:""",
    re.IGNORECASE | re.MULTILINE,
)
_REASONING = r"(?:\w{1,12}:)?(?:think|thinking|thought|reasoning|scratchpad|reflection)"
_OTHER = re.compile(
    rf"[<◁]/?{_REASONING}[>▷]|\[/?(?:THINK|INST|TOOL_RESULTS)]|</?tool_(?:response|result)>|<(?:start|end)_of_turn>"
    r"|</?[|｜][\w▁]{2,40}[|｜]?>|<[\w▁]{2,40}[|｜]>"
)
# A chat template may itself open <think>, so only that tag counts without its opening.
_LEADING_REASONING = re.compile(
    rf"(?s).*</think>|\s*(?:[<◁]({_REASONING})[>▷].*?[<◁]/\1[>▷]|\[THINK].*?\[/THINK]|<\|channel>thought.*?<channel\|>"
    r"|<\|(?:start|channel)\|>.*?final<\|message\|>)"
)


def without_reasoning(text: str) -> str:
    leading = _LEADING_REASONING.match(text)
    return text[leading.end() if leading else 0 :].strip()


def call_markup(text: str, tools: Iterable[str] = ()) -> str | None:
    """A call that is written as text, also one of these tools as code: `get_weather(city="Oslo")`."""
    as_code = (
        re.search(rf"\b{re.escape(name)}(?:\((?:\w+=|\{{|\))|\s?\{{\")", text)
        for name in tools
        if name in text
    )
    found = _CALL.search(text) or next(filter(None, as_code), None)
    return found[0] if found else None


def any_markup(text: str, tools: Iterable[str] = ()) -> str | None:
    found = _OTHER.search(text)
    return found[0] if found else call_markup(text, tools)
