"""Collections, and what is asked of all of them at once."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, delete, exists, func, insert, select, update

from markovface.core.domain import Collection, CollectionRef, CollectionSettings
from markovface.core.errors import NotFoundError
from markovface.core.names import normal_name
from markovface.storage.columns import can_be_stored, checksum, with_checksums
from markovface.storage.state import StateRepository
from markovface.storage.tables import collection_names as names
from markovface.storage.tables import collections, derived, keys, persons, sightings, state, vector_tables

_HAS_VECTORS = exists().where(vector_tables.c.collection == collections.c.key, vector_tables.c.tag == state.c.tag)
_ALL = (
    select(state.c.tag, _HAS_VECTORS.correlate(collections, state), names.c.name, *collections.c)
    .select_from(names.join(collections))
    .join(state, state.c.key == 1)
)
_BY_KEY = _ALL.where(collections.c.key == bindparam("key"))
_BY_NAME = _ALL.where(names.c.name_checksum == bindparam("checksum"), names.c.name == bindparam("name"))
_NAMELESS = select(collections.c.key).where(~exists().where(names.c.collection == collections.c.key))


@dataclass(frozen=True)
class Status:
    """A collection, and how it is searched at present."""

    collection: Collection
    tag: str | None  # of the models that are served
    has_vectors: bool  # in a table of pgvector's, under that tag

    @classmethod
    def of(cls, row: Sequence[Any]) -> "Status":
        tag, has_vectors, name, key, revision, count, enrolled, *settings = row
        return cls(
            Collection(key, name, CollectionSettings(*settings), count, enrolled, revision), tag, bool(has_vectors)
        )


class CollectionRepository:
    """Finds, adds, changes and erases collections."""

    def __init__(self, connection: Connection, state: StateRepository) -> None:
        self._connection, self._state = connection, state

    def get(self, collection: CollectionRef) -> Status:
        if status := self.find(collection):
            return status
        raise NotFoundError("collection_not_found", "There is no collection of this name.")

    def find(self, collection: CollectionRef) -> Status | None:
        if isinstance(collection, int):
            row = self._connection.execute(_BY_KEY, {"key": collection}).first()
        elif can_be_stored(name := normal_name(collection)):
            row = self._connection.execute(_BY_NAME, {"checksum": checksum(name), "name": name}).first()
        else:
            return None
        return None if row is None else Status.of(row)

    def page(self, after: int = 0, limit: int | None = None) -> list[Status]:
        """Oldest first."""
        query = _ALL.where(collections.c.key > min(after, 2**31 - 1)).order_by(collections.c.key).limit(limit)
        return [*map(Status.of, self._connection.execute(query))]

    def totals(self) -> tuple[int, int]:
        """How many collections there are, and how many persons in them have samples."""
        query = select(func.count(), func.sum(collections.c.enrolled)).join_from(names, collections)
        count, enrolled = self._connection.execute(query).one()
        return count, enrolled or 0

    def unindexed(self, tag: str, least: int) -> Sequence[int]:
        """The keys of those with at least so many enrolled persons, and no table of vectors under this tag."""
        listed = exists().where(vector_tables.c.collection == collections.c.key, vector_tables.c.tag == tag)
        query = select(collections.c.key).join(names).where(collections.c.enrolled >= least, ~listed)
        return self._connection.scalars(query).all()

    def hold_anybody(self) -> bool:
        return self._connection.execute(select(persons.c.key).limit(1)).first() is not None

    def untrained(self, tag: str) -> Sequence[tuple[int, int]]:
        """The collection and key of each person who has samples, but nothing derived from them under this tag."""
        query = select(persons.c.collection, persons.c.key).join(names, names.c.collection == persons.c.collection)
        trained = exists().where(derived.c.person == persons.c.key, derived.c.tag == tag)
        rows = self._connection.execute(query.where(persons.c.samples > 0, ~trained).order_by(persons.c.key))
        return [(collection, key) for collection, key in rows]

    def add(self, name: str, settings: CollectionSettings) -> Collection:
        values = asdict(settings) | {"revision": self._state.next_revision(), "persons": 0, "enrolled": 0}
        key = self._connection.execute(insert(collections).values(values).returning(collections.c.key)).scalar_one()
        self._connection.execute(insert(names), with_checksums(names, collection=key, name=name))
        return self.get(key).collection

    def configure(self, key: int, settings: CollectionSettings) -> None:
        query = update(collections).where(collections.c.key == key)
        self._connection.execute(query.values(revision=self._state.next_revision(), **asdict(settings)))

    def changed(self, key: int, *, persons: int = 0, enrolled: int = 0) -> int:
        """Adds to the collection's counts, and returns its new revision."""
        revision, columns = self._state.next_revision(), collections.c
        counts = {"persons": columns.persons + persons, "enrolled": columns.enrolled + enrolled}
        self._connection.execute(update(collections).where(columns.key == key).values(revision=revision, **counts))
        return revision

    def withdraw(self, key: int) -> None:
        """Without its name and its keys, nothing reaches the collection. `purge` erases the rest."""
        for table in (names, keys):
            self._connection.execute(delete(table).where(table.c.collection == key))
        self.changed(key)
        self._state.mark_erasure()

    def any_withdrawn(self) -> bool:
        return self._connection.scalar(_NAMELESS.limit(1)) is not None

    def purge(self, most_samples: int) -> None:
        """Erases about so many sightings or samples of a withdrawn collection, or else the collection itself."""
        if (key := self._connection.scalar(_NAMELESS.limit(1))) is None:
            return
        self._state.mark_erasure()
        kept = select(sightings.c.key).where(sightings.c.collection == key).limit(most_samples)
        if self._connection.execute(delete(sightings).where(sightings.c.key.in_(kept))).rowcount:
            return
        own = select(persons.c.key, persons.c.samples).where(persons.c.collection == key).order_by(persons.c.key)
        last, count = None, 0
        for person in self._connection.execute(own.limit(most_samples)).all():
            last, count = person.key, count + person.samples
            if count >= most_samples:
                break
        if last is None:
            self._connection.execute(delete(collections).where(collections.c.key == key))
        else:
            self._connection.execute(delete(persons).where(persons.c.collection == key, persons.c.key <= last))
