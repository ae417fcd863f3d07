"""This process's index of each collection's sightings, kept in step with the database."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from markovface.core.arrays import Array
from markovface.core.errors import NotFoundError
from markovface.pipeline.sighting_index import MemorySightingIndex, SightingIndex
from markovface.storage.database import Database, Store
from markovface.storage.measures import Extent, Measured
from markovface.storage.transaction import Contents

_BATCH = 20_000  # vectors that are read at a time
_FIRST_RING = 64  # sightings
_RING_GROWTH = 4


@dataclass(frozen=True)
class _Held:
    tag: str | None
    extent: Extent
    index: MemorySightingIndex


class SightingIndexes:
    """Reads a collection's vectors when it is first searched, and then only what changes. Threads may share one."""

    def __init__(self, database: Database) -> None:
        self._database, self._held, self._locks = database, dict[int, _Held](), dict[int, threading.Lock]()

    def of(self, contents: Contents) -> SightingIndex:
        """It holds every sighting that the transaction sees, and perhaps later ones."""
        key = contents.status.collection.key
        if contents.measures.are_indexed():
            self._held.pop(key, None)
            return self._database.sighting_index(contents.status)
        with self._locks.setdefault(key, threading.Lock()):
            self._held[key] = held = _caught_up(contents, self._held.get(key))
        return held.index

    def refresh(self) -> None:
        """Lets go of all that was erased."""
        for key, held in list(self._held.items()):
            try:
                with Store(self._database, key).read() as contents:
                    if contents.status.tag != held.tag:
                        self._held.pop(key, None)
                    elif contents.measures.extent().erasures != held.extent.erasures:
                        self.of(contents)
            except NotFoundError:
                self._held.pop(key, None)

    def alike(
        self, contents: Contents, vector: Array, test: Callable[[Sequence[Measured]], Array], *, exact: bool
    ) -> Iterator[list[Measured]]:
        """Those that pass the test, in ever wider rings around the vector, until none in a ring's outer half does."""
        index, seen, count = self.of(contents), set[int](), _FIRST_RING
        while keys := [key for key in index.nearest(vector, count, exact=exact) if key not in seen]:
            seen.update(keys)
            ring = contents.measures.of(keys)
            passes = test(ring).tolist() if ring else []
            yield [one for one, passed in zip(ring, passes, strict=True) if passed]
            if len(seen) < count or not any(passes[len(passes) // 2 :]):
                return
            count *= _RING_GROWTH


def _caught_up(contents: Contents, held: _Held | None) -> _Held:
    tag, extent = contents.status.tag, contents.measures.extent()
    held = held if held and held.tag == tag else _Held(tag, Extent(erasures=extent.erasures), MemorySightingIndex())
    if extent.last <= held.extent.last and extent.erasures <= held.extent.erasures:
        return held
    index, last = held.index, held.extent.last
    if extent.erasures > held.extent.erasures:
        index = index.restricted(contents.measures.keys())
    while last < extent.last:
        keys, vectors = contents.measures.vectors_after(last, _BATCH)
        index, last = index.extended(keys, vectors), int(keys[-1]) if len(keys) == _BATCH else extent.last
    return _Held(tag, extent, index)
