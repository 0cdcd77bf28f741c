"""What stops no run, but the user should hear of: idle settings, failing tools, a tight budget."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial

from babel.lists import format_list

from toolglot.apis.masks import unseen_fields
from toolglot.canonical import to_json
from toolglot.errors import join_names
from toolglot.recipes.apis import Probing, Source
from toolglot.recipes.recipe import Recipe, Split
from toolglot.records import Reason, Reject
from toolglot.runs.job import Job
from toolglot.runs.run import runs_in
from toolglot.runs.shards import Shard, count
from toolglot.snapshots.snapshot import Snapshot, latest_snapshot
from toolglot.sources.choice import matches
from toolglot.storage.ledger import Spending, total
from toolglot.storage.workspace import Workspace
from toolglot.tools import Probe, Tool, Verdict

_listed = partial(format_list, locale="en_GB")  # a, b and c


def idle_settings(recipe: Recipe, tools: list[Tool], rejects: Iterable[Reject]) -> Iterator[str]:
    """Entries that name no tool, which are mostly misspelt. `tools` and `rejects` are those of `collect`."""
    filtered = [reject.id for reject in rejects if reject.reason is Reason.FILTERED]
    names = [*(tool.name for tool in tools), *filtered]
    for key, globs in {"names": recipe.tools.names, "exclude": recipe.tools.exclude}.items():
        if idle := [repr(glob) for glob in globs if not matches(names, [glob])]:
            yield f"In tools.{key}, no tool matches {join_names(idle)}. `toolglot tools` lists the names."
    for source in recipe.sources:
        own = [tool for tool in tools if tool.source == source.name]
        for verb, entries in {
            "allows": source.allow,
            "reads with": source.reads,
            "writes with": source.writes,
        }.items():
            if idle := [repr(entry) for entry in entries if not any(tool.is_named(entry) for tool in own)]:
                yield f"Source '{source.name}' {verb} {join_names(idle)}, but no such tool is in use."


def idle_masks(sources: list[Source], probed: Iterable[tuple[Tool, Probe]]) -> Iterator[str]:
    results = [(tool.source, sample.result) for tool, probe in probed for sample in probe.samples]
    for source in sources:
        own = [result for name, result in results if name == source.name]
        if own and (unseen := unseen_fields(source.mask, own)):
            yield (
                f"Source '{source.name}' masks {join_names(map(repr, unseen))}, but no sample response has such a "
                "field, so personal data may get through. A field is one name, and not a path."
            )


def inner_addresses(sources: list[Source], probed: Iterable[tuple[Tool, Probe]]) -> Iterator[str]:
    named = {source.name for source in sources if source.base_url and not source.public_url}
    leaking = {
        tool.source: tool.server.host
        for tool, probe in probed
        if tool.source in named
        and any(f"//{tool.server.host}" in to_json(one.result) for one in probe.samples)
    }
    for name, host in leaking.items():
        yield f"The results of source '{name}' hold its address, {host}. Set its public_url to have another in rows."


def ailing_tools(usable: list[Probe], rejects: list[Reject], settings: Probing) -> Iterator[str]:
    """`usable` and `rejects` are the outcomes of `probe`."""
    if failing := [probe for probe in usable if probe.usable and probe.verdict is not Verdict.ALIVE]:
        yield (
            f"Failing now: {join_names(f'{probe.tool} ({probe.verdict})' for probe in failing)}. Recorded responses "
            f"serve until {settings.retire_after} rounds in a row have failed. The first: {failing[0].evidence}."
        )
    if drifted := [probe.tool for probe in usable if probe.drifted]:
        yield f"Recorded anew, as the shape of their responses has changed: {join_names(drifted)}."
    if unused := [f"{r.id} ({r.reason})" for r in rejects if r.reason is not Reason.ON_PROBATION]:
        yield f"Not used: {join_names(unused)}. `toolglot tools RECIPE --probe` gives the evidence."
    if waiting := sorted(reject.detail for reject in rejects if reject.reason is Reason.ON_PROBATION):
        yield f"{len(waiting)} tools are on probation. The first: {waiting[0]}."


def refusals(shards: list[Shard], workspace: Workspace) -> Iterator[str]:
    if refused := [shard for shard in shards if Reason.REFUSED in shard.reasons]:
        first = next(reject for reject in refused[0].rejects(workspace) if reject.reason is Reason.REFUSED)
        yield f"{count(refused).reasons[Reason.REFUSED]} rows were refused. The first: {first.detail}"


def spending_warnings(recipe: Recipe, estimated: list[Spending]) -> Iterator[str]:
    usage = total(estimated)
    for measure, limit in recipe.budget:
        if limit and getattr(usage, measure) > limit:
            yield f"The estimate is above budget.{measure} = {limit}, at which a run stops."
    roles = {spending.role: recipe.roles[spending.role] for spending in estimated}
    if unpriced := [name for name, role in roles.items() if not (role.is_embedded or role.cost(1, 1))]:
        yield f"The cost leaves out {join_names(unpriced)}, for want of an input_price and output_price."


def model_warnings(recipe: Recipe) -> list[str]:
    """What the console and the card must say about this recipe's models."""
    notes = []
    if embedded := [name for name, role in recipe.roles.items() if role.is_embedded]:
        notes.append(
            f"The embedded model played {_listed(embedded)}. "
            "A model this small shows the pipeline working; it does not give training quality."
        )
    if not recipe.score.filter:
        notes.append("The judges' scores were recorded, but no row was filtered on them.")
    players = defaultdict(list)
    for name, role in recipe.roles.items():
        players[role.model_id].append(name)
    notes += [
        f"One model, {model}, was {_listed(names)}, so these roles are no independent check on one another."
        for model, names in players.items()
        if len(names) > 1 and not all(name.startswith(("writer", "user")) for name in names)
    ]
    return notes


