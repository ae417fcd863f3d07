"""Connections, transactions and migrations."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from app.errors import SetupError, UnavailableError
from app.resources import migrations_folder
from app.settings import Settings
from app.storage.repository import Repository

FILE_NAME = "markovface.sqlite3"
_LOCK_WAIT_SECONDS = 60


class Database:
    def __init__(self, settings: Settings) -> None:
        """Creates the file if need be, and brings its schema up to date."""
        path = _sqlite_file(settings)
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            hide_parameters=True,  # errors are logged, and must not carry names
            max_overflow=-1,
            connect_args={"timeout": _LOCK_WAIT_SECONDS},
        )
        event.listen(self._engine, "connect", _configure)
        event.listen(self._engine, "begin", _begin)
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)  # SQLite gives its log files the same permissions
            self._migrate()
        except (OSError, DBAPIError, sqlite3.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise SetupError("bad_database", f"Cannot open the database {path}: {cause}.") from error
        except CommandError as error:
            raise SetupError("newer_database", f"{path} is from a newer markovface. Upgrade to open it.") from error

    @contextmanager
    def read(self) -> Iterator[Repository]:
        """One consistent view."""
        with _available(), self._engine.begin() as connection:
            yield Repository(connection)

    @contextmanager
    def write(self) -> Iterator[Repository]:
        """One transaction. Writers take turns, across threads and processes."""
        with _available(), self._engine.execution_options(writes=True).begin() as connection:
            yield Repository(connection)

    def scrub(self) -> None:
        """Empty the write-ahead log, which still holds earlier versions of what was just erased."""
        with closing(self._engine.raw_connection()) as connection:
            connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        with self._engine.execution_options(writes=True).begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
            command.upgrade(config, "head")


def _sqlite_file(settings: Settings) -> Path:
    if settings.database_url is None:
        return settings.data_dir.expanduser() / FILE_NAME
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() != "sqlite" or not url.database or url.database == ":memory:":
        raise SetupError("bad_setting", "MARKOVFACE_DATABASE_URL must name an SQLite file: sqlite:////path/to/file.")
    return Path(url.database)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # the driver would not begin a transaction for a SELECT or for DDL
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")


@contextmanager
def _available() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        raise UnavailableError("database_unavailable", f"The database cannot be used: {error.orig}.") from error
