"""What reaches the roles' models from one process."""

from collections.abc import Mapping
from typing import Literal

from toolglot.models.backends import Backend, DryRunBackend, ServerBackend
from toolglot.models.endpoint import Endpoint
from toolglot.models.limiter import Limiter
from toolglot.models.model import Model
from toolglot.models.proof import Proof
from toolglot.prompts import Prompts
from toolglot.recipes.roles import Role
from toolglot.secrets import Secrets
from toolglot.storage.cache import Cache
from toolglot.storage.ledger import Ledger


class Models:
    def __init__(
        self,
        roles: Mapping[str, Role],
        cache: Cache,
        ledger: Ledger,
        secrets: Secrets,
        prompts: Prompts,
        epochs: Mapping[str, int],
        *,
        processes: int = 1,
        mode: Literal["build", "dry run", "test"] = "build",
    ) -> None:
        self._roles, self._cache, self._prompts, self._epochs = roles, cache, prompts, epochs
        limiters = {
            address: Limiter([role for role in roles.values() if role.base_url == address], processes)
            for address in {role.base_url for role in roles.values()}
        }
        self._endpoints: list[Endpoint] = []
        self._backends: dict[str, Backend] = {}
        for name, role in roles.items():
            proof = None if role.is_embedded else Proof(name, role, prompts, under_test=mode == "test")
            if mode == "dry run":
                self._backends[name] = DryRunBackend(name, cache, proof)
            else:
                share = role.updated(concurrency=role.slots(processes))
                self._endpoints.append(Endpoint(name, share, limiters[role.base_url], ledger, secrets))
                self._backends[name] = ServerBackend(self._endpoints[-1], cache, proof)

    def get(self, name: str, stage: str) -> Model:
        epoch = self._epochs.get(stage, 0)
        return Model(name, self._roles[name], self._backends[name], self._cache, self._prompts, stage, epoch)

    def stop(self) -> None:
        for endpoint in self._endpoints:
            endpoint.stop()

    async def aclose(self) -> None:
        for endpoint in self._endpoints:
            await endpoint.aclose()
