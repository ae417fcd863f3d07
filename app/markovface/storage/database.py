"""Connections and transactions."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, bindparam, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from markovface.core.domain import CollectionRef
from markovface.core.errors import SetupError, UnavailableError
from markovface.core.settings import Settings
from markovface.pipeline.index import Index
from markovface.pipeline.sighting_index import SightingIndex
from markovface.storage import schema
from markovface.storage.backend import Backend
from markovface.storage.collections import CollectionRepository, Status
from markovface.storage.first_schema import FirstSchema
from markovface.storage.postgresql import PostgreSQL, enable_pgvector
from markovface.storage.schema import OlderSchema
from markovface.storage.sqlite import FILE_NAME, SQLite
from markovface.storage.state import State, StateRepository
from markovface.storage.tables import derived
from markovface.storage.transaction import Contents, Transaction
from markovface.storage.vectors import VectorKind

_MODEL = select(derived.c.model).where(derived.c.person == bindparam("person"), derived.c.tag == bindparam("tag"))

_log = logging.getLogger("markovface.database")


class Database:
    """Opens transactions on SQLite or PostgreSQL. Threads may share one."""

    def __init__(self, settings: Settings, older: OlderSchema = "migrate") -> None:
        """Creates the schema, and an SQLite file, if there is none. `older` says what to do with an earlier one."""
        self._backend = _backend(settings)
        self.is_file, place = isinstance(self._backend, SQLite), self._backend.place
        try:
            with self._backend.engine.connect() as connection:
                self.is_current = schema.is_current(connection)
            if not self.is_current:
                with self._backend.engine.begin() as connection:
                    self._backend.begin(connection, writes=True)
                    schema.migrate(connection, older, place)
                    self.is_current = schema.is_current(connection)
        except (DBAPIError, sqlite3.Error) as error:
            raise SetupError("bad_database", f"Cannot open the database {place}: {_cause(error)}.") from error

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """One consistent view."""
        with self.transaction(writes=False) as connection:
            yield Transaction(connection)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """One transaction. Writers take turns, across threads, processes and machines."""
        with self.transaction(writes=True) as connection:
            yield Transaction(connection)

    @contextmanager
    def read_older(self) -> Iterator[FirstSchema]:
        with self.transaction(writes=False) as connection:
            yield FirstSchema(connection)

    def state(self) -> State:
        with self._connection() as connection:
            return StateRepository(connection).get()

    def status(self, collection: CollectionRef) -> Status:
        with self._connection() as connection:
            return CollectionRepository(connection, StateRepository(connection)).get(collection)

    def model(self, person: int, tag: str) -> bytes | None:
        """A person's stored `PersonModel`."""
        with self._connection() as connection:
            data: bytes | None = connection.scalar(_MODEL, {"person": person, "tag": tag})
        return data

    def vector_index(self, status: Status) -> Index:
        """Of a collection that `has_vectors`."""
        from markovface.storage.vector_index import VectorIndex  # noqa: PLC0415 - it loads the driver

        return VectorIndex(self._connection, status.collection.key, str(status.tag), status.collection.enrolled)

    def sighting_index(self, status: Status) -> SightingIndex:
        """Of a collection whose sightings are indexed."""
        from markovface.storage.sighting_index import SightingVectorIndex  # noqa: PLC0415 - it loads the driver

        return SightingVectorIndex(self._connection, status.collection.key, str(status.tag))

    def enable_vectors(self) -> bool:
        """On PostgreSQL: whether it has pgvector, or lets us add it."""
        with self.transaction(writes=True) as connection:
            return enable_pgvector(connection)

    def build_vectors(self, kind: VectorKind, collection: int, tag: str, dimensions: int, *, wait: bool) -> None:
        """Gives the collection its table of vectors. If another process is at it, this one can `wait` for that."""
        from markovface.storage.vector_builder import BUILDERS  # noqa: PLC0415 - it loads the driver

        with _available(), self._backend.engine.begin() as connection:
            if (builder := BUILDERS[kind](connection, collection, tag)).claim(wait=wait):
                builder.build(dimensions)
                self._backend.begin(connection, writes=True)
                builder.publish()

    def scrub(self, patience: float) -> bool:
        """See `Backend.scrub`."""
        with _available():
            return self._backend.scrub(patience)

    def close(self) -> None:
        self._backend.engine.dispose()

    @contextmanager
    def transaction(self, *, writes: bool) -> Iterator[Connection]:
        """For this package alone."""
        with _available(), self._backend.engine.begin() as connection:
            self._backend.begin(connection, writes=writes)
            yield connection

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        """One statement needs no snapshot, which saves half of its time."""
        with _available(), self._backend.engine.connect() as connection:
            yield connection


@dataclass(frozen=True)
class Store:
    """Opens transactions on one collection. Each raises `NotFoundError` if there is none. Threads may share one."""

    database: Database
    collection: CollectionRef

    @contextmanager
    def read(self) -> Iterator[Contents]:
        with self.database.transaction(writes=False) as connection:
            yield Contents(connection, self.collection)

    @contextmanager
    def write(self) -> Iterator[Contents]:
        with self.database.transaction(writes=True) as connection:
            yield Contents(connection, self.collection)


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
