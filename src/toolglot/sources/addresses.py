"""Web addresses as sources write them: relative, without a scheme, or not addresses at all."""

import re
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

from toolglot.recipes.apis import is_url

_PORT = re.compile(r"(//[^\s/:]+|//\[[\da-f:]+\]|\blocalhost|\b\d+(?:\.\d+){3}):\d+", re.I)
_STARTS_WITH_HOST = re.compile(r"(localhost|[\w-]+(\.[\w-]+)*\.[a-z]{2,}|\d+(\.\d+){3})(:\d+)?([/?]|$)", re.I)


@lru_cache(maxsize=256)
def absolute(written: str, base: str = "") -> str | None:
    """The address in full and without credentials, or None if it is no usable one."""
    if _STARTS_WITH_HOST.match(written):
        written = f"//{written}"
    try:
        parts = urlsplit(urljoin(base if is_url(base) else "https:", written))
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return None
    host = parts.netloc.rpartition("@")[2]
    return parts._replace(netloc=host).geturl() if usable and not re.search(r"[{}<>\s]", host) else None


def split_origin(url: str) -> tuple[str, str]:
    """The scheme and host, and the path with its query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}", parts.path + (f"?{parts.query}" if parts.query else "")


def without_ports(text: str) -> str:
    """A port in a prompt would make the request a new one whenever a local server restarts."""
    return _PORT.sub(r"\1", text)
