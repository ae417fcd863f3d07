"""Connections and transactions."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, bindparam, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from markovface.core.domain import CollectionRef
from markovface.core.errors import SetupError
from markovface.core.settings import Settings
from markovface.pipeline.index import Index
from markovface.pipeline.sighting_index import SightingIndex
from markovface.storage import schema
from markovface.storage.backend import Backend
from markovface.storage.collections import CollectionRepository, Status
from markovface.storage.first_schema import FirstSchema
from markovface.storage.outages import Outages, cause_of
from markovface.storage.patience import UPGRADE_SECONDS, patiently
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

    def __init__(self, settings: Settings, older: OlderSchema | None = "migrate") -> None:
        """Creates the schema, and an SQLite file, if there is none. `older` says what to do with an earlier one.

        With None the database is not looked at: the caller knows that it is current.
        """
        self._backend, self._outages = _backend(settings), Outages()
        self.is_file, self.is_current = isinstance(self._backend, SQLite), True
        try:
            if older:
                self._open(older)
        except (DBAPIError, sqlite3.Error) as error:
            detail = f"Cannot open the database {self._backend.place}: {cause_of(error)}."
            raise SetupError("bad_database", detail) from error

    def _open(self, older: OlderSchema) -> None:
        place = self._backend.place
        with self._backend.engine.connect() as connection:
            revision, encoding = schema.revision_of(connection, place), self._backend.encoding(connection)
        if encoding != "UTF8":
            advice = "Make one with: createdb --encoding UTF8 --template template0"
            if revision is None:
                raise SetupError("bad_encoding", f"The database {place} has the encoding {encoding}. {advice}")
            _log.warning("The database has the encoding %s, so some names cannot be stored. %s", encoding, advice)
        if revision != schema.newest():
            with patiently(UPGRADE_SECONDS), self._backend.engine.begin() as connection:
                self._backend.begin(connection, writes=True)
                schema.migrate(connection, older, place)
                self.is_current = schema.revision_of(connection, place) == schema.newest()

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

        with patiently(UPGRADE_SECONDS), self._outages.guarded(writes=True), self._backend.engine.begin() as connection:
            if (builder := BUILDERS[kind](connection, collection, tag)).claim(wait=wait):
                builder.build(dimensions)
                self._backend.begin(connection, writes=True)
                builder.publish()

    def scrub(self, patience: float) -> bool:
        """See `Backend.scrub`."""
        with self._outages.guarded():
            return self._backend.scrub(patience)

    def close(self) -> None:
        self._backend.engine.dispose()

    @contextmanager
    def transaction(self, *, writes: bool) -> Iterator[Connection]:
        """For this package alone."""
        with self._outages.guarded(writes=writes), self._backend.engine.begin() as connection:
            self._backend.begin(connection, writes=writes)
            yield connection

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        """One statement needs no snapshot, which saves half of its time."""
        with self._outages.guarded(), self._backend.engine.connect() as connection:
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
        return SQLite(settings.data_dir.expanduser() / FILE_NAME, settings)
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() in ("postgresql", "postgres"):
        return PostgreSQL(url, settings)
    if url and url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return SQLite(Path(url.database), settings)
    detail = "MARKOVFACE_DATABASE_URL must be like postgresql://user:password@host/name or sqlite:////path/to/file."
    raise SetupError("bad_setting", detail)
