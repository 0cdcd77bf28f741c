"""The workspace's database: SQLite by default, PostgreSQL for several machines."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import BigInteger, Column, Engine, MetaData, String, Table, create_engine, event, select
from sqlalchemy.dialects import postgresql, sqlite

from toolglot.errors import ToolglotError
from toolglot.recipes.settings import read_secret
from toolglot.storage.workspace import Workspace

metadata = MetaData()

_formats = Table(
    "formats",
    metadata,
    Column("store", String(64), primary_key=True),
    Column("version", BigInteger, nullable=False),
)


def open_database(url: str) -> Engine:
    engine = create_engine(
        url.replace("postgresql://", "postgresql+psycopg://"),
        isolation_level="AUTOCOMMIT",
        hide_parameters=True,
    )
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _tune_sqlite)
    _formats.create(engine, checkfirst=True)
    return engine


@contextmanager
def database_of(workspace: Workspace, url_variable: str | None = None) -> Iterator[Engine]:
    if url_variable:
        engine = open_database(read_secret(url_variable, "database_url_env"))
    else:
        workspace.root.mkdir(parents=True, exist_ok=True)
        engine = open_database(f"sqlite:///{workspace.root / 'toolglot.db'}")
    try:
        yield engine
    finally:
        engine.dispose()


def _tune_sqlite(connection: Any, _: object) -> None:
    # In WAL mode a commit survives a killed process without waiting for the disk.
    for pragma in ("busy_timeout=60000", "journal_mode=WAL", "synchronous=NORMAL", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
    # A checkpoint does wait, and by default would stall the event loop every few hundred replies.
    connection.execute("PRAGMA wal_autocheckpoint=10000")


def open_store(engine: Engine, table: Table, version: int) -> None:
    """Create a store's table if it is new, and refuse one that a later release wrote."""
    table.create(engine, checkfirst=True)
    with engine.connect() as connection:
        new = upsert(engine, _formats).on_conflict_do_nothing()
        connection.execute(new, {"store": table.name, "version": version})
        stored = select(_formats.c.version).where(_formats.c.store == table.name)
        found = connection.execute(stored).scalar_one()
    if found > version:
        raise ToolglotError(f"the store '{table.name}' has format {found}; upgrade toolglot to open it")


def upsert(engine: Engine, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that offers `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return (sqlite.insert if engine.dialect.name == "sqlite" else postgresql.insert)(table)
