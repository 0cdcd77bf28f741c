"""A copy of a snapshot that is fit for strangers: a snapshot in its own right, without what is private."""

import json
import re
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from urllib.parse import urlsplit

from toolglot.canonical import Json, JsonObject, digest, to_json
from toolglot.network import INTERNAL_DOMAINS, as_address, is_public, is_within
from toolglot.rows import Row
from toolglot.snapshots.manifest import ListedTool, Manifest, Provenance
from toolglot.snapshots.snapshot import Snapshot, open_snapshot
from toolglot.snapshots.writing import Contents, add_version, seal
from toolglot.storage.parquet import from_table, read_batches, to_table, write_tables
from toolglot.tools import SANDBOX_ORIGIN, SEARCH

HIDDEN_HOST = "internal.invalid"
# Listed, so that a key that is added later stays private until someone decides otherwise.
_PUBLIC_RECIPE = (
    "name",
    "languages",
    "rows",
    "max_attempts",
    "seed",
    "today",
    "shapes",
    "probe",
    "score",
    "split",
)
_URL = re.compile(
    r"(?P<web>https?)?://(?:[^\s/@\"\\]{1,256}@)?"
    # The last label is ASCII, since Japanese or Chinese text goes on without a space.
    r"(?P<host>\[[0-9a-f:.]+\]|(?:[\w-]+\.)*[a-z0-9_-]++(?!\.\w))(?::\d+)?",
    re.IGNORECASE,
)
_PATH_START = re.compile(r"(?:~[\w-]*|\.{1,2}|[A-Za-z]:)?[/\\]")
_FOLDERS_IN_TEXT = re.compile(rf"(?<!\S){_PATH_START.pattern}(?:\S*[/\\])?(?=[^\s,])")


def origin_of_copy(original: Manifest, *, responses: bool) -> str:
    """The `data_digest` that a public copy will have."""
    return digest(original.data_digest, responses)


def public_copy(snapshot: Snapshot, folder: Path, *, responses: bool) -> Snapshot:
    """Writes the copy under `folder`. It keeps the original's name, version and date."""
    original = snapshot.manifest
    hide = _address_hider(snapshot)
    pieces = ([_row(hide(row), responses) for row in from_table(batch)] for batch in snapshot.batches())
    write_tables(folder / "rows.parquet", (to_table(piece, Row) for piece in pieces), Row)
    contents = Contents(
        rows=lambda columns: read_batches(folder / "rows.parquet", columns),
        tools=[ListedTool.model_validate(hide(tool.model_dump())) for tool in snapshot.tools()],
        rejects=lambda: (),
        provenance=lambda: Provenance.model_validate(hide(_public_provenance(original))),
    )
    copy, _ = add_version(folder / "copy" / original.name, contents)
    notes = [
        *copy.manifest.notes,
        f"This public copy has no rejects, and {HIDDEN_HOST} stands for any internal address.",
    ]
    if not responses:
        notes.append(
            "This copy has no API responses: an executed row's conversation ends before its first one."
        )
    identity = {name: getattr(original, name) for name in ("version", "parent", "created", "change")}
    identity |= {"copy_of": origin_of_copy(original, responses=responses), "notes": notes}
    seal(Snapshot(copy.path, copy.manifest.updated(**identity)))
    return open_snapshot(copy.path)


def _address_hider(snapshot: Snapshot) -> Callable[[Json], Json]:
    """Hides the hosts that the recipe or the tools show to be internal anywhere, and those that look it in URLs."""
    known = _internal_hosts(snapshot)
    # Outside a URL, a host without a dot is an ordinary word.
    bare = [
        rf"(?<![\d.]){re.escape(host)}" if as_address(host) else re.escape(host)
        for host in sorted(known, key=len, reverse=True)
        if "." in host
    ]
    anywhere = re.compile(rf"(?:{'|'.join(bare) or '(?!)'})(?![a-z0-9-])(?::\d+)?", re.IGNORECASE)

    def in_url(match: re.Match[str]) -> str:
        host = match["host"].strip("[]").lower()
        may_be_a_host = match["web"] or "." in host  # in spotify://track, it is none
        is_internal = host in known or (may_be_a_host and _looks_internal(host))
        return f"{match['web'] or ''}://{HIDDEN_HOST}" if is_internal else match[0]

    # No match holds a quote or a backslash, so the text stays JSON.
    return lambda value: json.loads(anywhere.sub(HIDDEN_HOST, _URL.sub(in_url, to_json(value))))


def _internal_hosts(snapshot: Snapshot) -> set[str]:
    recipe = snapshot.manifest.recipe or {}
    sources = recipe.get("sources", ())
    # Whoever sets a base_url calls a server other than the published one, such as staging.
    chosen = {_host(source["base_url"]) for source in sources if source["base_url"]}
    private = snapshot.manifest.private_hosts
    seen = {_host(source["location"]) for source in sources}
    seen |= {
        _host(tool.operation.url)
        for tool in snapshot.tools()
        if tool.operation and tool.server.scheme != "mcp"
    }
    return (
        chosen
        | private
        | {host for host in seen if host and (_looks_internal(host) or is_within(host, private))}
    )


def _host(url: str) -> str:
    return urlsplit(url).hostname or ""


def _looks_internal(host: str) -> bool:
    if as_address(host):
        return not is_public(host)
    return host != _host(SANDBOX_ORIGIN) and ("." not in host or is_within(host, INTERNAL_DOMAINS))


def _public_provenance(manifest: Manifest) -> JsonObject:
    provenance = manifest.model_dump(mode="json", include=set(Provenance.model_fields))
    recipe = manifest.recipe and {
        key: value for key, value in manifest.recipe.items() if key in _PUBLIC_RECIPE
    }
    # `eval` searches with it. One in a folder is of no use to a stranger.
    embeddings = (manifest.recipe or {}).get("embedding_model", "")
    if recipe and embeddings and not _PATH_START.match(embeddings):
        recipe["embedding_model"] = embeddings
    text = to_json(provenance | {"recipe": recipe, "unserved_questions": []})
    # Models and snapshots in folders are known by their paths, also in the notes.
    names = [*manifest.models.values(), *(recipe or {}).get("score", {}).get("keep_away_from", ())]
    for name in sorted(names, key=len, reverse=True):
        text = text.replace(to_json(name)[1:-1], to_json(_without_folders(name))[1:-1])
    public: JsonObject = json.loads(text)
    # The notes of a blended snapshot name models that this manifest does not list.
    return public | {"notes": [_FOLDERS_IN_TEXT.sub("", note) for note in public["notes"]]}


def _without_folders(name: str) -> str:
    """A path's last name, under either kind of slash. A repository's name, such as `org/model`, stays whole."""
    return PureWindowsPath(name).name if _PATH_START.match(name) else name


def _row(columns: JsonObject, responses: bool) -> Row:
    if not responses and columns["verification"] == "executed":
        # The reply repeats the response, so it goes too.
        messages = columns["messages"]
        results = (
            at
            for at, message in enumerate(messages)
            if message["role"] == "tool" and message["name"] != SEARCH
        )
        columns = columns | {"messages": messages[: next(results, None)]}
    scores = [score | {"model": _without_folders(score["model"])} for score in columns["scores"]]
    return Row.model_validate(columns | {"scores": scores}).with_digest()
