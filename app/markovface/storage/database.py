"""Connections, transactions and migrations."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from alembic.util import CommandError
from sqlalchemy import Connection, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from markovface.core.errors import SetupError, UnavailableError
from markovface.core.limits import LOCK_WAIT_SECONDS
from markovface.core.resources import migrations_folder
from markovface.core.settings import Settings
from markovface.storage.backend import Backend
from markovface.storage.postgresql import PostgreSQL
from markovface.storage.sqlite import FILE_NAME, SQLite
from markovface.storage.state import State, StateRepository
from markovface.storage.transaction import Transaction

# A migration stops the services of the older release, so only `serve` and `rebuild` ask for one. With "read", only
# persons and `SampleRepository.as_stored` may be read: their columns are those of the first schema.
OlderSchema = Literal["migrate", "refuse", "read"]

_log = logging.getLogger("markovface.database")


class Database:
    """Opens transactions on SQLite or PostgreSQL. Threads may share one."""

    def __init__(self, settings: Settings, older: OlderSchema = "migrate") -> None:
        """Creates the schema, and an SQLite file, if there is none. `older` says what to do with an earlier one."""
        self._backend = _backend(settings)
        place = self._backend.place
        try:
            self._migrate(older)
        except (DBAPIError, sqlite3.Error) as error:
            raise SetupError("bad_database", f"Cannot open the database {place}: {_cause(error)}.") from error
        except CommandError as error:
            raise SetupError("newer_database", f"{place} is from a newer markovface. Upgrade to open it.") from error
        with suppress(UnavailableError, sqlite3.OperationalError):  # a backup in progress must not stop a start
            self._backend.scrub(1)  # in case a process was killed just after an erasure

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """One consistent view."""
        with _available(), self._transaction(writes=False) as connection:
            yield Transaction(connection)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """One transaction. Writers take turns, across threads, processes and machines."""
        with _available(), self._transaction(writes=True) as connection:
            yield Transaction(connection)

    def state(self) -> State:
        """Every request asks for this. One statement needs no snapshot, which saves half of the time."""
        with _available(), self._backend.engine.connect() as connection:
            return StateRepository(connection).get()

    def scrub(self) -> None:
        """Call this after an erasure."""
        with _available():
            self._backend.scrub(LOCK_WAIT_SECONDS)

    def close(self) -> None:
        self._backend.engine.dispose()

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[Connection]:
        with self._backend.engine.begin() as connection:
            self._backend.begin(connection, writes=writes)
            yield connection

    def _migrate(self, older: OlderSchema) -> None:
        with self._transaction(writes=True) as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
            current, scripts = (
                MigrationContext.configure(connection).get_current_revision(),
                ScriptDirectory.from_config(config),
            )
            if older == "migrate" or current is None:
                command.upgrade(config, "head")
            elif not scripts.get_revision(current).is_head and older == "refuse":
                raise SetupError(
                    "older_database",
                    "An older markovface wrote this database, and may still be serving it. "
                    "To upgrade it, start `markovface serve` or run `markovface rebuild`.",
                )


def _backend(settings: Settings) -> Backend:
    if settings.database_url is None:
        return SQLite(settings.data_dir.expanduser() / FILE_NAME)
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() in ("postgresql", "postgres"):
        return PostgreSQL(url)
    if url and url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return SQLite(Path(url.database))
    detail = "MARKOVFACE_DATABASE_URL must be like postgresql://user:password@host/name or sqlite:////path/to/file."
    raise SetupError("bad_setting", detail)


def _cause(error: Exception) -> str:
    """The first line. PostgreSQL's further lines can quote a row."""
    return str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]


@contextmanager
def _available() -> Iterator[None]:
    try:
        yield
    except (OperationalError, InterfaceError, sqlite3.OperationalError) as error:
        _log.error("The database cannot be used: %s", _cause(error))
        detail = "The database is down, busy or out of space. The log has the cause."
        raise UnavailableError("database_unavailable", detail) from error
