"""Names that every model provider accepts, and that depend only on what a source says."""

import re
import unicodedata
from collections.abc import Container
from itertools import chain, count

from toolglot.canonical import digest
from toolglot.tools import SEARCH, SEARCH_TOOL, Tool

_LONGEST = 64
_LETTERS = str.maketrans({"ß": "ss", "ø": "o", "ł": "l", "ı": "i", "đ": "d"})


def tool_name(written: str, method: str = "", path: str = "") -> str:
    """The written name made legal. Where little of it is left, as in Japanese, the request names the tool."""
    name = _legal(written, "_-")
    if 2 * sum(map(str.isalnum, name)) <= sum(map(str.isalnum, written)):
        name = _legal(f"{method.lower()} {path}", "_-") if path else f"{name or 'tool'}_{digest(written)[:8]}"
    return _short(name)


def argument_name(written: str, location: str, taken: Container[str]) -> str:
    spelled = written.replace("<", " lt ").replace(">", " gt ")
    name = _short(_legal(spelled, "_.-") or f"argument_{digest(written)[:8]}")
    qualified = f"{'body' if location == 'field' else location}_{name}"
    return _first_free([name, qualified], name, taken, [written, location])


def with_unique_names(tools: list[Tool]) -> list[Tool]:
    """The first tool of a name keeps it. A later one gets its app's name in front, or a hash behind."""
    first = {tool.name: tool for tool in reversed(tools)}
    first[SEARCH] = SEARCH_TOOL  # rows could not tell another tool of this name from the search
    taken = set(first)
    named = []
    for tool in tools:
        if first[tool.name] is not tool:
            app = _legal(tool.app, "_-")[:24].strip("_-").lower()
            wishes = [f"{app}_{tool.name}"] if app and tool.app != first[tool.name].app else []
            request = [tool.operation.method, tool.operation.path] if tool.operation else [tool.description]
            wishes.append(f"{tool.name}_{digest(tool.app, request)[:6]}")
            name = _first_free(wishes, tool.name, taken, [tool.source, tool.origin])
            taken.add(name)
            tool = tool.updated(name=name)
        named.append(tool)
    return named


def _first_free(wishes: list[str], name: str, taken: Container[str], facts: list[str]) -> str:
    hashed = (f"{name}_{digest(facts, attempt)[:6]}" for attempt in count())
    return next(wish for wish in map(_short, chain(wishes, hashed)) if wish not in taken)


def _legal(written: str, signs: str) -> str:
    if not written.isascii():
        written = "".join(c for c in unicodedata.normalize("NFKD", written) if not unicodedata.combining(c))
    return "_".join(re.findall(rf"[A-Za-z0-9{signs}]+", written.translate(_LETTERS)))


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST else f"{name[: _LONGEST - 9]}_{digest(name)[:8]}"
