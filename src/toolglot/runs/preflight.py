"""Checks that take a moment, made before Prefect starts and before anything is paid for."""

from pathlib import Path

from toolglot.apis.http.credentials import read_credential
from toolglot.errors import ToolglotError
from toolglot.models.openai_client import check_reachable, key_of
from toolglot.recipes.loading import before_move
from toolglot.recipes.recipe import Recipe
from toolglot.recipes.roles import Role
from toolglot.recipes.settings import read_secret
from toolglot.runs.job import Job, format_1_settings, stage_settings
from toolglot.runs.run import Run
from toolglot.snapshots.publishing import check_target
from toolglot.sources.locations import check_location
from toolglot.stages import ROW_STAGES, Stage


class Unreachable(ToolglotError):
    """A role's server takes no connection, which is a failure of the stage that needs it."""

    stage: Stage


def roles_of(recipe: Recipe, stage: Stage) -> dict[str, Role]:
    """The roles that a stage cannot do without."""
    names = {
        "generate": [recipe.writer_name(language) for language in recipe.languages],
        "score": list(recipe.judge_roles),
        "answer": ["solver", *(["user"] if recipe.user else [])],
    }
    return {name: recipe.roles[name] for name in names.get(stage, ())}


def check_ready(recipe: Recipe, stages: tuple[Stage, ...], *, connect: bool = True) -> None:
    for source in recipe.sources:
        check_location(source)
        for auth in source.credentials:
            read_credential(auth, f"source '{source.name}'")
    if recipe.webhook and recipe.webhook.url_env:
        read_secret(recipe.webhook.url_env, "the webhook")
    if recipe.database_url_env:
        read_secret(recipe.database_url_env, "database_url_env")
    if recipe.publish and "snapshot" in stages:
        check_target(recipe.publish.url)
    roles = {name: role for stage in stages for name, role in roles_of(recipe, stage).items()}
    for name, role in roles.items():
        key_of(name, role)
    for stage in stages if connect else ():
        try:
            for name, role in roles_of(recipe, stage).items():
                check_reachable(name, role)
        except ToolglotError as error:
            failure = Unreachable(str(error))
            failure.stage = stage
            raise failure from None


def first_unusable(
    earlier: Run, job: Job, recipe_file: Path, stages: tuple[Stage, ...], *, only: bool
) -> tuple[Stage, str] | None:
    """The first of these stages whose files are missing or stale, and why."""
    named = before_move(job.recipe, recipe_file.parent, (earlier.recipe or recipe_file).parent)
    current = (
        stage_settings(job, named) if earlier.format > 1 else earlier.settings | format_1_settings(job, named)
    )
    for stage in stages:
        # Rows that a stage before still owes are topped up, unless only one stage is to run.
        may_be_unfinished = stage in ROW_STAGES and not only
        if earlier.stage(stage).status not in ("completed", "reused") and not may_be_unfinished:
            fault = f"run {earlier.id} did not finish {stage}"
        elif earlier.dataset != job.recipe.name or earlier.settings.get(stage) != current.get(stage, ""):
            fault = f"an edit since run {earlier.id} has made the files of {stage} stale"
        elif not all(shard.is_intact(job.workspace) for shard in earlier.shards_of(stage)):
            fault = f"the files of {stage} from run {earlier.id} are missing or damaged"
        else:
            continue
        return stage, fault
    return None
