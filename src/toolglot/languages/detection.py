"""Is this text in that language? The script decides where it can, and two detectors where it is shared."""

import json
import math
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import regex
from babel.core import get_global

from toolglot.languages.words import UNSPACED

_SETTINGS = tomllib.loads(files(__package__).joinpath("detection.toml").read_text("utf-8"))

_LEAST_SHARE = 0.5  # of the words, in the language's own script
_NAME_WEIGHT = 0.25  # names are often foreign, so a capitalised word says little
_LEAST_PLAIN = 3  # words, for the detectors to do without the capitalised ones
_LEAST_TO_BE_SURE = 3  # words
_SAMPLE = 1000  # characters; more tell the detectors nothing new

# Margins between two languages, as logarithms of how much likelier one is.
_CLEAR_LEAD = 6.0
_LEAD_OVER_ENGLISH = 1.0
_TOLERANCE = 1.0
_SLACK = 5.0  # on top of the tolerance, before another language is beyond doubt
_LONE_TOLERANCE = 3.0  # where only langdetect knows the rival
_PROFILE_WEIGHT = 0.2  # langdetect counts each letter in six n-grams, and so overstates
_LINGUA_WEIGHT = 3.0  # lingua divides by the number of letters, and so understates

_SMOOTHING = 5e-5  # the share of an n-gram that a profile lacks
# The profiles spell Romanian with cedillas, Persian with the Arabic yeh, and most Vietnamese vowels as one.
_AS_PROFILED = str.maketrans("șțی", "şţي") | dict.fromkeys(range(0x1EA0, 0x1F00), ord("ể"))

_TOKEN = regex.compile(r"[\p{Latin}\d_@./:\\?=&%#~+-]+")
_CODE = regex.compile(r"[\d_@=\\]|://|\w[./]\w|[a-z][A-Z]|^\W*[A-Z]{2,4}\W*$")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
# Where words are not spaced, two letters count as one.
_UNIT = regex.compile(
    rf"[\p{{L}}&&[{UNSPACED}]]{{1,2}}|[\p{{L}}--[{UNSPACED}]][\p{{L}}\p{{M}}--[{UNSPACED}]]*", regex.V1
)
_NOT_LATIN = regex.compile(r"(?V1)(?:[\p{L}--[\p{Latin}\p{Common}]]\p{M}*)+")
_JOINED = regex.compile(r"[\p{Cased}\d]{2}")
_HAN = regex.compile(r"\p{Han}")
_KANA = regex.compile(r"\p{Hiragana}|\p{Katakana}[\p{Katakana}ー]*")  # a run of katakana may be just a name
_CHINESE_GRAMMAR = regex.compile(r"[我是]|(?<!目)的|\p{Han}{12}")
_HAN_SCRIPTS = ("Hans", "Hant", "Jpan")
_SCRIPT_LETTERS = {"Hans": "Hani", "Hant": "Hani", "Jpan": "Hani Hira Kana", "Kore": "Hang"}
_TWO_SCRIPTS = {"zh": ("Hans", "Hant"), "sr": ("Cyrl", "Latn")}


def is_language(text: str, tag: str) -> bool | None:
    """Whether the text is in the language of a BCP 47 tag, or None if that cannot be told.

    Identifiers, URLs, numbers and codes are ignored.
    """
    return _verdict(_prose(text), tag, slack=0)


def is_surely_other(text: str, tag: str) -> bool:
    """Whether the text is long enough, and far enough from the language, to leave no doubt."""
    prose = _prose(text)
    return _weight(_UNIT.findall(prose)) >= _LEAST_TO_BE_SURE and _verdict(prose, tag, _SLACK) is False


def stray_words(text: str, tag: str, known: str) -> list[str]:
    """The words in a script that neither the language nor the known text has. Latin is at home everywhere."""
    own = [letter.pattern for script in _read_tag(tag)[1] if (letter := _letter_of(script))]
    if not own or text.isascii():
        return []
    words = _NOT_LATIN.findall(regex.sub("|".join(own), " ", unicodedata.normalize("NFKC", text)))
    known_scripts = set(map(_script_of, set(known))) if words else set()
    # A lone letter of an alphabet is a symbol, as in 5 μm.
    return [
        word
        for word in words
        if (len(word) > 1 or _HAN.match(word)) and _script_of(word[0]) not in known_scripts
    ]


