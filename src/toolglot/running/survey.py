"""Looking at sources without building: their tools and, if asked, their verdicts. No model takes part."""

from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from toolglot.errors import UsageError
from toolglot.probing.prober import probe_tools
from toolglot.probing.records import Probe
from toolglot.recipes.apis import Source, is_path
from toolglot.recipes.loading import anchored_sources, describe_faults, load_recipe
from toolglot.recipes.recipe import Recipe
from toolglot.records import Reject
from toolglot.running.job import Job
from toolglot.running.session import Session
from toolglot.sources.collection import collect_tools
from toolglot.tools import Tool


def recipe_for(locations: list[str], base_url: str | None) -> Recipe:
    """A recipe of these sources. One that is itself a recipe brings its own, with its other settings."""
    recipe, sources = Recipe(), []
    for location in locations:
        if is_path(location) and location.lower().endswith(".toml"):
            recipe = load_recipe(Path(location).expanduser().resolve())
            sources += [source.model_dump() for source in recipe.sources]
        else:
            sources.append({"location": location})
    try:
        checked = [
            Source.model_validate(source | ({"base_url": base_url} if base_url else {})) for source in sources
        ]
    except ValidationError as error:
        raise UsageError(describe_faults(error)) from None
    return recipe.model_copy(
        update={"sources": anchored_sources(checked, Path.cwd()), "database_url_env": None}
    )


def survey(recipe: Recipe, *, probe: bool) -> tuple[list[Tool], list[Reject], dict[str, Probe]]:
    # In a workspace of its own: a look must not count as a round of the nightly record.
    with TemporaryDirectory() as folder:
        session = Session(Job(run="survey", root=Path(folder), recipe=recipe))
        try:
            tools, rejects = session.run(collect_tools(recipe.sources, recipe.tools, session.web, None))
            probed = tools if probe else []
            probes = session.run(
                probe_tools(probed, session.caller, session.history, recipe.probe, None, with_links=False)
            )
        finally:
            session.close()
    return tools, rejects, {probe.tool: probe for probe in probes}
