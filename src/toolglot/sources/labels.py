"""The countries and categories of tools, and the many ways in which sources spell them."""

import re
from functools import cache

from babel import Locale

from toolglot.canonical import JsonObject
from toolglot.sources.documents import Found
from toolglot.tools import GLOBAL, OTHER, Tool

# The beginnings of words that point to each category. The earliest word of a label decides.
_SIGNS = {
    "business": "business advertis marketing job patent productiv document compan customer enterprise crm",
    "communication": "communicat email phone sms social messag chat forum telecom collaborat",
    "culture": "cultur art$ arts books?$ booksh bookst museum religio heritage histor",
    "data": "data statistic analytic search",
    "developer": "develop program cloud hosting continuous security auth$ authentic authori[sz] "
    "malware test url monitor tools$ machine artificial ai$ iot storage source backend validation cyber",
    "education": "educat school universit",
    "entertainment": "entertain anime game gaming comic event personality humo",
    "environment": "environment energy animal climate nature",
    "finance": "finan bookkeep bank payment currenc crypto blockchain tax$",
    "food": "food drink recipe restaurant",
    "geography": "geo map location place poi$ address positioning satellite",
    "government": "government law$ legal politic",
    "health": "health medic",
    "language": "language dictionar translat text",
    "media": "media news music video photo image podcast movie",
    "science": "scien math research",
    "shopping": "shop ecommerce commerce retail",
    "sports": "sport fitness",
    "time": "time calendar holiday",
    "transport": "transport transit vehicle logistic tracking traffic routing navigation shipping aviation",
    "travel": "travel touris hotel booking",
    "weather": "weather",
    OTHER: "other$",
}
CATEGORIES = tuple(_SIGNS)
_PATTERNS = {category: re.compile(signs.replace(" ", "|")) for category, signs in _SIGNS.items()}
_TO_BOOK = re.compile(r"book[ _-]?(?=restaurant|hotel|flight|table|ticket)")
_COUNTRY_ALIASES = {
    **dict.fromkeys(["global", "international", "worldwide", "world"], GLOBAL),
    **dict.fromkeys(["usa", "united states of america", "america"], "US"),
    **dict.fromkeys(["uk", "england", "great britain"], "GB"),
    **{"korea": "KR", "turkey": "TR", "czech republic": "CZ", "hong kong": "HK", "macau": "MO"},
}


def category_named(label: str) -> str | None:
    for word in re.findall(r"[a-z]+", _TO_BOOK.sub("", label.lower())):
        for category, pattern in _PATTERNS.items():
            if pattern.match(word):
                return category
    return None


def country_named(label: str) -> str | None:
    """The ISO code for a code or an English name, or `global`."""
    return _countries().get(label.strip().casefold())


def with_fallbacks(found: Found, labels: JsonObject) -> Found:
    """Give tools what a list says of their API, where their own document is silent."""
    return [
        item.updated(**{field: getattr(item, field) or label for field, label in labels.items()})
        if isinstance(item, Tool)
        else item
        for item in found
    ]


@cache
def _countries() -> dict[str, str]:
    names = {code: name for code, name in Locale("en").territories.items() if code.isalpha() and code != "ZZ"}
    spelled = {spelling.casefold(): code for code, name in names.items() for spelling in (code, name)}
    return spelled | _COUNTRY_ALIASES
