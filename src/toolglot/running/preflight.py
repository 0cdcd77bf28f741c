"""Checks that take a moment, made before Prefect starts and before anything is paid for."""

from toolglot.canonical import digest
from toolglot.models.clients import check_reachable, key_of
from toolglot.recipes.apis import is_path
from toolglot.recipes.recipe import Recipe
from toolglot.recipes.roles import Role
from toolglot.recipes.settings import read_secret
from toolglot.running.job import Job
from toolglot.running.runs import Run
from toolglot.running.shards import checksum
from toolglot.snapshots.publishing import open_target
from toolglot.sources.locations import check_location, files_of
from toolglot.stages import ROW_STAGES, STAGES, Stage


def roles_of(recipe: Recipe, stage: Stage) -> dict[str, Role]:
    """The roles that a stage cannot do without."""
    names = {
        "generate": [recipe.writer_name(language) for language in recipe.languages],
        "score": list(recipe.judge_roles),
        "answer": ["solver"],
    }
    return {name: recipe.roles[name] for name in names.get(stage, ())}


def check_ready(recipe: Recipe, stages: tuple[Stage, ...], *, connect: bool = True) -> None:
    for source in recipe.sources:
        check_location(source)
        for variable in source.auth.variables if source.auth else ():
            read_secret(variable, f"source '{source.name}'")
    if recipe.webhook and recipe.webhook.url_env:
        read_secret(recipe.webhook.url_env, "the webhook")
    if recipe.database_url_env:
        read_secret(recipe.database_url_env, "database_url_env")
    if recipe.publish and "snapshot" in stages:
        open_target(recipe.publish.url)
    roles = {name: role for stage in stages for name, role in roles_of(recipe, stage).items()}
    for name, role in roles.items():
        key_of(name, role)
    for name, role in roles.items() if connect else ():
        check_reachable(name, role)


def settings_of(job: Job) -> dict[Stage, str]:
    """What each stage's files were made with, to tell later whether an edit has made them stale."""
    languages = job.recipe.languages
    files = [
        file for source in job.recipe.sources if is_path(source.location) for file in files_of(source)[1]
    ]
    documents = [
        checksum(file) for file in files if job.root not in file.parents and file.suffix.lower() != ".toml"
    ]
    return {
        stage: digest(
            sorted({job.settings(stage, tag) for tag in languages}), documents if stage == "collect" else None
        )
        for stage in STAGES
    }


def first_unusable(
    earlier: Run, job: Job, stages: tuple[Stage, ...], *, only: bool
) -> tuple[Stage, str] | None:
    """The first of these stages whose files are missing or stale, and why."""
    current = settings_of(job)
    for stage in stages:
        # Rows that a stage before still owes are topped up, unless only one stage is to run.
        may_be_unfinished = stage in ROW_STAGES and not only
        if earlier.stage(stage).status not in ("completed", "reused") and not may_be_unfinished:
            fault = f"run {earlier.id} did not finish {stage}"
        elif earlier.dataset != job.recipe.name or earlier.settings.get(stage) != current[stage]:
            fault = f"an edit since run {earlier.id} has made the files of {stage} stale"
        elif not all(shard.is_intact(job.workspace) for shard in earlier.shards_of(stage)):
            fault = f"the files of {stage} from run {earlier.id} are missing or damaged"
        else:
            continue
        return stage, fault
    return None
