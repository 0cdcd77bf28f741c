"""Taking keys, internal addresses and personal data out of a response, before anything else sees it."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from urllib.parse import quote, quote_plus

import httpx
import regex

from toolglot.apis.fakes import fake_number, fake_text
from toolglot.apis.http.responses import Unreachable
from toolglot.canonical import Json, from_json, to_json
from toolglot.recipes.apis import Mask
from toolglot.secrets import HIDDEN, Secrets

# A shorter value, found outside its field, is more likely chance than the same fact.
_SHORTEST_REPEAT = 4
_PATTERN_SECONDS = 2


def hide_keys(value: Json, secrets: Secrets) -> Json:
    if secrets.hide(text := to_json(value)) == text:
        return value
    return _rewrite(value, secrets.hide)


def with_address(value: Json, server: httpx.URL, public_url: str | None) -> Json:
    """The value with the public address wherever it names the server that was called."""
    if not public_url or server.host not in to_json(value):
        return value
    public = httpx.URL(public_url)
    own = re.compile(rf"(https?://)?(?<![\w-]){re.escape(server.host)}(:\d+\b)?(?![\w-]|\.\w)")
    origin = f"{public.scheme}://{public.netloc.decode()}"
    return _rewrite(value, partial(own.sub, lambda found: origin if found[1] else public.host))


def _rewrite(value: Json, rewrite: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        return {rewrite(name): _rewrite(item, rewrite) for name, item in value.items()}
    if isinstance(value, list):
        return [_rewrite(item, rewrite) for item in value]
    text = value if isinstance(value, str) else to_json(value)
    return value if rewrite(text) == text else rewrite(text)


def apply_mask(value: Json, mask: Mask, key: str) -> tuple[Json, frozenset[str]]:
    """The masked value, and the text of each string or number in it that is no longer real."""
    if not (mask.fields or mask.patterns):
        return value, frozenset()
    try:
        masking = _Masking(value, mask, key)
        return masking.apply(value, is_personal=False), frozenset(masking.faked)
    except (TimeoutError, RecursionError):
        raise Unreachable("the response is too intricate for the source's mask") from None


def unseen_fields(mask: Mask, results: list[Json]) -> list[str]:
    seen = set(map(_plain_name, _names_in(results))) if mask.fields else set()
    return [field for field in mask.fields if _plain_name(field) not in seen]


def _names_in(value: Json) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        yield from _names_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _names_in(item)
    elif isinstance(value, str):
        yield from _names_in(_inner_json(value))


class _Masking:
    def __init__(self, value: Json, mask: Mask, key: str) -> None:
        self._key = key
        self._fields = set(map(_plain_name, mask.fields))
        self._patterns = [regex.compile(pattern) for pattern in mask.patterns]
        self.faked: set[str] = set()
        # A field's value may come again in a note, a URL or a key, so it is looked for everywhere.
        self._fakes: dict[str, str] = {}
        for real in set(self._personal_values(value, is_personal=False)):
            if len(real) >= (_SHORTEST_REPEAT if real.isascii() else 2):
                fake = fake_text(real, key)
                for spell in (quote_plus, quote, str):
                    self._fakes[spell(real)] = spell(fake)
        self._lengths: dict[str, set[int]] = {}
        for real in self._fakes:
            self._lengths.setdefault(real[:2], set()).add(len(real))

    def apply(self, value: Json, *, is_personal: bool) -> Json:
        if isinstance(value, dict):
            return {
                self._in_text(name): self.apply(item, is_personal=is_personal or self._is_masked(name))
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [self.apply(item, is_personal=is_personal) for item in value]
        if value is None or value == HIDDEN:
            return value
        if not isinstance(value, str):
            is_personal = is_personal or self._in_text(str(value)) != str(value)
            fake: Json = fake_number(value, self._key) if is_personal else value
        elif is_personal:
            fake = fake_text(value, self._key)
        elif inner := _inner_json(value):
            masked = self.apply(inner, is_personal=False)
            fake = self._in_text(value) if masked == inner else to_json(masked)
        else:
            fake = self._in_text(value)
        if fake != value:
            self.faked.add(str(fake))
        return fake

    def _is_masked(self, name: str) -> bool:
        return _plain_name(name) in self._fields

    def _personal_values(self, value: Json, *, is_personal: bool) -> Iterator[str]:
        if isinstance(value, dict):
            for name, item in value.items():
                yield from self._personal_values(item, is_personal=is_personal or self._is_masked(name))
        elif isinstance(value, list):
            for item in value:
                yield from self._personal_values(item, is_personal=is_personal)
        elif is_personal and value is not None and value != HIDDEN and not isinstance(value, bool):
            yield str(value)
        elif isinstance(value, str) and (inner := _inner_json(value)):
            yield from self._personal_values(inner, is_personal=False)

    def _in_text(self, text: str) -> str:
        """All spans are found in the real text, so that one rule cannot hide a value from another."""
        spans = list(self._repeats(text))
        for pattern in self._patterns:
            spans += [match.span() for match in pattern.finditer(text, timeout=_PATTERN_SECONDS)]
        parts, done = [], 0
        for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
            if end > done:
                real = text[max(start, done) : end]
                parts += [text[done:start], self._fakes.get(real) or fake_text(real, self._key)]
                done = end
        return "".join([*parts, text[done:]])

    def _repeats(self, text: str) -> Iterator[tuple[int, int]]:
        """One pass, however many values there are; an alternation of them all would be quadratic."""
        for start in range(len(text) if self._fakes else 0):
            for length in self._lengths.get(text[start : start + 2], ()):
                end = start + length
                if text[start:end] in self._fakes and _is_edge(text, start) and _is_edge(text, end):
                    yield start, end


def _is_edge(text: str, index: int) -> bool:
    """Whether this is not the middle of a Latin word or of a number."""
    pair = text[max(index - 1, 0) : index + 1]
    return len(pair) < 2 or not (pair.isascii() and (pair.isalpha() or pair.isdigit()))


def _plain_name(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _inner_json(text: str) -> Json:
    """Some APIs put a whole record in a string."""
    if text.startswith(("{", "[")):
        with suppress(ValueError):
            return from_json(text)
    return None
