"""The persons of one collection."""

import json
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, delete, exists, false, func, insert, literal, select, tuple_, update

from markovface.core.domain import Details, Person, PersonOrder
from markovface.core.errors import NotFoundError
from markovface.core.names import folded, metadata_text
from markovface.storage.collections import CollectionRepository
from markovface.storage.columns import can_be_stored, equals, read_time, stored_time, with_checksums
from markovface.storage.sightings import SightingRepository
from markovface.storage.state import StateRepository
from markovface.storage.tables import collections, derived, details, persons, removals, samples
from markovface.storage.vectors import VectorRepository

_PERSONS = select(
    persons.c.key,
    *details.c["id", "name", "external_id", "metadata", "created_at"],
    *persons.c["samples", "revision"],
).join_from(persons, details)


@dataclass(frozen=True)
class Listing:
    """Which persons to list, and in which order."""

    order: PersonOrder = PersonOrder.OLDEST
    name: str | None = None
    external_id: str | None = None
    search: str | None = None


@dataclass(frozen=True)
class Position:
    """Where a page ended. It holds even if that person is erased."""

    key: int
    folded_name: str = ""


class PersonRepository:
    """Finds, adds, changes and removes a collection's persons. Every change gives the person a new revision."""

    def __init__(
        self, connection: Connection, collection: int, state: StateRepository, owners: CollectionRepository,
        vectors: VectorRepository, sightings: SightingRepository,
    ) -> None:  # fmt: skip
        self._connection, self._collection = connection, collection
        self._state, self._owners, self._vectors, self._sightings = state, owners, vectors, sightings
        self._own = persons.c.collection == collection
        self._own_details = details.c.collection == collection

    def get(self, person_id: str) -> Person:
        if person := self.find(person_id):
            return person
        raise NotFoundError("person_not_found", "There is no person with this id.")

    def find(self, person_id: str) -> Person | None:
        return self._first(self._own_details, equals(details.c.id, person_id))

    def with_key(self, key: int) -> Person | None:
        return self._first(self._own, persons.c.key == key)

    def with_external_id(self, external_id: str) -> Person | None:
        return self._first(self._own_details, equals(details.c.external_id, external_id))

    def named(self, name: str, *, without_external_id: bool = False) -> list[Person]:
        """Up to two of them, which tells whether the name says who is meant."""
        only = [details.c.external_id.is_(None)] if without_external_id else []
        return self._where(self._own_details, equals(details.c.name, name), *only, limit=2)

    def owner_of(self, sample_id: str) -> Person | None:
        return self._first(
            self._own, persons.c.key.in_(select(samples.c.person).where(equals(samples.c.id, sample_id)))
        )

    def keys(self) -> Sequence[int]:
        """Everybody's, oldest first."""
        return self._connection.scalars(select(persons.c.key).where(self._own).order_by(persons.c.key)).all()

    def names(self, like: str | None = None) -> list[str]:
        """Each once, oldest first. With `like`, only those that differ from it in case and accents at most."""
        only = [] if like is None else [equals(details.c.folded, folded(like))]
        query = select(details.c.name).where(self._own_details, *only).order_by(details.c.person)
        return list(dict.fromkeys(self._connection.scalars(query)))

    def have_more_than_names(self) -> bool:
        more = details.c.external_id.is_not(None) | (details.c["metadata"] != "{}")
        return bool(self._connection.scalar(select(exists().where(self._own_details, more))))

    def page(self, listing: Listing, after: Position | None, limit: int) -> tuple[list[Person], int]:
        """Also returns how many there are in all."""
        exact = ((details.c.name, listing.name), (details.c.external_id, listing.external_id))
        wanted = [equals(column, text) for column, text in exact if text is not None]
        if (search := listing.search) is not None:
            wanted.append(
                details.c.folded.contains(folded(search), autoescape=True) if can_be_stored(search) else false()
            )
        total = select(collections.c.persons).where(collections.c.key == self._collection)
        if wanted:
            total = select(func.count()).where(self._own_details, *wanted)

        key = min(after.key, 2**31 - 1) if after else 0
        own = self._own_details if wanted else self._own
        order: list[ColumnElement[object]]
        if listing.order is PersonOrder.NAME:
            own, order = self._own_details, [details.c.folded, details.c.person]
            wanted += [tuple_(*order) > (after.folded_name, key)] if after else []
        elif listing.order is PersonOrder.NEWEST:
            order = [persons.c.key.desc()]
            wanted += [persons.c.key < key, details.c.person < key] if after else []
        else:
            order = [persons.c.key]
            wanted += [persons.c.key > key, details.c.person > key]  # both, or a merge join reads from the start
        return self._where(own, *wanted, order=order, limit=limit), self._connection.execute(total).scalar_one()

    def revisions(self, keys: Collection[int]) -> dict[int, int]:
        """Of those who still exist."""
        rows = self._connection.execute(select(persons.c.key, persons.c.revision).where(persons.c.key.in_(keys)))
        return {row.key: row.revision for row in rows}

    def is_unchanged(self, person: Person) -> bool:
        """Since that record of them was read."""
        return self.revisions([person.key]).get(person.key) == person.revision

    def add(self, said: Details, person_id: str | None = None, created_at: datetime | None = None) -> Person:
        values = {"collection": self._collection, "samples": 0, "revision": self._changed(persons=1)}
        key = self._connection.execute(insert(persons).returning(persons.c.key), values).scalar_one()
        self._add_details(key, said, person_id or uuid.uuid4().hex, created_at or datetime.now(UTC))
        return self._where(persons.c.key == key)[0]

    def describe(self, person: Person, said: Details) -> None:
        """What was said before is erased."""
        self._connection.execute(delete(details).where(details.c.person == person.key))
        self._add_details(person.key, said, person.id, person.created_at)
        self._connection.execute(update(persons).where(persons.c.key == person.key).values(revision=self._changed()))
        self._state.mark_erasure()

    def samples_changed(self, person: Person, count: int) -> None:
        """Drops all that was derived from the earlier samples, by a rebuild in progress too."""
        if person.samples:
            self._connection.execute(delete(derived).where(derived.c.person == person.key))
            self._vectors.remove(self._collection, [person.key])
        revision = self._changed(enrolled=bool(count) - bool(person.samples))
        query = update(persons).where(persons.c.key == person.key)
        self._connection.execute(query.values(samples=count, revision=revision))

    def remove(self, keys: Collection[int]) -> int:
        """With their sightings. Returns how many of them there were."""
        self._sightings.withdraw_persons(keys)
        chosen = self._own & persons.c.key.in_(keys)
        counts = self._connection.scalars(select(persons.c.samples).where(chosen)).all()
        revision = self._changed(persons=-len(counts), enrolled=-sum(map(bool, counts)))
        gone = select(persons.c.key, persons.c.collection, literal(revision)).where(chosen)
        self._connection.execute(insert(removals).from_select(list(removals.c), gone))
        self._connection.execute(delete(persons).where(chosen))
        self._vectors.remove(self._collection, keys)
        self._state.mark_erasure()
        return len(counts)

    def _changed(self, **counts: int) -> int:
        return self._owners.changed(self._collection, **counts)

    def _add_details(self, key: int, said: Details, person_id: str, created_at: datetime) -> None:
        texts = {"id": person_id, "name": said.name, "folded": folded(said.name), "external_id": said.external_id}
        rest = {"created_at": stored_time(created_at), "metadata": metadata_text(said.metadata)}
        row = with_checksums(details, person=key, collection=self._collection, **texts, **rest)
        self._connection.execute(insert(details), row)

    def _first(self, *conditions: ColumnElement[bool]) -> Person | None:
        return next(iter(self._where(*conditions)), None)

    def _where(
        self, *conditions: ColumnElement[bool], order: Sequence[ColumnElement[object]] = (), limit: int | None = None
    ) -> list[Person]:
        return [
            Person(
                r.key,
                r.id,
                r.name,
                r.external_id,
                json.loads(r.metadata),
                r.samples,
                read_time(r.created_at),
                r.revision,
            )
            for r in self._connection.execute(_PERSONS.where(*conditions).order_by(*order).limit(limit))
        ]
