"""What a task is told about its run, and the fingerprints that decide whether its work is already done."""

import os
from functools import cache, cached_property
from pathlib import Path

import toolglot
from toolglot.apis.mcp.servers import servers_of
from toolglot.canonical import Json, digest
from toolglot.prompts import Prompts
from toolglot.recipes.apis import is_path
from toolglot.recipes.recipe import Recipe
from toolglot.records import Record
from toolglot.reviews.store import Reviews
from toolglot.shapes.table import SHAPES
from toolglot.sources.locations import files_of
from toolglot.stages import STAGES, Stage, before, through
from toolglot.storage.files import checksum
from toolglot.storage.workspace import Workspace

# The recipe's keys that cannot shape some stages. Whatever is not listed here counts.
# Numbers of rows only decide how much of the plan is drawn.
_LEFT_OUT: dict[tuple[Stage, ...], str] = {
    STAGES: "name languages language rows max_attempts shapes blend max_drop prompts schedule timezone budget "
    "webhook publish dask database_url_env http.deadline_seconds http.host_concurrency "
    "http.host_requests_per_second http.contact",
    before("probe"): "probe sources.allow sources.uncallable sources.mask sources.auth sources.headers "
    "sources.public_url sources.reset sources.verdict questions http.avoid_hosts",
    before("generate"): "writer seed today split agent",
    before("score"): "judges score threshold corrections embedding_model",
    before("answer"): "solver user answer refusals sources.state",
}
# The built-in prompts of `collect` and `probe` that have changed since format 1, as they were then.
_FORMAT_1_PROMPTS = {
    "probe/guess_arguments.j2": "8d643de1a23848cbfb92f91ffaf891f9",
    "probe/vet_links.j2": "",
    "probe/route_questions.j2": "",
}


class Job(Record):
    """Paths and settings only, so that it can be sent to another machine. It holds no secret."""

    run: str
    root: Path
    recipe: Recipe
    epochs: dict[str, int] = {}
    reviews: Reviews = Reviews()
    policy: str | None = None  # the text of `agent.system_prompt`
    accept_drop: bool = False
    processes: int = 1  # how many share the limits of each server and host

    @property
    def workspace(self) -> Workspace:
        return Workspace(self.root)

    def prompts(self) -> Prompts:
        return Prompts(self.recipe.prompts)

    @cached_property
    def prompt_hashes(self) -> dict[str, str]:
        instructions = {name: shape.instructions for name, shape in SHAPES.items()}
        return self.prompts().hashes() | {"generate/shapes": digest(instructions)}


def fingerprint(job: Job, stage: Stage, language: str, *inputs: Json) -> str:
    return digest(stage, _code_version(), _settings(job, stage, language), inputs)


def stage_settings(job: Job, named: Recipe | None = None) -> dict[Stage, str]:
    """What each stage's files are made with, to tell later whether an edit has made them stale.

    `named` is the job's recipe with the paths that it had before a move.
    """
    then = job.updated(recipe=named) if named else job
    settings = {
        stage: digest(sorted({_settings(then, stage, tag) for tag in job.recipe.languages}))
        for stage in STAGES
    }
    return settings | {"collect": digest(settings["collect"], _documents(job))}


def _settings(job: Job, stage: Stage, language: str) -> str:
    recipe = job.recipe
    own_writer = recipe.roles[recipe.writer_name(language)]
    settings = recipe.model_dump(mode="json") | {
        "writer": [recipe.writer.cache_settings, own_writer.cache_settings],
        "judges": [judge.cache_settings for judge in recipe.judges],
        "solver": recipe.solver.cache_settings,
        "user": recipe.user and recipe.user.cache_settings,
        "agent": recipe.agent.model_dump() | {"system_prompt": job.policy},
        "questions": recipe.questions and checksum(Path(recipe.questions.file)),
        "threshold": recipe.threshold(language),
        "corrections": job.reviews.corrections(),
        "refusals": job.reviews.refusals(),
    }
    left_out = {key for stages, keys in _LEFT_OUT.items() if stage in stages for key in keys.split()}
    later = tuple(f"{other}/" for other in STAGES if other not in through(stage))
    prompts = {name: text for name, text in job.prompt_hashes.items() if not name.startswith(later)}
    return digest(_without(settings, left_out), prompts, job.epochs.get(stage, 0))


def _without(value: Json, keys: set[str], path: str = "") -> Json:
    if isinstance(value, dict):
        return {
            key: _without(item, keys, f"{path}{key}.")
            for key, item in value.items()
            if path + key not in keys
        }
    return [_without(item, keys, path) for item in value] if isinstance(value, list) else value


def _documents(job: Job) -> list[str]:
    files = [
        file for source in job.recipe.sources if is_path(source.location) for file in files_of(source)[1]
    ]
    # Of a file's several servers, these decide which ones the reset is about.
    several = [
        digest(source.allow, source.reset) for source in job.recipe.sources if len(servers_of(source)) > 1
    ]
    # A Python file that only lies in a folder is not read.
    named = {Path(source.location).resolve() for source in job.recipe.sources if is_path(source.location)}
    read = (file for file in files if file.suffix.lower() not in (".toml", ".py") or file.resolve() in named)
    return [*(checksum(file) for file in read if job.root not in file.parents), *several]


@cache
def _code_version() -> str:
    """A hash of every file of the package, so that no change can be forgotten. Redoing a shard sends nothing."""
    folders = os.walk(Path(toolglot.__file__).parent, followlinks=True)
    files = [
        Path(folder, name) for folder, _, names in folders if "__pycache__" not in folder for name in names
    ]
    return digest([checksum(file) for file in sorted(files)])


def format_1_settings(job: Job, recipe: Recipe) -> dict[Stage, str]:
    """How a run of format 1 named the settings of the two stages whose files a rerun takes as they are."""
    describing = {"name", "location", "base_url", "country", "category", "examples", "domains"}
    calling = {"name", "allow", "uncallable", "auth", "headers", "mask"}

    def named(stage: Stage, keys: set[str], *more: Json) -> list[str]:
        then = {name: text for name, text in _FORMAT_1_PROMPTS.items() if not job.prompts().is_own(name[:-3])}
        hashes = job.prompt_hashes | then
        prompts = {name: text for name, text in hashes.items() if text and name.startswith(f"{stage}/")}
        sources = [source.model_dump(include=keys) for source in recipe.sources]
        return [digest([sources, *more], False, prompts, job.epochs.get(stage, 0))]

    return {
        "collect": digest(
            named("collect", describing, recipe.tools.model_dump(), recipe.http.private_hosts),
            _documents(job),
        ),
        "probe": digest(named("probe", calling, recipe.probe.model_dump(), recipe.http.avoid_hosts), None),
    }
