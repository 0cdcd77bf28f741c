"""What the report says of tools and rejects, gathered from a snapshot's files."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import fmean, median

from toolglot.canonical import JsonObject
from toolglot.snapshots.manifest import REJECTS, TOOLS
from toolglot.snapshots.snapshot import Snapshot
from toolglot.storage.parquet import read_batches, read_dicts

_EXAMPLES = 3


@dataclass(frozen=True)
class AppHealth:
    name: str
    tools: int
    uptime: float | None
    latency_seconds: float | None
    drifted: int


@dataclass(frozen=True)
class Health:
    sources: int
    verdicts: dict[str, int]  # of the tools that were kept and of those that probing dropped
    apps: list[AppHealth]  # those that were probed, the least healthy first


@dataclass
class RejectGroup:
    stage: str
    reason: str
    count: int = 0
    examples: list[JsonObject] = field(default_factory=list)


def api_health(snapshot: Snapshot) -> Health:
    columns = ["source", "app", "verdict", "uptime", "latency_seconds", "drifted"]
    tools = list(read_dicts(snapshot.path / TOOLS, columns))
    verdicts = Counter(tool["verdict"] for tool in tools if tool["verdict"])
    for stage in snapshot.manifest.stages:
        if stage.name == "probe":
            verdicts.update(stage.reasons)
    by_app = defaultdict(list)
    for tool in tools:
        if tool["verdict"]:
            by_app[tool["app"]].append(tool)
    apps = [_app_health(name, own) for name, own in by_app.items()]
    apps.sort(key=lambda app: (app.uptime is None, app.uptime, -app.drifted, -(app.latency_seconds or 0)))
    return Health(len({tool["source"] for tool in tools}), verdicts, apps)


def _app_health(name: str, tools: list[JsonObject]) -> AppHealth:
    uptimes = [tool["uptime"] for tool in tools if tool["uptime"] is not None]
    latencies = [tool["latency_seconds"] for tool in tools if tool["latency_seconds"] is not None]
    return AppHealth(
        name,
        len(tools),
        uptime=fmean(uptimes) if uptimes else None,
        latency_seconds=median(latencies) if latencies else None,
        drifted=sum(tool["drifted"] for tool in tools),
    )


def reject_groups(snapshot: Snapshot) -> list[RejectGroup]:
    """The rejects by stage and reason, the commonest first."""
    groups: dict[tuple[str, str], RejectGroup] = {}
    columns = ["stage", "reason", "id", "language", "query", "detail"]
    for batch in read_batches(snapshot.path / REJECTS, columns):
        keys = zip(batch["stage"].to_pylist(), batch["reason"].to_pylist(), strict=True)
        for index, key in enumerate(keys):
            group = groups.get(key) or groups.setdefault(key, RejectGroup(*key))
            group.count += 1
            if group.count <= _EXAMPLES:
                group.examples += batch.slice(index, 1).to_pylist()
    return sorted(groups.values(), key=lambda group: -group.count)
