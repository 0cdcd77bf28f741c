"""The batches that were submitted and not yet collected, so that a killed build does not pay for them again."""

import json
from dataclasses import asdict, dataclass

from sqlalchemy import Column, Engine, String, Table, Text, delete, select

from toolglot.canonical import to_json
from toolglot.storage.database import metadata, open_store, upsert

FORMAT_VERSION = 1

_batches = Table(
    "batches",
    metadata,
    Column("file", String(256), primary_key=True),
    Column("account", String(32), nullable=False),
    Column("value", Text, nullable=False),
)


@dataclass
class OpenBatch:
    file: str  # its input, by which it can be found if the build died before it learnt the id
    items: dict[str, tuple[str, str | None]]  # by cache key: the stage, and the sources whose data it holds
    id: str | None = None


class BatchStore:
    def __init__(self, engine: Engine, account: str) -> None:
        """`account` names a server and a model there."""
        open_store(engine, _batches, FORMAT_VERSION)
        self._engine, self._account = engine, account

    def open(self) -> list[OpenBatch]:
        with self._engine.connect() as connection:
            stored = connection.execute(select(_batches.c.value).where(_batches.c.account == self._account))
            return [OpenBatch(**json.loads(value)) for value in stored.scalars()]

    def save(self, batch: OpenBatch) -> None:
        insert = upsert(self._engine, _batches).values(
            file=batch.file, account=self._account, value=to_json(asdict(batch))
        )
        with self._engine.connect() as connection:
            connection.execute(
                insert.on_conflict_do_update(index_elements=["file"], set_={"value": insert.excluded.value})
            )

    def remove(self, batch: OpenBatch) -> None:
        with self._engine.connect() as connection:
            connection.execute(delete(_batches).where(_batches.c.file == batch.file))
