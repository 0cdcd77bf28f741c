"""The workspace's database: SQLite by default, PostgreSQL for several machines."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    BigInteger,
    Column,
    Engine,
    MetaData,
    String,
    Table,
    create_engine,
    event,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine import ExceptionContext

from toolglot.errors import ToolglotError
from toolglot.recipes.settings import read_secret
from toolglot.storage.files import atomically
from toolglot.storage.workspace import Workspace

log = logging.getLogger(__name__)

metadata = MetaData()

_formats = Table(
    "formats",
    metadata,
    Column("store", String(64), primary_key=True),
    Column("version", BigInteger, nullable=False),
)


def open_database(url: str | URL) -> Engine:
    engine = create_engine(
        url.replace("postgresql://", "postgresql+psycopg://") if isinstance(url, str) else url,
        isolation_level="AUTOCOMMIT",
        hide_parameters=True,
    )
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", _tune_sqlite)
        event.listen(engine, "handle_error", partial(_explain_damage, engine.url.database))
    _formats.create(engine, checkfirst=True)
    return engine


@contextmanager
def database_of(workspace: Workspace, url_variable: str | None = None) -> Iterator[Engine]:
    if url_variable:
        engine = open_database(read_secret(url_variable, "database_url_env"))
    else:
        workspace.root.mkdir(parents=True, exist_ok=True)
        path = workspace.root / "toolglot.db"
        _recover_stray(workspace, path)
        engine = open_database(URL.create("sqlite", database=str(path)))
    try:
        yield engine
    finally:
        engine.dispose()


def misread_in_url(path: Path) -> Path | None:
    """The other file that a URL names if this path is put in it unquoted, as with `?` or `%20`."""
    read = Path(make_url(f"sqlite:///{path}").database or "")
    return read if read != path else None


def _recover_stray(workspace: Workspace, path: Path) -> None:
    """Earlier releases kept the database at the misread path. It is copied, as other workspaces may share it."""
    stray = misread_in_url(path)
    was_used = workspace.runs.exists() or (workspace.root / "evaluations").exists()
    if not (stray and was_used and stray.is_file()):
        return
    with workspace.lock(".database"):
        if path.exists():
            return
        with closing(sqlite3.connect(stray)) as old:
            try:
                old.execute("SELECT store FROM formats").close()
            except sqlite3.DatabaseError:  # some other file of that name
                return
            with atomically(path) as draft, closing(sqlite3.connect(draft)) as new:
                old.backup(new)
    log.warning(
        "An earlier release kept this workspace's database outside it, at %s. It has been copied to %s. "
        "Delete the old file unless another workspace uses it.",
        stray,
        path,
    )


def _is_damage(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def is_damaged(path: Path) -> bool:
    """Reads the whole of a SQLite file."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            return bool(connection.execute("PRAGMA quick_check").fetchone() != ("ok",))
    except sqlite3.DatabaseError as error:
        return _is_damage(error)


def _explain_damage(path: str | None, context: ExceptionContext) -> None:
    if context.sqlalchemy_exception and _is_damage(context.original_exception):
        context.sqlalchemy_exception.add_note(
            f"{path} is damaged. Restore it from a backup, or delete it with its -wal and -shm files; "
            "snapshots then stay, but the next build pays for every request again"
        )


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
