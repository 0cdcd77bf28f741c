"""The numbers in a text, however its language writes them."""

import math
import unicodedata

import regex
from babel import Locale, UnknownLocaleError

from toolglot.languages.tags import base_language

NUMBER = regex.compile(r"\d+(?:(?:[.,'’٫٬]|[ \u00a0\u202f](?=\d{3}(?!\d)))\d+)*")
_SEPARATOR = regex.compile(r"\D")
_DIGITS = regex.compile(r"\d+")
_UNITS = {
    unit: 10.0**power
    for units, power in (("百", 2), ("千천", 3), ("万萬만", 4), ("億亿억", 8), ("兆", 12))
    for unit in units
}
_UNIT = f"[{''.join(_UNITS)}]"
_MYRIAD_PART = regex.compile(rf"(\d+(?:\.\d+)?)({_UNIT}{{0,2}})")
_MYRIADS = regex.compile(
    rf"(?:(?<![\d,.])\d[\d,]*(?:\.\d+)?{_UNIT}{{1,2}}(?:零| (?=\d+{_UNIT}))?){{1,5}}(?:\d[\d,]*)?"
)
# Chinese leaves out the last unit: 6万4 is 6万4千.
_CLIPPED = regex.compile(rf"(\d+)({_UNIT})(\d)")

Value = tuple[float, int]  # a value, and its number of decimals


def locale_of(language: str) -> Locale | None:
    try:
        return Locale.parse(base_language(language))
    except UnknownLocaleError:
        return None


def folded(text: str) -> str:
    """The text with one spelling for case, width and digits."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return (
        text
        if text.isascii()
        else _DIGITS.sub(lambda run: "".join(str(int(digit)) for digit in run[0]), text)
    )


def figures(text: str) -> list[str]:
    """Amounts such as 1億2400万 come back in plain digits."""
    return NUMBER.findall(_MYRIADS.sub(_in_digits, folded(text)))


def _in_digits(amount: regex.Match[str]) -> str:
    if clipped := _CLIPPED.fullmatch(amount[0]):
        return f"{float(f'{clipped[1][:20]}.{clipped[3]}') * _UNITS[clipped[2]]:.0f}"
    total = group = 0.0
    for digits, units in _MYRIAD_PART.findall(amount[0].replace(",", "")):
        group += float(digits[:20]) * math.prod(_UNITS[unit] for unit in units if _UNITS[unit] < 1e4)
        if large := [_UNITS[unit] for unit in units if _UNITS[unit] >= 1e4]:
            total, group = total + group * math.prod(large), 0
    return f"{total + group:.0f}"


def parts(figure: str) -> list[str]:
    """The runs of digits, which are the numbers where the figure is a date or a list."""
    return [part[:30] for part in _SEPARATOR.split(figure)]


def readings(figure: str) -> list[Value]:
    """What the figure may mean as one number: `1.234` is a thousand and more, or a little over one."""
    *leading, last = parts(figure)
    found = [(float(f"{''.join(leading)}.{last}"), len(last))] if leading else []
    return [*found, (float("".join([*leading, last])), 0)] if not leading or len(last) == 3 else found


def numbers(text: str) -> set[float]:
    """Every number that the text may hold, without sign."""
    return {
        value
        for figure in figures(text)
        for value in (*(value for value, _ in readings(figure)), *map(float, parts(figure)))
    }