def _script_of(character: str) -> str:
    """Unicode names a letter after its script. Kana count as Han, since one name may be written in either."""
    script = unicodedata.name(character, "").partition(" ")[0]
    return "CJK" if script in ("HIRAGANA", "KATAKANA") else script


def _verdict(prose: str, tag: str, slack: float) -> bool | None:
    language, scripts = _read_tag(tag)
    if not scripts or not prose:
        return None
    verdicts = {_in_script(prose, language, script, slack) for script in scripts}
    return True if True in verdicts else None if None in verdicts else False


def without_values(text: str, values: Iterable[str]) -> str:
    """The text without these values, in any case. One inside a longer word stays, where words are spaced."""
    text = unicodedata.normalize("NFC", text)
    folded, kept = _lower(text), list(text)
    for value in {_lower(unicodedata.normalize("NFC", value)).strip() for value in values} - {""}:
        start = folded.find(value)
        while start >= 0:
            end = start + len(value)
            joined = (start and _JOINED.match(folded, start - 1)) or _JOINED.match(folded, end - 1)
            if not joined:
                kept[start:end] = " " * len(value)
            start = folded.find(value, start + 1 if joined else end)
    return " ".join("".join(kept).split())


def _lower(text: str) -> str:
    """Lower case, with every character staying in its place."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


@lru_cache(maxsize=1024)
def _read_tag(tag: str) -> tuple[str, tuple[str, ...]]:
    """The language, and the scripts that it may be written in."""
    subtags = regex.split(r"-\w-", tag.strip().lower().replace("_", "-"))[0].split("-")
    if len(subtags) > 1 and len(subtags[1]) == 3 and subtags[1].isalpha():
        del subtags[0]  # zh-yue is yue
    language, *implied = get_global("language_aliases").get(subtags[0], subtags[0]).split("_")
    details = [subtag for subtag in (*subtags[1:], *implied) if subtag.isalpha()]
    script = next((subtag.title() for subtag in details if len(subtag) == 4), None)
    region = next((subtag.upper() for subtag in details if len(subtag) == 2), None)
    usual = _likely(f"{language}_{region}")[1] or _likely(language)[1]
    if not usual or language == "und":
        return language, ()
    if script:
        return language, (script,)
    return language, (usual,) if language == "zh" and region else _TWO_SCRIPTS.get(language, (usual,))


def _likely(tag: str) -> tuple[str, str]:
    """The language and script that the CLDR expects, or two empty strings."""
    language, script, _ = get_global("likely_subtags").get(tag, "__").split("_")
    return language, script


def _prose(text: str) -> str:
    text = unicodedata.normalize("NFKC", text)
    if text.isupper() and regex.search(r"(?:^|\s)\p{Lu}{4,}\s", text):
        text = text.lower()  # shouting, not codes
    return " ".join(
        _WORD.findall(_TOKEN.sub(lambda token: " " if _CODE.search(token[0]) else token[0], text))
    )


@lru_cache(maxsize=256)
def _letter_of(script: str) -> regex.Pattern[str] | None:
    try:
        return regex.compile(
            "|".join(rf"\p{{scx={one}}}" for one in _SCRIPT_LETTERS.get(script, script).split())
        )
    except regex.error:
        return None


def _in_script(prose: str, language: str, script: str, slack: float) -> bool | None:
    letter = _letter_of(script)
    if not letter:
        return None
    words = _UNIT.findall(prose)
    own = [word for word in words if letter.match(word)]
    if _weight(own) < _LEAST_SHARE * _weight(words):
        return False
    if script in _SETTINGS["common"]:
        return _detected(own, _SETTINGS["judged_as"].get(script, {}).get(language, language), script, slack)
    if language != _likely(f"und_{script}")[0]:
        return None  # it shares its script with a larger language, and no detector knows it
    return _misfit(prose, script) <= bool(slack) if script in _HAN_SCRIPTS else True


def _weight(words: list[str]) -> float:
    return sum(_NAME_WEIGHT if word[0].isupper() else 1 for word in words)


def _misfit(prose: str, script: str) -> int:
    """How many more characters another way of writing Han explains. A tie suits both."""
    misfits = dict.fromkeys(_HAN_SCRIPTS, 0)
    for character in _HAN.findall(prose):
        for other in _unusual_in(character):
            misfits[other] += 1
    kana = len(_KANA.findall(prose))
    misfits["Hans"] += kana
    misfits["Hant"] += kana
    if not kana:
        misfits["Jpan"] += len(_CHINESE_GRAMMAR.findall(prose))
    return misfits[script] - min(misfits.values())


@lru_cache(maxsize=8192)
def _unusual_in(character: str) -> tuple[str, ...]:
    # Each national character set lists its everyday characters first, up to this code.
    everyday = {
        "Hans": ("gb2312", b"\xf7\xfe"),
        "Hant": ("big5", b"\xc6\x7e"),
        "Jpan": ("euc_jp", b"\xcf\xd3"),
    }
    return tuple(
        script
        for script, (codec, last) in everyday.items()
        if not b"\xa1" <= character.encode(codec, "ignore") <= last
    )


def _detected(words: list[str], language: str, script: str, slack: float) -> bool | None:
    """Whether no rival in the same script is clearly likelier."""
    profiled, detector = language in _profiles(script).languages, _lingua(language, script)
    if not profiled and not detector:
        return None
    plain = [words[0], *(word for word in words[1:] if not word[0].isupper())]
    text = " ".join(plain if len(plain) >= _LEAST_PLAIN else words)[:_SAMPLE].lower()
    first = _leads(_langdetect_scores(text, script), language) if profiled else {}
    if first and min(first.values()) > _CLEAR_LEAD:
        return True
    second = _leads(_lingua_scores(detector, text), language) if detector else {}
    for rival in first | second:
        # A model that leaves its language mostly falls into English, so English must be clearly behind.
        tolerance = (
            -_LEAD_OVER_ENGLISH if rival == "en" else _TOLERANCE if rival in second else _LONE_TOLERANCE
        )
        if first.get(rival, 0) + second.get(rival, 0) < -tolerance - slack:
            return False
    return True


def _leads(scores: dict[str, float], language: str) -> dict[str, float]:
    return {rival: scores[language] - score for rival, score in scores.items() if rival != language}


class _Profiles(NamedTuple):
    """langdetect's languages in one script, and a row of their log probabilities for each n-gram."""

    languages: list[str]
    rows: dict[str, int]
    table: Any


