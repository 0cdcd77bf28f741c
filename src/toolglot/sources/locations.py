"""Where things are: the files or URLs that a source's location stands for, and the addresses that it gives."""

import glob
import re
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from toolglot import sandbox
from toolglot.errors import UsageError
from toolglot.recipes.apis import Source, is_path, is_url
from toolglot.tools import SANDBOX_ORIGIN

DATA_SUFFIXES = (".json", ".jsonl", ".yaml", ".yml")
_SUFFIXES = (*DATA_SUFFIXES, ".md", ".txt", "")
_PORT = re.compile(r"(//[^\s/:]+|//\[[\da-f:]+\]|\blocalhost|\b\d+(?:\.\d+){3}):\d+", re.I)
_STARTS_WITH_HOST = re.compile(r"(localhost|[\w-]+(\.[\w-]+)*\.[a-z]{2,}|\d+(\.\d+){3})(:\d+)?([/?]|$)", re.I)


def check_location(source: Source) -> None:
    """Raise UsageError if the location is missing or matches nothing. Nothing is read or fetched."""
    if is_path(source.location):
        files_of(source)


def urls_of(source: Source) -> list[str]:
    if source.location == "sandbox":
        return [f"{SANDBOX_ORIGIN}/{slug}/openapi.json" for slug in sandbox.APPS]
    return [source.location] if is_url(source.location) else []


def files_of(source: Source) -> tuple[Path, list[Path]]:
    """The source's folder, which no `$ref` may leave, and its files in a fixed order."""
    named = Path(source.location)
    if named.is_file():
        folder = named.parent.resolve()
        return folder, [folder / named.name]
    if named.is_dir():
        folder = named.resolve()
        matches = [folder]
    elif glob.has_magic(source.location):
        # Brackets in the name of a folder that exists are no pattern.
        fixed = list(takewhile(Path.is_dir, reversed(named.parents)))[-1]
        folder = fixed.resolve()
        found = glob.glob(str(named.relative_to(fixed)), root_dir=folder, recursive=True)  # noqa: PTH207
        matches = [folder / match for match in found]
    else:
        raise UsageError(f"source '{source.name}': there is no file or folder {named}")
    files = {file for match in matches for file in (_inside(match) if match.is_dir() else [match])}
    if not files:
        raise UsageError(f"source '{source.name}': no JSON, YAML or Markdown file is found at {named}")
    return folder, sorted(files)


def _inside(folder: Path) -> list[Path]:
    return [
        file
        for file in folder.rglob("*")
        if (file.suffix.lower() in _SUFFIXES or (file.suffix == ".py" and file.parent == folder))
        and file.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(folder).parts)
    ]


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
