"""One model outside any build, named on the command line, with the workspace's cache."""

import asyncio
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from pydantic import ValidationError

from toolglot.canonical import digest
from toolglot.errors import UsageError
from toolglot.models.endpoint import Endpoint
from toolglot.models.limiter import Limiter
from toolglot.models.model import Model
from toolglot.prompts import Prompts
from toolglot.recipes.loading import describe_faults
from toolglot.recipes.roles import EMBEDDED, Budget, Role
from toolglot.secrets import Secrets
from toolglot.storage.cache import Cache
from toolglot.storage.database import open_database
from toolglot.storage.epochs import read_epochs
from toolglot.storage.ledger import Ledger
from toolglot.storage.workspace import Workspace


@dataclass(frozen=True)
class LoneModel:
    model: Model
    runner: asyncio.Runner  # the loop that the model's client belongs to
    ledger: Ledger


def role_from(
    model: str | None,
    base_url: str | None,
    api_key_env: str | None,
    concurrency: int,
    settings: list[str] | None,
) -> Role | None:
    """`settings` are lines of a role's table in a recipe."""
    if model is None:
        if base_url or api_key_env or settings:
            raise UsageError("--base-url, --api-key-env and --set need a model's name")
        return None
    if not base_url and model.partition(":")[0] != EMBEDDED:
        raise UsageError(f"{model} needs --base-url; to run it here, name it {EMBEDDED}:{model}")
    given = {"model": model, "base_url": base_url, "api_key_env": api_key_env, "concurrency": concurrency}
    try:
        return Role.model_validate(given | tomllib.loads("\n".join(settings or ())))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"""--set takes a line of TOML, with text in quotes: 'response_format = "none"'. {error}"""
        ) from None
    except ValidationError as error:
        raise UsageError(describe_faults(error)) from None


@contextmanager
def lone_model(
    name: str,
    role: Role,
    workspace: Workspace,
    run: str,
    stage: str,
    *,
    fresh: bool = False,
    model_type: type[Model] = Model,
) -> Iterator[LoneModel]:
    """With `fresh`, the replies that a model of this name gave outside builds are used no more."""
    with ExitStack() as stack:
        database = open_database(workspace.database_url(None))
        stack.callback(database.dispose)
        cache, ledger = Cache(database), Ledger(database, run, Budget())
        stack.callback(cache.close)
        # No dataset has a space in its name.
        epochs = read_epochs(database, f"model {digest(role.model_id)}", advance="answer" if fresh else None)
        endpoint = Endpoint(name, role, Limiter([role]), ledger, Secrets())
        runner = stack.enter_context(asyncio.Runner())
        stack.callback(lambda: runner.run(endpoint.aclose()))
        stack.callback(endpoint.stop)
        yield LoneModel(model_type(endpoint, cache, Prompts(), stage, epochs["answer"]), runner, ledger)
