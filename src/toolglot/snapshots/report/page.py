"""report.html: one page about a snapshot, which works offline and does not grow with it."""

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path

import regex
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from toolglot.canonical import JsonObject, to_json
from toolglot.languages.tags import language_name, region_name
from toolglot.snapshots.report.findings import api_health, reject_groups
from toolglot.snapshots.samples import spread_ids
from toolglot.snapshots.snapshot import Snapshot

_FOLDER = Path(__file__).parent
_MOST_BARS = 12
_MOST_ROWS = 150
_MOST_CHARACTERS = 600_000
# Neighbours share a row group, so choosing among a kind's first rows leaves most of a large file unread.
_CHOSEN_AMONG = 1000
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")


def report_page(snapshot: Snapshot) -> str:
    script = (_FOLDER / "report.js").read_text(encoding="utf-8")
    return _templates.get_template("report.html.j2").render(
        manifest=snapshot.manifest,
        health=api_health(snapshot),
        rejects=reject_groups(snapshot),
        rows=_sample(snapshot),
        style=(_FOLDER / "report.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _sample(snapshot: Snapshot) -> list[JsonObject]:
    """The rows that the report's browser holds."""
    ids = spread_ids(snapshot, _MOST_ROWS, _CHOSEN_AMONG)
    found = {row["id"]: row for row in snapshot.rows_with(ids)}
    rows, room = [], _MOST_CHARACTERS
    for row in (found[chosen] for chosen in ids):
        if (size := len(to_json(row["messages"]))) <= room:
            rows.append(row)
            room -= size
    return rows


def _largest(counts: Mapping[str, int]) -> tuple[list[tuple[str, int]], list[int]]:
    """The counts that get a bar each, and the rest."""
    ranked = sorted(counts.items(), key=lambda pair: -pair[1])
    shown = len(ranked) if len(ranked) <= _MOST_BARS else _MOST_BARS - 1
    return ranked[:shown], [count for _, count in ranked[shown:]]


def _direction(text: str) -> str:
    """A browser goes by the first letter, and so misreads an Arabic sentence that opens with a Latin name."""
    words = text.split()
    return "rtl" if 3 * sum(bool(_RIGHT_TO_LEFT.search(word)) for word in words) > len(words) else "ltr"


def _language(tag: str) -> str:
    try:
        return language_name(tag)
    except (KeyError, ValueError):
        return tag


def _clip(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


_templates = Environment(
    loader=FileSystemLoader(_FOLDER),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "clip": _clip,
    "country": region_name,
    "direction": _direction,
    "json": to_json,
    "language": _language,
    "largest": _largest,
    "number": "{:,}".format,
    "percent": "{:.0%}".format,
}
