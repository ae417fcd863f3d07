"""A large collection's vectors in tables of pgvector's, with an HNSW index: one for persons, and one for sightings.

Each collection has tables of its own, so no filter stands between a search and its neighbours. They are derived from
`derived` and `sighting_features`, and a listing says which are complete.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Select, Table, TableClause, column, delete, insert, select, table, true

from markovface.core.arrays import Array
from markovface.storage.tables import sighting_vector_tables, vector_tables


@dataclass(frozen=True)
class VectorKind:
    """Whose vectors some tables hold."""

    prefix: str  # of their names
    listing: Table


PERSON_VECTORS = VectorKind("vectors", vector_tables)
SIGHTING_VECTORS = VectorKind("sighting_vectors", sighting_vector_tables)


@lru_cache(maxsize=256)
def vector_table(kind: VectorKind, collection: int, tag: str) -> TableClause:
    from pgvector.sqlalchemy import HALFVEC  # noqa: PLC0415 - SQLite has no use for it

    name = f"{kind.prefix}_{collection}_{re.sub('[^a-z0-9]', '_', tag)}"
    return table(name, column("owner"), column("vector", HALFVEC()))


class VectorRepository:
    """Keeps the complete tables of one kind in step with their owners. Where a collection has none, it does nothing."""

    def __init__(self, connection: Connection, kind: VectorKind) -> None:
        self._connection, self._kind, self._listing = connection, kind, kind.listing

    def add(self, collection: int, tag: str, owner: int, vectors: Array) -> None:
        if tag in self.tags(collection):
            insert_vectors(self._connection, vector_table(self._kind, collection, tag), owner, vectors)

    def remove(self, collection: int, owners: Collection[int] | Select[Any]) -> None:
        for vectors in (vector_table(self._kind, collection, tag) for tag in self.tags(collection)):
            self._connection.execute(delete(vectors).where(vectors.c.owner.in_(owners)))

    def drop(self, *, collection: int | None = None, other_than: str = "") -> None:
        """The tables of one collection or of all, but for those of one tag."""
        listing = self._listing
        own = true() if collection is None else listing.c.collection == collection
        query = delete(listing).where(own, listing.c.tag != other_than).returning(*listing.c)
        for row in self._connection.execute(query).all():
            self._connection.exec_driver_sql(f"DROP TABLE {vector_table(self._kind, *row).name}")

    def tags(self, collection: int) -> list[str]:
        if self._connection.dialect.name == "sqlite":
            return []
        query = select(self._listing.c.tag).where(self._listing.c.collection == collection)
        return list(self._connection.scalars(query))


def insert_vectors(connection: Connection, target: TableClause, owner: int, vectors: Iterable[Array]) -> None:
    connection.execute(insert(target), [{"owner": owner, "vector": vector} for vector in vectors])
