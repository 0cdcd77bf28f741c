"""A stable stand-in for a personal value, of the same type and look."""

import hashlib
import hmac
import itertools
import re
import string
import unicodedata
from collections.abc import Iterator
from functools import cache

_DATE = re.compile(r"(19|20)\d\d-\d\d-\d\d([T ][\d:.+Z-]+)?")
_EMAIL = re.compile(r"([^@\s]+)@[^@\s]+\.[^@\s]+")
_HEX = re.compile(r"(?=.*\d)[0-9a-fA-F-]{12,}")
_VOWELS, _CONSONANTS = "aeiou", "bcdfghjklmnprstvz"


def fake_text(text: str, key: str) -> str:
    """Never the text itself, unless it has no letter or digit."""
    if not any(character.isalnum() for character in text):
        return text
    draws = _draws(hmac.digest(key.encode(), text.encode(), "sha256"))
    return next(fake for _ in itertools.count() if (fake := _draft(text, draws)) != text)


def fake_number(number: float, key: str) -> float:
    """The digits are those of the same number as text, so an id matches itself in either form."""
    if isinstance(number, bool):
        return hmac.digest(key.encode(), b"boolean", "sha256")[0] % 2 == 1  # one for both, or it would tell
    digits, mark, exponent = str(number).partition("e")
    return type(number)(fake_text(digits, key) + (mark + exponent if len(exponent) < 4 else ""))


def _draws(seed: bytes) -> Iterator[int]:
    for block in itertools.count():
        yield from hashlib.sha512(seed + block.to_bytes(8)).digest()


def _draft(text: str, draws: Iterator[int]) -> str:
    if _DATE.fullmatch(text):
        day = f"{1950 + next(draws) % 70}-{1 + next(draws) % 12:02}-{1 + next(draws) % 28:02}"
        return day + re.sub(r"\d+", lambda run: f"{next(draws) % 12:0{len(run[0])}}", text[10:])
    if email := _EMAIL.fullmatch(text):
        return f"{_draft(email[1], draws)}@example.org"  # a domain that is reserved, so it is nobody's
    is_hex = bool(_HEX.fullmatch(text))
    fake = []
    for before, character in itertools.pairwise(f" {text}"):
        choices = _alikes(character, is_hex=is_hex, starts_number=not before.isdigit())
        fake.append(choices[next(draws) % len(choices)])
    return "".join(fake)


@cache
def _alikes(character: str, *, is_hex: bool, starts_number: bool) -> str:
    if character in string.digits:
        return string.digits[1:] if starts_number else string.digits
    if not character.isalnum():
        return character
    plain = unicodedata.normalize("NFD", character)[0].lower()
    if plain.isascii() or unicodedata.name(character, "").startswith("LATIN"):
        letters = "abcdef" if is_hex else _VOWELS if plain in _VOWELS else _CONSONANTS
        return letters.upper() if character.isupper() else letters
    # Unicode keeps a script's letters together.
    start, category = ord(character) & ~0x7F, unicodedata.category(character)
    near = "".join(c for c in map(chr, range(start, start + 0x80)) if unicodedata.category(c) == category)
    return near if len(near) > 1 else _CONSONANTS