@cache
def _profiles(script: str) -> _Profiles:
    import numpy as np
    from langdetect import PROFILES_DIRECTORY

    paths = [path for path in sorted(Path(PROFILES_DIRECTORY).iterdir()) if _likely(path.name)[1] == script]
    profiles = [json.loads(path.read_bytes()) for path in paths]
    grams = dict.fromkeys(gram for profile in profiles for gram in profile["freq"])
    shares = [
        [one["freq"].get(gram, 0) / one["n_words"][len(gram) - 1] for one in profiles] for gram in grams
    ]
    judged_as = _SETTINGS["judged_as"].get(script, {})
    return _Profiles(
        languages=[judged_as.get(profile["name"], profile["name"]) for profile in profiles],
        rows={gram: row for row, gram in enumerate(grams)},
        table=np.log(np.array(shares, np.float32) + _SMOOTHING),
    )


def _langdetect_scores(text: str, script: str) -> dict[str, float]:
    # langdetect samples n-grams at random. Adding them all up needs no seed, and is far faster.
    languages, rows, table = _profiles(script)
    padded = f" {text.translate(_AS_PROFILED)} "
    pieces = (padded[at : at + size] for size in (1, 2, 3) for at in range(len(padded) - size + 1))
    totals = table[[rows[piece] for piece in pieces if piece in rows]].sum(axis=0) * _PROFILE_WEIGHT
    return dict(zip(languages, totals.tolist(), strict=True))


@lru_cache(maxsize=256)
def _lingua(language: str, script: str) -> Any:
    from lingua import Language, LanguageDetectorBuilder

    known = {one.iso_code_639_1.name.lower(): one for one in Language.all()}
    if language not in known or _likely(language)[1] != script or not _SETTINGS["common"][script]:
        return None
    family: list[str] = next((family for family in _SETTINGS["families"] if language in family), [])
    wider = [] if language in _profiles(script).languages else _SETTINGS["wider"].get(script, [])
    codes = {language, *family, *wider, *_SETTINGS["common"][script]}
    return LanguageDetectorBuilder.from_languages(*(known[code] for code in codes)).build()


def _lingua_scores(detector: Any, text: str) -> dict[str, float]:
    return {
        one.language.iso_code_639_1.name.lower(): _LINGUA_WEIGHT * math.log(max(round(one.value, 6), 1e-3))
        for one in detector.compute_language_confidence_values(text)
    }
