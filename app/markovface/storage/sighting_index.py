"""The `SightingIndex` of a collection whose sightings are searched in PostgreSQL."""

from dataclasses import dataclass

from markovface.core.arrays import Array
from markovface.storage.vector_search import WIDEST_WALK, Connect, nearest_rows, searching
from markovface.storage.vectors import SIGHTING_VECTORS, vector_table

_LEAST_BREADTH = 200
_BREADTH_A_NEIGHBOUR = 6


@dataclass(frozen=True)
class SightingVectorIndex:
    """Holds no vector. Each search asks the database as it is at that moment. Threads may share one."""

    connect: Connect
    collection: int
    tag: str

    def nearest(self, vector: Array, count: int, *, exact: bool = False) -> list[int]:
        """A walk counts erased sightings until a vacuum, so one that comes back short gives way to a scan."""
        if exact or count > WIDEST_WALK:
            return self._search(vector, count, None)
        found = self._search(vector, count, min(max(_LEAST_BREADTH, _BREADTH_A_NEIGHBOUR * count), WIDEST_WALK))
        return found if len(found) == count else self._search(vector, count, None)

    def _search(self, vector: Array, count: int, breadth: int | None) -> list[int]:
        query = nearest_rows(vector_table(SIGHTING_VECTORS, self.collection, self.tag), scan=breadth is None)
        with searching(self.connect, breadth) as connection:
            return list(connection.scalars(query, {"vector": vector, "rows": count}))
