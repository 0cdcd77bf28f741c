"""The faults that code can be sure of. Each raises Rejected; what is merely likely comes back as a doubt."""

from collections.abc import Collection
from datetime import date
from typing import NamedTuple

import regex

from toolglot.arguments import described_leaves, fault_in
from toolglot.canonical import Json, JsonObject, leaves, to_json
from toolglot.conversation import call_text
from toolglot.languages.detection import is_language, is_surely_other, stray_words, without_values
from toolglot.languages.tags import base_language, language_name
from toolglot.markup import any_markup
from toolglot.records import Reason, Rejected
from toolglot.tools import Tool

_IDENTIFIER = regex.compile(r"[A-Za-z0-9]_[A-Za-z0-9]|[a-z][A-Z]")
_DAY = regex.compile(r"\d{4}-\d\d-\d\d")
# Years that only the Buddhist era has reached, and the languages that count in it.
_BUDDHIST_YEARS, _BUDDHIST = range(2400, 2700), {"th", "lo", "km"}
# Code, quotations and glosses in brackets may rightly be in any language.
_CITED = regex.compile(
    r"(?s)```.*?```|`[^`\n]+`|[\"“„«「『《(（][^\"“”„«»「」『』《》()（）\n]{1,300}[\"”“»」』》)）]"
)
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")


def check_arguments(tool: Tool, arguments: JsonObject, language: str, pending: Collection[str] = ()) -> None:
    if fault := fault_in(tool, arguments, pending):
        raise Rejected(
            Reason.INVALID_CALL, f"{call_text(tool.name, arguments)} does not fit its schema: {fault}"
        )
    for schema, value in described_leaves(tool.parameters, arguments):
        if schema.get("format") in ("date", "date-time") and (day := _DAY.match(str(value))):
            try:
                year = date.fromisoformat(day[0]).year
            except ValueError:
                raise Rejected(
                    Reason.IMPOSSIBLE_VALUE, f"{tool.name} is given {value}, which is no date"
                ) from None
            if year in _BUDDHIST_YEARS and base_language(language) in _BUDDHIST:
                raise Rejected(
                    Reason.IMPOSSIBLE_VALUE, f"{tool.name} is given {value}, a year of the Buddhist era"
                )


def check_names(text: str, tool: Tool, arguments: JsonObject) -> None:
    """A user knows neither a tool's name nor its parameters' keys, unless they are ordinary words."""
    for name in (tool.name, *tool.parameters.get("properties", ())):
        is_said = name in text and regex.search(
            rf"(?<![A-Za-z0-9_]){regex.escape(name)}(?![A-Za-z0-9_])", text
        )
        if is_said and _IDENTIFIER.search(name) and name not in to_json(list(leaves(arguments))):
            raise Rejected(Reason.LEAKED_NAME, f"the user says the identifier {name}")


class TextVerdict(NamedTuple):
    is_language_checked: bool
    doubts: list[str]


def check_text(
    text: str,
    what: str,
    language: str,
    data: Json,
    *,
    context: str = "",
    asked: str = "",
    tools: Collection[str] = (),
) -> TextVerdict:
    """`data` holds the values that the text may repeat, and `context` what others have said.

    A reply may take up the loanwords of what was `asked`.
    """
    values = {leaf for leaf in leaves(data) if isinstance(leaf, str)}
    known = " ".join([*values, context])
    if (markup := any_markup(text, tools)) and markup not in known:
        raise Rejected(Reason.LEAKED_MARKUP, f"the {what} holds {markup}")
    doubts, own = [], without_values(text, values)
    if (is_in_language := is_language(own, language)) is False:
        quoted = set(_WORD.findall(" ".join([*values, asked]).casefold()))
        unquoted = _WORD.sub(
            lambda word: "" if word[0].casefold() in quoted else word[0], _CITED.sub(" ", own)
        )
        if is_surely_other(unquoted, language):
            raise Rejected(Reason.WRONG_LANGUAGE, f"the {what} is not in {language_name(language)}")
        doubts.append(f"the {what} may not be in {language_name(language)}")
    if strays := stray_words(text, language, known):
        if uncited := stray_words(_CITED.sub(" ", text), language, known):
            raise Rejected(Reason.STRAY_SCRIPT, f"the {what} holds {uncited[0]}, in a script of its own")
        doubts.append(f"the {what} cites {strays[0]}, in a script of its own")
    return TextVerdict(is_in_language is True, doubts)
