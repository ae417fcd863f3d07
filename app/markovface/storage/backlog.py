"""The work that is pending on a collection's sightings. It is recorded, so any process can do it, after a crash too."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from sqlalchemy import ColumnElement, Connection, bindparam, exists, func, select, update

from markovface.storage.tables import archives, persons, removals, sightings

_LEASE_SECONDS = 10  # after which another process takes over. If both then do the work, only the second's counts


class Task(IntEnum):
    """What a sighting waits for."""

    NONE = 0
    GROUP = 1
    NAME = 2  # and then a group, if it gets no name


IS_PENDING = sightings.c.pending > Task.NONE.value


def is_free() -> ColumnElement[bool]:
    return sightings.c.lease < time.time_ns() // 1000


@dataclass(frozen=True)
class Claim:
    """Tasks by the key of their sighting, which are one process's for a while."""

    lease: int
    tasks: Mapping[int, Task]


class Backlog:
    """Marks sightings as pending, and hands them out."""

    def __init__(self, connection: Connection, collection: int) -> None:
        self._connection, self._collection = connection, collection
        self._own, self._archive = sightings.c.collection == collection, archives.c.collection == collection

    def swept(self) -> int | None:
        """The revision up to which the sightings of changed persons have been marked. None without any archive."""
        revision: int | None = self._connection.scalar(select(archives.c.swept).where(self._archive))
        return revision

    def changed_persons(self, since: int, limit: int) -> list[tuple[int, int]]:
        """Each one's key and revision, in the order of their change."""
        query = select(persons.c.key, persons.c.revision).where(*self._changed(since)).order_by(persons.c.revision)
        return [(key, revision) for key, revision in self._connection.execute(query.limit(limit))]

    def count_changed(self, since: int) -> int:
        return self._connection.execute(select(func.count()).where(*self._changed(since))).scalar_one()

    def advance(self, since: int, revision: int) -> None:
        """Records a sweep. If somebody was erased meanwhile, a face between them and another may now have a name."""
        if self._connection.scalar(
            select(exists().where(removals.c.collection == self._collection, removals.c.revision > since))
        ):
            self._mark(sightings.c.contested)
        self._connection.execute(
            update(archives).where(self._archive, archives.c.swept == since).values(swept=revision)
        )

    def rewind(self) -> None:
        """As if every person had changed."""
        self._connection.execute(update(archives).where(self._archive).values(swept=0))

    def mark(self, keys: Collection[int]) -> None:
        """To be named anew, like those of the next two."""
        ordered = sorted(keys)
        for start in range(0, len(ordered), 10_000):
            self._mark(sightings.c.key.in_(ordered[start : start + 10_000]))

    def mark_persons(self, keys: Collection[int]) -> None:
        self._mark(sightings.c.person.in_(keys))

    def mark_all(self) -> None:
        self._mark()

    def settle(self, key: int) -> None:
        """It has been named as it was kept."""
        self._connection.execute(update(sightings).where(sightings.c.key == key).values(pending=Task.NONE))

    def claim(self, most: int) -> Claim:
        """New sightings go before a long renaming."""
        query = select(sightings.c.key, sightings.c.pending).where(self._own, IS_PENDING, is_free())
        rows = self._connection.execute(query.order_by(sightings.c.pending, sightings.c.key).limit(most))
        claim = Claim(time.time_ns() // 1000 + _LEASE_SECONDS * 10**6, {key: Task(task) for key, task in rows})
        self._connection.execute(update(sightings).where(sightings.c.key.in_(claim.tasks)).values(lease=claim.lease))
        return claim

    def held(self, claim: Claim) -> Sequence[int]:
        """Those of a claim that have not been erased, corrected, marked again or taken over since."""
        return self._connection.scalars(select(sightings.c.key).where(*self._claimed(claim))).all()

    def release(self, claim: Claim, done: Mapping[int, Mapping[str, float]]) -> None:
        """`done` has the `ranks` of each sighting whose task is finished. The others wait for the next claim."""
        if done:
            query = update(sightings).where(sightings.c.key == bindparam("done"), sightings.c.lease == claim.lease)
            values = [{"done": key, **ranks} for key, ranks in done.items()]
            self._connection.execute(query.values(pending=Task.NONE), values)
        self._connection.execute(update(sightings).where(*self._claimed(claim)).values(lease=0))

    def _claimed(self, claim: Claim) -> tuple[ColumnElement[bool], ...]:
        return self._own, sightings.c.key.in_(claim.tasks), sightings.c.lease == claim.lease

    def _changed(self, since: int) -> tuple[ColumnElement[bool], ...]:
        return persons.c.collection == self._collection, persons.c.revision > since

    def _mark(self, *conditions: ColumnElement[bool]) -> None:
        query = update(sightings).where(self._own, ~sightings.c.confirmed, *conditions)
        self._connection.execute(query.values(pending=Task.NAME, lease=0))
