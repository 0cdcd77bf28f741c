"""What differs between two snapshots, and the likeliest cause of each difference."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from toolglot.canonical import Json, JsonObject, digest
from toolglot.recipes.roles import EMBEDDED, Role
from toolglot.records import Record
from toolglot.reports import Change
from toolglot.snapshots.manifest import REJECTS, ListedTool, Manifest
from toolglot.snapshots.snapshot import Snapshot, load_snapshot
from toolglot.storage.parquet import read_dicts

# The role that writes each part of a row, in the order of writing: a change to one carries into those after it.
_AUTHORS = {
    "query": "writer",
    "calls": "solver",
    "tools": None,
    "results": None,
    "scores": "judge",
    "thought": "writer",
    "messages": "solver",
}
_PROMPT_FOLDERS = {"writer": "generate/", "judge": "score/", "solver": "answer/"}
_LABELS = ("split", "country", "category", "verification", "source")
_SAMPLING = Role(model=EMBEDDED).cache_settings.keys() - {"model"}
_LAST_RESORTS = {
    "query": "its query was corrected in a review, or written anew",
    "results": "the recorded responses differ",
}
_TOOL_STAGES = ("collect", "probe")


class Difference(Record):
    kind: Literal["tool", "row"]
    change: Literal["added", "removed", "changed"]
    id: str
    why: str
    detail: str = ""  # a rejection's evidence, or the parts that changed


class Setting(Record):
    """A key of the recipe, or a prompt template, that differs."""

    key: str
    old: Json
    new: Json


@dataclass(frozen=True)
class _Outline:
    """As much of a row as it takes to explain a difference, since there may be a million of them."""

    language: str
    called: tuple[str, ...]
    offered: tuple[str, ...]
    parts: tuple[int, ...]  # a hash of each of _AUTHORS and _LABELS


class Diff(Record):
    """What `toolglot.diff` returns."""

    old: str
    new: str
    settings: list[Setting]
    differences: list[Difference]

    def summary(self) -> JsonObject:
        """The first object that `--json` prints."""
        counts = Counter(f"{found.kind}s_{found.change}" for found in self.differences)
        numbers = {name: counts[name] for name in Change.model_fields}
        return {"old": self.old, "new": self.new, **numbers, **self.model_dump(include={"settings"})}


def diff(
    old: Snapshot | str | Path, new: Snapshot | str | Path, *, workspace: str | Path | None = None
) -> Diff:
    """Do what `toolglot diff` does."""
    old, new = load_snapshot(old, workspace), load_snapshot(new, workspace)
    before, after = _settings(old.manifest), _settings(new.manifest)
    settings = [
        Setting(key=key, old=before.get(key), new=after.get(key))
        for key in before | after
        if before.get(key) != after.get(key)
    ]
    return Diff(old=str(old), new=str(new), settings=settings, differences=list(differences(old, new)))


def _settings(manifest: Manifest) -> JsonObject:
    prompts = {f"prompt {name}": checksum[:8] for name, checksum in manifest.prompt_hashes.items()}
    return dict(_flattened(manifest.recipe or {}, "")) | prompts


def _flattened(value: Json, key: str) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flattened(item, f"{key}.{name}" if key else name)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for index, item in enumerate(value):
            yield from _flattened(item, f"{key}[{index}]")
    else:
        yield key, value


def differences(old: Snapshot, new: Snapshot) -> Iterator[Difference]:
    """The tools first, since they explain many of the rows."""
    tools = list(_tool_differences(old, new))
    yield from tools
    yield from _row_differences(old, new, {tool.id: tool for tool in tools})


def _tool_differences(old: Snapshot, new: Snapshot) -> Iterator[Difference]:
    before, after = ({(tool.app, tool.name): tool for tool in snapshot.tools()} for snapshot in (old, new))
    dropped, was_dropped = _dropped_tools(new), _dropped_tools(old)
    old_sources, new_sources = ({tool.source for tool in tools.values()} for tools in (before, after))
    for key, tool in (before | after).items():
        if key not in after:
            gone = "no longer in its spec" if tool.source in new_sources else f"{tool.source} gave no tools"
            why, detail = dropped.get(tool.name, (gone, ""))
            yield Difference(kind="tool", change="removed", id=tool.name, why=why, detail=detail)
        elif key not in before:
            why = "new in its spec" if tool.source in old_sources else f"from the new source {tool.source}"
            why = f"no longer {was_dropped[tool.name][0]}" if tool.name in was_dropped else why
            yield Difference(kind="tool", change="added", id=tool.name, why=why)
        elif fields := [
            f for f in ("description", "parameters") if getattr(before[key], f) != getattr(tool, f)
        ]:
            why = _why_tool_changed(before[key], tool)
            yield Difference(kind="tool", change="changed", id=tool.name, why=why, detail=", ".join(fields))


def _dropped_tools(snapshot: Snapshot) -> dict[str, tuple[str, str]]:
    return {
        reject["tool"] or reject["id"]: (reject["reason"], reject["detail"])
        for reject in read_dicts(snapshot.path / REJECTS, ["stage", "id", "tool", "reason", "detail"])
        if reject["stage"] in _TOOL_STAGES
    }


def _why_tool_changed(old: ListedTool, new: ListedTool) -> str:
    if old.checksum != new.checksum:
        return "its spec was edited"
    if old.model_written or new.model_written:
        return "a model wrote its documentation anew"
    return "the same spec was read differently"


def _row_differences(old: Snapshot, new: Snapshot, tools: dict[str, Difference]) -> Iterator[Difference]:
    ids = _differing_ids(old, new)
    before, after = ({row["id"]: _outline(row) for row in s.rows_with(ids)} for s in (old, new))
    rejected, was_rejected = _rejected_rows(new, ids), _rejected_rows(old, ids)
    causes = {role: _role_change(role, old.manifest, new.manifest) for role in _PROMPT_FOLDERS}
    drifted = {tool.name for tool in new.tools() if tool.drifted}
    for name, row in (before | after).items():
        by_tool = _tool_change(row.called + before.get(name, row).called, tools, "its tool")
        if name not in after:
            outcome, detail = rejected.get(name, (None, ""))
            why = _language_change(row, new, "was dropped") or by_tool or outcome or "no longer drawn"
            yield Difference(kind="row", change="removed", id=name, why=why, detail=detail)
        elif name not in before:
            outcome = f"no longer {was_rejected[name][0]}" if name in was_rejected else "newly drawn"
            why = _language_change(row, old, "is new") or by_tool or outcome
            yield Difference(kind="row", change="added", id=name, why=why)
        else:
            compared = zip((*_AUTHORS, *_LABELS), before[name].parts, row.parts, strict=True)
            parts = [part for part, one, other in compared if one != other]
            by_offer = _tool_change(before[name].offered + row.offered, tools, "the offered tool")
            by_drift = next((f"its tool {tool} drifted" for tool in row.called if tool in drifted), None)
            why = by_tool or by_drift or _why_row_changed(parts, causes, by_offer)
            yield Difference(kind="row", change="changed", id=name, why=why, detail=", ".join(parts))


def _differing_ids(old: Snapshot, new: Snapshot) -> set[str]:
    before, after = (
        {(row["id"], row["digest"]) for row in s.rows(columns=["id", "digest"])} for s in (old, new)
    )
    return {name for name, _ in before ^ after}


def _outline(row: JsonObject) -> _Outline:
    parts = row | {"results": [message for message in row["messages"] if message["role"] == "tool"]}
    return _Outline(
        row["language"],
        called=tuple(call["name"] for call in row["calls"]),
        offered=tuple(tool["function"]["name"] for tool in row["tools"]),
        parts=tuple(hash(digest(parts[part])) for part in (*_AUTHORS, *_LABELS)),
    )


def _rejected_rows(snapshot: Snapshot, ids: set[str]) -> dict[str, tuple[str, str]]:
    return {
        reject["id"]: (f"rejected by {reject['stage']} ({reject['reason']})", reject["detail"])
        for reject in read_dicts(snapshot.path / REJECTS, ["stage", "id", "reason", "detail"])
        if reject["id"] in ids
    }


def _language_change(row: _Outline, other: Snapshot, change: str) -> str | None:
    is_in_other = row.language in other.manifest.counts["language"]
    return None if is_in_other else f"the language {row.language} {change}"


def _tool_change(names: tuple[str, ...], tools: dict[str, Difference], subject: str) -> str | None:
    tool = next((tools[name] for name in names if name in tools), None)
    return f"{subject} {tool.id} was {tool.change} ({tool.why})" if tool else None


def _role_change(role: str, old: Manifest, new: Manifest) -> str | None:
    def models(manifest: Manifest) -> str:
        return ", ".join(model for name, model in manifest.models.items() if name.startswith(role))

    def instructions(manifest: Manifest) -> dict[str, Json]:
        return {
            key: value
            for key, value in _settings(manifest).items()
            if key.startswith(f"prompt {_PROMPT_FOLDERS[role]}")
            or (role in key and any(s in key for s in _SAMPLING))
        }

    if models(old) != models(new):
        return f"another {role}: {models(old) or 'none'} became {models(new) or 'none'}"
    return f"the {role}'s prompts or settings changed" if instructions(old) != instructions(new) else None


def _why_row_changed(parts: list[str], causes: dict[str, str | None], by_offer: str | None) -> str:
    if not parts:
        return "its other columns differ"
    if (author := _AUTHORS.get(parts[0])) and (cause := causes[author]):
        return cause
    if by_offer and "tools" in parts:
        return by_offer
    return _LAST_RESORTS.get(parts[0], f"a change of {parts[0]}")
