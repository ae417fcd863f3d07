"""What is asked of the sightings of all collections at once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, case, delete, exists, func, select, update

from markovface.storage.backlog import IS_PENDING, Task, is_free
from markovface.storage.state import StateRepository
from markovface.storage.tables import archives, collection_names, collections, sighting_vector_tables, sightings
from markovface.storage.tables import sighting_features as features

_SERVED = select(archives.c.collection).select_from(archives.join(collections).join(collection_names))
_OWN = sightings.c.collection == archives.c.collection
_UNSWEPT = archives.c.swept < collections.c.revision
_WITHDRAWN = select(sightings.c.key).where(sightings.c.collection.is_(None))


@dataclass(frozen=True)
class Counts:
    """A collection's sightings, and those of them whose name or group may not be up to date."""

    sightings: int = 0
    pending: int = 0


class ArchiveRepository:
    """Finds the collections with work to do on their sightings, and finishes erasures of sightings."""

    def __init__(self, connection: Connection, state: StateRepository) -> None:
        self._connection, self._state = connection, state

    def counts(self, keys: Collection[int]) -> dict[int, Counts]:
        """By collection. Until a changed person's sightings have been sought, any may be theirs."""
        marked = select(func.count()).where(_OWN, IS_PENDING).scalar_subquery()
        query = _SERVED.add_columns(archives.c.sightings, case((_UNSWEPT, archives.c.sightings), else_=marked))
        rows = self._connection.execute(query.where(archives.c.collection.in_(keys)))
        return dict.fromkeys(keys, Counts()) | {key: Counts(count, pending) for key, count, pending in rows}

    def hold_any(self) -> bool:
        return self._connection.scalar(_SERVED.where(archives.c.sightings > 0).limit(1)) is not None

    def with_work(self) -> Sequence[int]:
        """The keys of the collections that have some which no process has taken."""
        return self._connection.scalars(_SERVED.where(_UNSWEPT | exists().where(_OWN, IS_PENDING, is_free()))).all()

    def with_retention(self) -> Sequence[int]:
        return self._connection.scalars(_SERVED.where(collections.c.keep_days.is_not(None))).all()

    def unindexed(self, tag: str, least: int) -> Sequence[int]:
        """The keys of those with at least so many sightings, and no table of their vectors under this tag."""
        tables = sighting_vector_tables
        listed = exists().where(tables.c.collection == archives.c.collection, tables.c.tag == tag)
        return self._connection.scalars(_SERVED.where(archives.c.sightings >= least, ~listed)).all()

    def unmeasured(self, tag: str) -> Sequence[tuple[int, int]]:
        """The collection and key of each sighting that has no features under this tag."""
        measured = exists().where(features.c.sighting == sightings.c.key, features.c.tag == tag)
        query = select(sightings.c.collection, sightings.c.key).where(sightings.c.collection.in_(_SERVED), ~measured)
        return [(collection, key) for collection, key in self._connection.execute(query.order_by(sightings.c.key))]

    def switch(self, tag: str) -> None:
        """Drops the features of other models. If the served ones are among those, every name is decided anew."""
        self._connection.execute(delete(features).where(features.c.tag != tag))
        if self._state.get().tag != tag:
            self._connection.execute(update(sightings).where(~sightings.c.confirmed).values(pending=Task.NAME, lease=0))

    def any_withdrawn(self) -> bool:
        return self._connection.scalar(_WITHDRAWN.limit(1)) is not None

    def purge(self, most: int) -> None:
        """Erases so many of the sightings that are no longer served."""
        self._connection.execute(delete(sightings).where(sightings.c.key.in_(_WITHDRAWN.limit(most))))
        self._state.mark_erasure()
