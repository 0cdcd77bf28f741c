"""How often each stage's replies were drawn anew. The count enters their cache keys."""

from sqlalchemy import BigInteger, Column, Engine, String, Table, select

from toolglot.stages import STAGES, Stage
from toolglot.storage.database import metadata, open_store, upsert

FORMAT_VERSION = 1

_epochs = Table(
    "epochs",
    metadata,
    Column("dataset", String(64), primary_key=True),
    Column("stage", String(32), primary_key=True),
    Column("epoch", BigInteger, nullable=False),
)


def read_epochs(engine: Engine, dataset: str, *, advance: Stage | None = None) -> dict[str, int]:
    open_store(engine, _epochs, FORMAT_VERSION)
    with engine.connect() as connection:
        if advance:
            first = upsert(engine, _epochs).values(dataset=dataset, stage=advance, epoch=1)
            later = {"epoch": _epochs.c.epoch + 1}
            connection.execute(first.on_conflict_do_update(index_elements=_epochs.primary_key, set_=later))
        rows = connection.execute(select(_epochs).where(_epochs.c.dataset == dataset))
        return dict.fromkeys(STAGES, 0) | {row.stage: row.epoch for row in rows}
