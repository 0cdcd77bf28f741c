"""Reading a recipe from its file, and the text of a first one."""

import json
import tomllib
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

from jinja2 import StrictUndefined, Template
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from toolglot.errors import UsageError
from toolglot.recipes.apis import Source, is_path
from toolglot.recipes.recipe import DATASET_NAME_RULE, Recipe
from toolglot.recipes.roles import EMBEDDED, Role

TRIAL = Path(__file__).with_name("trial.toml")
_LONGEST_POLICY = 200_000
DEFAULT_FILE = Path("toolglot.toml")


def recipe_path(given: Path | None) -> Path:
    """The recipe to use: the given one, else ./toolglot.toml, else the built-in trial."""
    return (given or (DEFAULT_FILE if DEFAULT_FILE.exists() else TRIAL)).expanduser().resolve()


def load_recipe(path: Path, unused_roles: tuple[str, ...] = ()) -> Recipe:
    """Read a TOML recipe, or the JSON in which one made in Python is kept. `unused_roles` need not be named."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        given = json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
        if unused_roles and isinstance(given, dict) and "judges" in given:
            given = {role: {"model": EMBEDDED} for role in unused_roles} | given
        recipe = Recipe.model_validate(given)
    except OSError as error:
        raise UsageError(f"cannot read the recipe {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except ValidationError as error:
        raise UsageError(f"{path}: {describe_faults(error)}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} cannot be read as a recipe: {error}") from None
    if not recipe.model_fields_set:
        raise UsageError(f"{path} sets nothing; `toolglot init` writes a recipe")
    return anchored(recipe, path.parent)


def read_text(path: str, most_bytes: int) -> str:
    """A user's text file."""
    if Path(path).stat().st_size > most_bytes:
        raise UsageError(f"{path} is larger than {most_bytes:,} bytes")
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def policy_of(recipe: Recipe) -> str | None:
    path = recipe.agent.system_prompt
    if path and not (policy := read_text(path, _LONGEST_POLICY).strip()):
        raise UsageError(f"agent.system_prompt: {path} is empty")
    return policy if path else None


def describe_faults(error: ValidationError) -> str:
    return "; ".join(map(_describe, error.errors()[:3]))


def _describe(fault: ErrorDetails) -> str:
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "list_type" and isinstance(fault["input"], dict):
        message = f"write [[{place}]], with two brackets"
    elif fault["type"] == "model_type":
        message = "must be a table"
    elif fault["type"] == "string_pattern_mismatch" and place == "name":
        message = f"takes {DATASET_NAME_RULE}"
    return f"{place}: {message}" if place else message


def anchored(recipe: Recipe, folder: Path) -> Recipe:
    """The recipe with its paths made absolute and every source named."""
    prompts = folder / Path(recipe.prompts).expanduser() if recipe.prompts else None
    if prompts and not prompts.is_dir():
        raise UsageError(f"prompts: there is no folder {prompts}")

    def if_folder(name: str) -> str:
        """For a setting that takes either a name or a folder. A plain word is always a name."""
        path = folder / Path(name).expanduser()
        return str(path) if "/" in name and path.is_dir() else name

    def role(given: Role) -> Role:
        kind, colon, weights = given.model.partition(":")
        return given.updated(model=kind + colon + if_folder(weights)) if given.is_embedded else given

    def file(name: str, key: str) -> str:
        if not (path := folder / Path(name).expanduser()).is_file():
            raise UsageError(f"{key}: there is no file {path}")
        return str(path)

    agent, questions, target = recipe.agent, recipe.questions, recipe.publish
    if target and "://" not in target.url:
        target = target.updated(url=str(folder / Path(target.url).expanduser()))
    return recipe.updated(
        sources=anchored_sources(recipe.sources, folder),
        prompts=recipe.prompts and str(prompts),
        blend=[mix.updated(snapshot=if_folder(mix.snapshot)) for mix in recipe.blend],
        score=recipe.score.updated(keep_away_from=[if_folder(name) for name in recipe.score.keep_away_from]),
        embedding_model=if_folder(recipe.embedding_model),
        publish=target,
        writer=role(recipe.writer),
        judges=[role(judge) for judge in recipe.judges],
        language={
            tag: own.updated(writer=own.writer and role(own.writer)) for tag, own in recipe.language.items()
        },
        solver=role(recipe.solver),
        user=recipe.user and role(recipe.user),
        agent=agent.updated(
            system_prompt=agent.system_prompt and file(agent.system_prompt, "agent.system_prompt")
        ),
        questions=questions and questions.updated(file=file(questions.file, "questions.file")),
    )


def before_move(recipe: Recipe, now: Path, then: Path) -> Recipe:
    """An anchored recipe, with the paths that count as settings as they were in its earlier folder."""

    def old(name: str) -> str:
        return str(then / Path(name).relative_to(now)) if Path(name).is_relative_to(now) else name

    return recipe.updated(
        sources=[source.updated(location=old(source.location)) for source in recipe.sources],
        score=recipe.score.updated(keep_away_from=[old(name) for name in recipe.score.keep_away_from]),
        embedding_model=old(recipe.embedding_model),
    )


def anchored_sources(sources: list[Source], folder: Path) -> list[Source]:
    places = [source.location.strip() for source in sources]
    names = [
        source.name or urlsplit(location).hostname or Path(location).name or "source"
        for source, location in zip(sources, places, strict=True)
    ]
    result: list[Source] = []
    for source, location, name in zip(sources, places, names, strict=True):
        if is_path(location):
            location = str(folder / Path(location).expanduser())
        given, unique, numbers = {earlier.name for earlier in result}, name, count(2)
        while unique in given or (unique != name and unique in names):
            unique = f"{name}-{next(numbers)}"
        result.append(source.updated(location=location, name=unique))
    return result


def starter_recipe(provider: str) -> str:
    """`provider` is `embedded`, or a table of providers.toml."""
    folder = Path(__file__).parent
    servers = tomllib.loads((folder / "providers.toml").read_text(encoding="utf-8"))
    text = (folder / "starter.toml.j2").read_text(encoding="utf-8")
    template: Template = Template(
        text, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    return template.render(
        server=None if provider == "embedded" else servers[provider], providers=list(servers)
    )
