"""Telling a credential from an ordinary parameter, where a source lists both alike."""

import re
from functools import lru_cache

_KEY = re.compile(
    r"(api|app|application|access|auth|subscription|service|consumer|licen[cs]e|secret|mashape)(key|token|secret)$"
    r"|(client|consumer)secret$|(bearer|session|private|security)token$|authorization$|^(x?csrftoken|wskey|authid)$"
)
_PERHAPS_KEY = re.compile(r"^x?(key|token|secret|auth|signature|appid|devid|clientid|userkey|password)$")
_SAYS_KEY = re.compile(
    r"\b(api|app|application|access|developer|secret|your|free|auth\w*)[ _-](\w+ )?(key|token|id|password)\b"
    r"|authenticat|authori[sz]|credential|\bhmac\b|oauth",
    re.I,
)
_IN_HEADER = re.compile(r"(token|secret|auth|clientid|rapidapihost)$")
_PASSWORD = re.compile(r"(secret|password|passwd|pwd|passphrase)$")
_ENDS_LIKE_KEY = re.compile(r"(key|token|auth|signature|appid|devid|clientid|jwt|bearer|credentials?)$")


@lru_cache(maxsize=10_000)
def is_credential(name: str, location: str, description: str) -> bool:
    plain = _plain(name)
    if _KEY.search(plain):
        return True
    if location in ("header", "cookie"):
        return bool(_PERHAPS_KEY.match(plain) or _IN_HEADER.search(plain)) and "page" not in plain
    # `key` and `token` also name a store's key, a page's token and a coin.
    return bool(_PERHAPS_KEY.match(plain) and _SAYS_KEY.search(description))


def is_secret(name: str, value: str) -> bool:
    """Whether a saved value may be a live key. A lost example costs little, so a vague name and some length do."""
    plain = _plain(name)
    is_long_word = re.fullmatch(r"(\w+ )?\S{12,}", value)  # perhaps after a scheme, such as Bearer
    return bool(
        _KEY.search(plain) or _PASSWORD.search(plain) or (_ENDS_LIKE_KEY.search(plain) and is_long_word)
    )


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
