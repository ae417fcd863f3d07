"""Puts unnamed sightings into groups, one at a time."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace

from markovface.pipeline.grouping import CLUSTERS_COMPARED, REPRESENTATIVES, Cluster, Grouper, is_clear
from markovface.services.gallery import Snapshot
from markovface.services.sighting_indexes import SightingIndexes
from markovface.storage.database import Store
from markovface.storage.measures import Measured
from markovface.storage.transaction import Contents

_NEIGHBOURS = 40  # sightings, among whose groups one's own is sought
_MOST_SKIPPED = 900  # of its own. A larger group is found by the smaller ones
_COUNT_SECONDS = 30
_COUNT_DRIFT = 0.05  # the share by which the sightings may grow before their clusters are counted again


@dataclass(frozen=True)
class _Census:
    clusters: int
    sightings: int
    time: float


class Grouping:
    """Computes without a lock, and writes each step only if it still applies. Use it from one thread."""

    def __init__(self, indexes: SightingIndexes) -> None:
        self._indexes, self._censuses = indexes, dict[int, _Census]()

    def place(self, store: Store, key: int, now: Snapshot) -> bool:
        """The sighting joins the cluster of its person. Since that is then known better, it may take in others.

        False if another writer got in the way, and it must be tried again.
        """
        neighbours, known = list[int](), 0  # the size of the larger part, before the last step
        while True:
            with store.read() as contents:
                now.require_served(contents)
                own = next(iter(_clusters(contents, contents.measures.of([key]), now.engine.grouper)), None)
                if own is None:
                    return True
                if own.size <= REPRESENTATIVES or own.size.bit_length() > known.bit_length():
                    neighbours = [*self._neighbours(contents, own, beyond=bool(known)), *neighbours]
                measured = contents.measures.of(contents.groups.outside(own.group, [k for k in neighbours if k != key]))
                near = _clusters(contents, measured, now.engine.grouper)
                partners = now.engine.grouper.partners(own, near, self._count(contents))
                partner = next((one for one in partners if not contents.groups.were_together(own, one)), None)
            if partner is None:
                return True
            with store.write() as contents:
                now.require_served(contents)
                if contents.groups.unite(own, partner) is None:
                    return False
            known = max(own.size, partner.size)

    def _neighbours(self, contents: Contents, own: Cluster, *, beyond: bool) -> list[int]:
        """A large group is its own neighbourhood. So each time that it has doubled, it looks `beyond` its members."""
        count = _NEIGHBOURS + (min(own.size, _MOST_SKIPPED) if beyond else 0)
        return contents.groups.outside(own.group, self._indexes.of(contents).nearest(own.centre, count))[:_NEIGHBOURS]

    def _count(self, contents: Contents) -> int:
        """About how many clusters there are. Counting them for every sighting would cost more as they grow."""
        key, sightings, time_now = contents.status.collection.key, contents.measures.extent().count, time.monotonic()
        last = self._censuses.get(key)
        if (
            not last
            or abs(sightings - last.sightings) > _COUNT_DRIFT * sightings
            or time_now > last.time + _COUNT_SECONDS
        ):
            last = self._censuses[key] = _Census(
                contents.groups.count() + contents.groups.count_lone(), sightings, time_now
            )
        return last.clusters


def _clusters(contents: Contents, sightings: Iterable[Measured], grouper: Grouper) -> list[Cluster]:
    """Those of the first sightings that may be in one."""
    found: dict[tuple[int | None, int], Cluster] = {}
    for one in (one for one in sightings if one.person is None and not one.apart):
        name = one.group, 0 if one.group else one.key
        if name in found:
            continue
        best = contents.measures.best_of(one.group, REPRESENTATIVES) if one.group else [one]
        found[name] = grouper.cluster(one.group, one.group_size or 1, [(b.key, b.merit, b.features) for b in best])
        if one.group and is_clear(one.merit):
            found[name] = replace(found[name], nearest=one.features)
        if len(found) == CLUSTERS_COMPARED:
            break
    return list(found.values())
