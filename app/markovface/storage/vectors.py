"""A large collection's templates in a table of pgvector's, with an HNSW index.

Each collection has a table of its own, so no filter stands between a search and its neighbours. The tables are
derived from `derived`, and `vector_tables` lists those that are complete.
"""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from sqlalchemy import Connection, TableClause, column, delete, insert, select, table, true

from markovface.core.arrays import Array
from markovface.storage.tables import vector_tables


@lru_cache(maxsize=256)
def vector_table(collection: int, tag: str) -> TableClause:
    from pgvector.sqlalchemy import HALFVEC  # noqa: PLC0415 - SQLite has no use for it

    name = f"vectors_{collection}_{re.sub('[^a-z0-9]', '_', tag)}"
    return table(name, column("person"), column("vector", HALFVEC()))


class VectorRepository:
    """Keeps the complete tables in step with the persons. Where a collection has none, it does nothing."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add(self, collection: int, tag: str, person: int, templates: Array) -> None:
        if tag in self.tags(collection):
            insert_vectors(self._connection, vector_table(collection, tag), person, templates)

    def remove(self, collection: int, persons: Collection[int]) -> None:
        for vectors in (vector_table(collection, tag) for tag in self.tags(collection)):
            self._connection.execute(delete(vectors).where(vectors.c.person.in_(persons)))

    def drop(self, *, collection: int | None = None, other_than: str = "") -> None:
        """The tables of one collection or of all, but for those of one tag."""
        own = true() if collection is None else vector_tables.c.collection == collection
        query = delete(vector_tables).where(own, vector_tables.c.tag != other_than).returning(*vector_tables.c)
        for row in self._connection.execute(query).all():
            self._connection.exec_driver_sql(f"DROP TABLE {vector_table(*row).name}")

    def tags(self, collection: int) -> list[str]:
        query = select(vector_tables.c.tag).where(vector_tables.c.collection == collection)
        return list(self._connection.scalars(query))


def insert_vectors(connection: Connection, vectors: TableClause, person: int, templates: Iterable[Array]) -> None:
    connection.execute(insert(vectors), [{"person": person, "vector": template} for template in templates])
