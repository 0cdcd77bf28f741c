"""Looking at sources without building: their tools and, if asked, their verdicts. No model takes part."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from toolglot.apis.clients import Apis
from toolglot.canonical import JsonObject
from toolglot.concurrency import BackgroundLoop
from toolglot.errors import UsageError
from toolglot.probing.history import History
from toolglot.probing.prober import probe_tools
from toolglot.recipes.apis import Source, is_path
from toolglot.recipes.loading import anchored_sources, describe_faults, load_recipe
from toolglot.recipes.recipe import Recipe
from toolglot.records import Reject
from toolglot.secrets import Secrets
from toolglot.sources.collection import collect_tools
from toolglot.sources.mcp_servers import live_tools
from toolglot.storage.cache import Cache
from toolglot.storage.database import database_of
from toolglot.storage.workspace import Workspace
from toolglot.tools import Probe, Tool


def auth_for(token_variable: str | None, keys: list[str]) -> list[JsonObject]:
    """A source's `auth`, from the command line. A key is `VARIABLE` or, for example, `query:appid=VARIABLE`."""
    auth: list[JsonObject] = [{"type": "bearer", "token_env": token_variable}] if token_variable else []
    for key in keys:
        if placed := re.fullmatch(r"(header|query|path):(.+)=(.*)", key):
            auth.append({"type": "api_key", placed[1]: placed[2], "token_env": placed[3]})
        else:
            auth.append({"type": "api_key", "token_env": key})
    return auth


def recipe_for(locations: list[str], base_url: str | None, auth: Sequence[JsonObject] = ()) -> Recipe:
    """A recipe of these sources. One that is itself a recipe brings its own, with its other settings."""
    recipe, sources = Recipe(), []
    for location in locations:
        if is_path(location) and location.lower().endswith(".toml"):
            recipe = load_recipe(Path(location).expanduser().resolve())
            sources += [source.model_dump() for source in recipe.sources]
        else:
            sources.append({"location": location})
    given = {key: value for key, value in {"base_url": base_url, "auth": list(auth)}.items() if value}
    try:
        checked = [Source.model_validate(source | given) for source in sources]
    except ValidationError as error:
        raise UsageError(describe_faults(error)) from None
    return recipe.updated(sources=anchored_sources(checked, Path.cwd()))


def list_tools(
    recipe: Recipe, *, probe: bool, workspace: str | None = None
) -> tuple[list[Tool], list[Reject], dict[str, Probe]]:
    # In a workspace of its own: a look must not count as a round of the nightly probes.
    with TemporaryDirectory() as folder, ExitStack() as stack:
        database = stack.enter_context(database_of(place := Workspace(Path(folder))))
        remembering = database
        if probe and any(source.allow or source.reset for source in recipe.sources):
            # Only the real one knows which writes were sent, and whose turn it is at a server.
            remembering = stack.enter_context(
                database_of(place := Workspace.at(workspace), recipe.database_url_env)
            )
        cache = stack.enter_context(closing(Cache(remembering)))
        loop = stack.enter_context(BackgroundLoop())
        apis = Apis(recipe, Secrets(), place, cache)
        loop.closers.push_async_callback(apis.aclose)
        tools, rejects = loop.run(
            collect_tools(
                recipe.sources, recipe.tools, apis.web, None, partial(live_tools, executor=apis.mcp)
            )
        )
        probed, history = tools if probe else [], History(database)
        probes = loop.run(probe_tools(probed, apis.executors, history, recipe.probe, None, with_links=False))
    return tools, rejects, {probe.tool: probe for probe in probes}
