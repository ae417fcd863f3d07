"""Fills a collection's table of vectors and builds its HNSW index, while the service goes on."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import psycopg
from pgvector import HalfVector
from sqlalchemy import Connection, delete, exists, insert, select
from sqlalchemy.exc import DBAPIError

from markovface.core.arrays import Array
from markovface.storage import entries
from markovface.storage.measures import vectors_after
from markovface.storage.tables import archives, collection_names, collections, derived, persons, sightings
from markovface.storage.vectors import (
    PERSON_VECTORS,
    SIGHTING_VECTORS,
    VectorKind,
    VectorRepository,
    insert_vectors,
    vector_table,
)

_LINKS = 16  # of a vector in the graph
_BUILD_BREADTH = 64
_BUILD_LOCKS = int.from_bytes(b"mfvc")  # the class of advisory locks, one for each collection
_BYTES_IN_MEMORY = 700  # for each vector of a graph that is being built, beside its values
_BATCH = 10_000  # owners
_FEW_CHANGES = 50  # that may be caught up with while writers wait


class VectorBuilder(ABC):
    """Makes one table, in a transaction that sees others' writes and holds none of them up until `publish`.

    Nobody else sees the table before that commits, and a crash leaves nothing behind.
    """

    kind: ClassVar[VectorKind]

    def __init__(self, connection: Connection, collection: int, tag: str) -> None:
        self._connection, self._collection, self._tag = connection, collection, tag
        self._table, self._revision, self._last = vector_table(self.kind, collection, tag), -1, 0

    def claim(self, *, wait: bool) -> bool:
        """False if the table is there, or another process is making it."""
        lock = f"pg_{'' if wait else 'try_'}advisory_xact_lock({_BUILD_LOCKS}, {self._collection})"
        if self._connection.exec_driver_sql(f"SELECT {lock}").scalar() is False:
            return False
        return self._tag not in VectorRepository(self._connection, self.kind).tags(self._collection)

    def build(self, dimensions: int) -> None:
        run, name = self._connection.exec_driver_sql, self._table.name
        self._revision = self._current_revision()
        run(f"CREATE TABLE {name} (owner bigint NOT NULL, vector halfvec({dimensions}) NOT NULL)")
        megabytes = 64 + (self._copy() * (2 * dimensions + _BYTES_IN_MEMORY) >> 20)
        run(f"CREATE INDEX ON {name} (owner)")
        # A graph that outgrows this memory is built many times more slowly.
        run(f"SET LOCAL maintenance_work_mem = '{min(megabytes, 8192)}MB'")
        options = f"m = {_LINKS}, ef_construction = {_BUILD_BREADTH}"
        index = f"CREATE INDEX ON {name} USING hnsw (vector halfvec_l2_ops) WITH ({options})"
        try:
            with self._connection.begin_nested():
                run(index)
        except DBAPIError as error:  # parallel workers share that memory, and a container may have little to share
            if not isinstance(error.orig, psycopg.errors.DiskFull | psycopg.errors.OutOfMemory):
                raise
            run("SET LOCAL max_parallel_maintenance_workers = 0")
            run(index)
        run(f"ANALYZE {name}")
        while self._catch_up() > _FEW_CHANGES:
            pass

    def publish(self) -> None:
        """Call this under the write lock."""
        if self._connection.scalar(
            select(collection_names.c.key).where(collection_names.c.collection == self._collection)
        ):
            self._catch_up()
            self._connection.execute(insert(self.kind.listing).values(collection=self._collection, tag=self._tag))
        else:  # it has been erased in the meantime
            self._connection.exec_driver_sql(f"DROP TABLE {self._table.name}")

    def _copy(self) -> int:
        """The owners whose keys follow the last one copied. Returns how many vectors they have."""
        driver, count = self._connection.connection.driver_connection, 0
        assert isinstance(driver, psycopg.Connection)
        while rows := self._batch():
            with driver.cursor().copy(f"COPY {self._table.name} FROM STDIN (FORMAT binary)".encode()) as copy:
                copy.set_types(["int8", "bytea"])
                for key, vectors in rows:
                    for vector in vectors:
                        copy.write_row((key, HalfVector(vector).to_binary()))
                        count += 1
            self._last = rows[-1][0]
        return count

    @abstractmethod
    def _batch(self) -> Sequence[tuple[int, Array]]:
        """The next owners' keys, rising, each with their vectors."""

    @abstractmethod
    def _catch_up(self) -> int:
        """Returns how many owners had changed."""

    @abstractmethod
    def _current_revision(self) -> int:
        """It rises with every change to what has been copied."""


class _PersonBuilder(VectorBuilder):
    kind = PERSON_VECTORS

    def _batch(self) -> Sequence[tuple[int, Array]]:
        query = select(persons.c.key, derived.c.templates, derived.c.dimensions).join_from(persons, derived)
        query = query.where(persons.c.collection == self._collection, derived.c.tag == self._tag)
        query = query.where(persons.c.key > self._last, derived.c.person > self._last)
        rows = self._connection.execute(query.order_by(persons.c.key).limit(_BATCH))
        return [(key, entries.templates_of(templates, dimensions)) for key, templates, dimensions in rows]

    def _catch_up(self) -> int:
        since, self._revision = self._revision, self._current_revision()
        changed = dict(entries.changes(self._connection, self._collection, self._tag, since))
        for key, entry in changed.items():
            self._connection.execute(delete(self._table).where(self._table.c.owner == key))
            if entry:
                insert_vectors(self._connection, self._table, key, entry.features.templates)
        return len(changed)

    def _current_revision(self) -> int:
        query = select(collections.c.revision).where(collections.c.key == self._collection)
        return self._connection.scalar(query) or 0


class _SightingBuilder(VectorBuilder):
    kind = SIGHTING_VECTORS

    def _batch(self) -> Sequence[tuple[int, Array]]:
        keys, vectors = vectors_after(self._connection, self._collection, self._tag, self._last, _BATCH)
        return list(zip(keys.tolist(), vectors[:, None], strict=True))

    def _catch_up(self) -> int:
        since, self._revision = self._revision, self._current_revision()
        if since != self._revision:
            served = exists().where(sightings.c.key == self._table.c.owner, sightings.c.collection == self._collection)
            self._connection.execute(delete(self._table).where(~served))
        return self._copy()

    def _current_revision(self) -> int:
        query = select(archives.c.erasures).where(archives.c.collection == self._collection)
        return self._connection.scalar(query) or 0


BUILDERS: dict[VectorKind, type[VectorBuilder]] = {PERSON_VECTORS: _PersonBuilder, SIGHTING_VECTORS: _SightingBuilder}
