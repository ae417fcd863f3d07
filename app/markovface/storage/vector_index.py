"""The `Index` of a collection that is searched in PostgreSQL."""

from functools import lru_cache
from typing import Any

from sqlalchemy import Select, bindparam, func, select

from markovface.core.arrays import Array
from markovface.core.errors import OutdatedError
from markovface.pipeline.index import SPARE, Entry, Neighbours, ranked
from markovface.pipeline.search import AUTO_STATES
from markovface.storage.entries import ENTRIES, entry_of
from markovface.storage.tables import persons
from markovface.storage.vector_search import WIDEST_WALK, Connect, nearest_rows, searching
from markovface.storage.vectors import PERSON_VECTORS, vector_table

_BREADTHS = (128, 400, WIDEST_WALK)
_VISITS_A_CANDIDATE = 30  # vectors that a walk measures
_SCAN_ROWS_A_CANDIDATE = 200  # a scan of so many rows takes as long as that
_MOST_SCANNED = 2_000_000  # persons. A larger collection is never read whole


class VectorIndex:
    """Holds no person. Each search asks the database as it is at that moment. Threads may share one."""

    def __init__(self, connect: Connect, collection: int, tag: str, size: int) -> None:
        self._connect, self._collection, self._tag, self._size = connect, collection, tag, size
        first, *wider = _BREADTHS
        self._breadths: list[int | None] = [first, *(b for b in wider if b * _SCAN_ROWS_A_CANDIDATE < size)]
        self._breadths += [None] if size <= _MOST_SCANNED else []
        self.efforts = len(self._breadths)

    def __len__(self) -> int:
        return self._size

    def nearest(self, vector: Array, count: int, effort: int = 0) -> Neighbours:
        """A walk can come back short: it counts erased persons until a vacuum, and each template of a person."""
        wanted = min(count, self._size)
        for breadth in self._breadths[effort:]:
            is_last = breadth == self._breadths[-1]
            if is_last or (breadth or 0) >= wanted:
                found = self._candidates(vector, count + SPARE, breadth)
                if is_last or len(found) >= wanted:
                    break
        if len(found) < (wanted if breadth is None else min(wanted, AUTO_STATES)):
            raise OutdatedError
        return ranked(found, vector, count, breadth and max(1, self._size / (breadth * _VISITS_A_CANDIDATE)))

    def _candidates(self, vector: Array, count: int, breadth: int | None) -> list[Entry]:
        """By a walk of that breadth, or by a scan."""
        query, rows = _query(self._collection, self._tag, scan=breadth is None), breadth or count
        with searching(self._connect, breadth) as connection:
            while True:
                values = {"vector": vector, "rows": rows, "count": count, "tag": self._tag}
                found = [*filter(None, map(entry_of, connection.execute(query, values)))]
                most_rows = sum(len(entry.features.templates) for entry in found)
                if breadth or len(found) >= count or most_rows < rows:
                    return found
                rows *= 8  # a few persons' templates have filled them all


@lru_cache(maxsize=256)
def _query(collection: int, tag: str, *, scan: bool) -> Select[*tuple[Any, ...]]:
    rows = nearest_rows(vector_table(PERSON_VECTORS, collection, tag), scan=scan).subquery()
    nearest = select(rows.c.owner).group_by(rows.c.owner).order_by(func.min(rows.c.distance))
    return ENTRIES.where(persons.c.key == func.any(func.array(nearest.limit(bindparam("count")).scalar_subquery())))
