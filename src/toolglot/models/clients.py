"""What reaches the roles' models from one process, in a build or outside one."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Literal

from pydantic import ValidationError
from sqlalchemy import Engine

from toolglot.canonical import JsonObject, digest
from toolglot.concurrency import BackgroundLoop
from toolglot.errors import UsageError
from toolglot.models.backends import Backend, DryRunBackend, Proof, ServerBackend
from toolglot.models.batches import Batches
from toolglot.models.cuts import PromptCuts
from toolglot.models.endpoint import Endpoint
from toolglot.models.limiter import Limiter
from toolglot.models.model import Model
from toolglot.prompts import Prompts
from toolglot.recipes.loading import describe_faults
from toolglot.recipes.roles import EMBEDDED, Budget, Role
from toolglot.secrets import Secrets
from toolglot.storage.batches import BatchStore
from toolglot.storage.cache import Cache
from toolglot.storage.database import database_of
from toolglot.storage.epochs import read_epochs
from toolglot.storage.ledger import Ledger
from toolglot.storage.workspace import Workspace


class Models:
    def __init__(
        self,
        roles: Mapping[str, Role],
        database: Engine,
        cache: Cache,
        ledger: Ledger,
        secrets: Secrets,
        prompts: Prompts,
        epochs: Mapping[str, int],
        *,
        schemas: Mapping[str, JsonObject] = {},
        processes: int = 1,
        mode: Literal["build", "dry run", "test"] = "build",
    ) -> None:
        """`schemas` has that of a role's usual reply, by its name."""
        self._roles, self._cache, self._prompts, self._epochs = roles, cache, prompts, epochs
        limiters = {
            address: Limiter([role for role in roles.values() if role.base_url == address], processes)
            for address in {role.base_url for role in roles.values()}
        }
        self._endpoints: dict[str, Endpoint] = {}
        self._batches: dict[str, Batches] = {}
        self._backends: dict[str, Backend] = {}
        for name, role in roles.items():
            proof = (
                None
                if role.is_embedded
                else Proof(name, role, prompts, schemas.get(name), under_test=mode == "test")
            )
            if mode == "dry run":
                self._backends[name] = DryRunBackend(cache, proof)
            else:
                share = role.updated(concurrency=role.slots(processes))
                endpoint = self._endpoints[name] = Endpoint(
                    name, share, limiters[role.base_url], ledger, secrets
                )
                if role.batch:
                    store = BatchStore(database, digest(role.base_url, role.model_id, role.api))
                    self._batches[name] = Batches(endpoint, store, cache, ledger, secrets)
                self._backends[name] = ServerBackend(endpoint, self._batches.get(name), cache, proof)

    def cuts(self, name: str) -> PromptCuts:
        return self._endpoints[name].cuts

    def warnings(self) -> Iterator[str]:
        for endpoint in self._endpoints.values():
            if ceiling := endpoint.cuts.ceiling:
                remedy = "Give it a larger context, and rerun with --fresh."
                yield f"By its token counts, {endpoint} cuts prompts at about {ceiling} tokens. {remedy}"

    def get(self, name: str, stage: str) -> Model:
        epoch = self._epochs.get(stage, 0)
        return Model(name, self._roles[name], self._backends[name], self._cache, self._prompts, stage, epoch)

    def stop(self) -> None:
        for endpoint in self._endpoints.values():
            endpoint.stop()

    async def aclose(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.aclose()
        for batches in self._batches.values():
            await batches.aclose()


def role_from(
    model: str | None,
    base_url: str | None,
    api_key_env: str | None,
    concurrency: int,
    settings: list[str] | JsonObject | None,
) -> Role | None:
    """`settings` are further keys of a role's table in a recipe, or its lines."""
    if model is None:
        if base_url or api_key_env or settings:
            raise UsageError("--base-url, --api-key-env and --set need a model's name")
        return None
    if not base_url and model.partition(":")[0] != EMBEDDED:
        raise UsageError(f"{model} needs --base-url; to run it here, name it {EMBEDDED}:{model}")
    given = {"model": model, "base_url": base_url, "api_key_env": api_key_env, "concurrency": concurrency}
    try:
        more = settings if isinstance(settings, dict) else tomllib.loads("\n".join(settings or ()))
        return Role.model_validate(given | more)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(
            f"""--set takes a line of TOML, with text in quotes: 'response_format = "none"'. {error}"""
        ) from None
    except ValidationError as error:
        raise UsageError(describe_faults(error)) from None


@contextmanager
def standalone_models(
    roles: Mapping[str, Role], workspace: Workspace, run: str, stage: str, *, fresh: bool = False
) -> Iterator[tuple[Models, BackgroundLoop, Ledger]]:
    """With `fresh`, the replies that a model of the first one's name gave outside builds are used no more."""
    role = next(iter(roles.values()))
    with database_of(workspace) as database, closing(Cache(database)) as cache, BackgroundLoop() as loop:
        # No dataset has a space in its name.
        epochs = read_epochs(database, f"model {digest(role.model_id)}", advance="answer" if fresh else None)
        ledger = Ledger(database, run, Budget())
        models = Models(
            roles,
            database,
            cache,
            ledger,
            Secrets(),
            Prompts(),
            {stage: epochs["answer"]},
            mode="test" if stage == "eval" else "build",
        )
        loop.closers.push_async_callback(models.aclose)
        yield models, loop, ledger
