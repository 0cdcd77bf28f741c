"""What a user asks of one run, beyond the recipe."""

from pathlib import Path

from toolglot.errors import UsageError
from toolglot.recipes.loading import load_recipe, policy_of
from toolglot.recipes.recipe import Recipe
from toolglot.records import Record
from toolglot.reviews.store import load_reviews
from toolglot.runs.job import Job
from toolglot.runs.preflight import check_ready, first_unusable
from toolglot.runs.run import Run, find_run, runs_in
from toolglot.snapshots.snapshot import check_name_is_own, load_snapshot
from toolglot.stages import STAGES, Stage, before, through
from toolglot.storage.database import database_of
from toolglot.storage.epochs import read_epochs
from toolglot.storage.workspace import Workspace


class BuildRequest(Record):
    recipe: str
    workspace: str
    stage: Stage | None = None  # start here, on the files of `run`
    run: str | None = None
    only: bool = False
    fresh: bool = False
    until: Stage | None = None
    accept_drop: bool = False
    preview: int | None = None  # make this many rows, and no snapshot
    is_retry: bool = False  # nobody chose the stage, so an earlier one is taken where that is needed
    from_start: bool = False  # `run` has no files, so the stages before `stage` are done too

    @property
    def stages(self) -> tuple[Stage, ...]:
        """The stages that this run is to do or reuse."""
        last = (self.stage if self.only else None) or self.until
        return through(last or ("answer" if self.preview else "snapshot"))

    @property
    def reused(self) -> tuple[Stage, ...]:
        return before(self.stage) if self.stage and not self.from_start else ()

    @property
    def forced(self) -> tuple[Stage, ...]:
        """The stages to do again even where their files are finished."""
        return STAGES[STAGES.index(self.stage) :] if self.stage and not self.is_retry else ()

    @property
    def options(self) -> list[str]:
        """What a command that resumes this request must repeat."""
        values = {"--until": self.until, "--preview": self.preview}
        flags = {"--only": self.only, "--accept-drop": self.accept_drop}
        valued = [part for option, value in values.items() if value for part in (option, str(value))]
        return valued + [flag for flag, is_set in flags.items() if is_set]

    def new_run(self, recipe: Recipe, flow_run: str | None = None) -> Run:
        root = Workspace.at(self.workspace).root
        return Run(
            dataset=recipe.name,
            recipe=Path(self.recipe),
            workspace=root,
            ran_in=root,
            options=self.options,
            flow_run=flow_run,
            sources=[source.name for source in recipe.sources],
            webhook=recipe.webhook,
            database_url_env=recipe.database_url_env,
        )

    def job(self, run: str, recipe: Recipe, *, advance: bool = False) -> Job:
        """With `advance`, a request for fresh replies takes effect, for this run and all later ones."""
        workspace = Workspace.at(self.workspace)
        with database_of(workspace, recipe.database_url_env) as database:
            epochs = read_epochs(
                database, recipe.name, advance=self.stage if self.fresh and advance else None
            )
        reviews = load_reviews(workspace, recipe.name)
        return Job(
            run=run,
            root=workspace.root,
            recipe=recipe,
            epochs=epochs,
            reviews=reviews,
            policy=policy_of(recipe),
            accept_drop=self.accept_drop,
        )

    def checked(self, recipe: Recipe) -> tuple["BuildRequest", Run | None]:
        """Raise what would stop this request at once. Returns it with the run whose files it reuses."""
        if (self.only or self.fresh) and not self.stage:
            raise UsageError("`only` and `fresh` need a stage")
        check_ready(recipe, tuple(stage for stage in self.stages if stage not in self.reused))
        workspace = Workspace.at(self.workspace)
        check_name_is_own(workspace.snapshots / recipe.name, imported=False)
        for snapshot in (*recipe.score.keep_away_from, *(mix.snapshot for mix in recipe.blend)):
            load_snapshot(snapshot, self.workspace)
        if not self.reused:
            return self, None
        earlier = find_run(workspace, self.run, dataset=recipe.name)
        if earlier.never_began:
            if not self.only:
                return self.updated(from_start=True).checked(recipe)
            builds = (run for run in runs_in(workspace) if run.dataset == recipe.name and run.settings)
            earlier = next(builds, earlier)
        job = self.job(earlier.id, recipe)
        unusable = first_unusable(earlier, job, Path(self.recipe), self.reused, only=self.only)
        if unusable is None:
            return self, earlier
        stage, fault = unusable
        if self.is_retry and not self.only:
            return self.updated(stage=stage).checked(recipe)
        raise UsageError(
            f"{fault}; start from there: {earlier.model_copy(update={'options': []}).command(stage)}"
        )

    def load_recipe(self) -> Recipe:
        recipe = load_recipe(Path(self.recipe))
        if not self.preview:
            return recipe
        # The first rows of the same plan, so that the full build finds them in the cache.
        return recipe.updated(
            rows=self.preview,
            language={tag: own.updated(rows=None) for tag, own in recipe.language.items()},
            score=recipe.score.updated(audit=0),
        )