def snapshot_warnings(recipe: Recipe, written: Snapshot) -> Iterator[str]:
    yield from _split_warnings(recipe.split, written)
    if too_long := sum(stage.reasons.get(Reason.RESULT_TOO_LONG, 0) for stage in written.manifest.stages):
        yield f"{too_long} rows were lost to a long result. Raise answer.max_result_chars to keep such rows."
    if unused := [name for name, rows in written.manifest.tool_rows.items() if not rows]:
        yield f"No row calls {join_names(unused)}. The report has the rows for each tool."


def _split_warnings(split: Split, written: Snapshot) -> Iterator[str]:
    if not split.test_share:
        return
    advice = "Raise split.test_share" + (
        ', or set split.by = "record" or split.by = "row".' if split.by == "tool" else " or rows."
    )
    if "test" not in written.splits:
        cause = "no row was held out" if split.by == "row" else f"no row is of a held-out {split.by}"
        yield f"There is no test split, as {cause}. {advice}"
        return
    if split.by == "row":
        return
    tested = set(written.to_arrow("test", ["shape"])["shape"].unique().to_pylist())
    if lacking := [shape for shape in written.manifest.counts["shape"] if shape not in tested]:
        yield f"The test split has no row of these shapes: {', '.join(lacking)}. {advice}"


def prompt_changes(job: Job) -> str | None:
    """Which built-in prompts an upgrade has changed since the dataset's latest snapshot."""
    latest = latest_snapshot(job.workspace.snapshots / job.recipe.name)
    if latest is None:
        return None
    # A build that wrote no new version has paid for its prompts all the same.
    built = (run for run in runs_in(job.workspace) if run.dataset == job.recipe.name and run.version)
    before = next((run.prompt_hashes for run in built), None) or latest.manifest.prompt_hashes
    own = job.prompts()
    changed = [
        name
        for name, text in job.prompt_hashes.items()
        if before.get(name) != text and not own.is_own(name.removesuffix(".j2"))
    ]
    return f"The built-in prompts have changed since {latest}: {join_names(changed)}." if changed else None
