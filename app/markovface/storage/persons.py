"""Persons."""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, delete, exists, false, func, insert, select, update

from markovface.core.domain import Person
from markovface.core.errors import NotFoundError
from markovface.storage.columns import equals, read_time, stored_time
from markovface.storage.state import StateRepository
from markovface.storage.tables import derived, persons, removals, samples

_SAMPLE_COUNT = select(func.count()).where(samples.c.person == persons.c.key).scalar_subquery()


class PersonRepository:
    """Finds, adds, renames and removes persons. Every change gives the person a new revision."""

    def __init__(self, connection: Connection, state: StateRepository) -> None:
        self._connection, self._state = connection, state

    def get(self, person_id: str) -> Person:
        if person := self.find(person_id):
            return person
        raise NotFoundError("person_not_found", "There is no person with this id.")

    def find(self, person_id: str) -> Person | None:
        return self._first(equals(persons.c.id, person_id))

    def named(self, name: str) -> Person | None:
        return self._first(equals(persons.c.name, name))

    def owner_of(self, sample_id: str) -> Person | None:
        return self._first(
            persons.c.key == select(samples.c.person).where(equals(samples.c.id, sample_id)).scalar_subquery()
        )

    def any(self) -> bool:
        return self._connection.execute(select(persons.c.key).limit(1)).first() is not None

    def everybody(self) -> list[Person]:
        return self._where()

    def page(self, after: int, limit: int, name: str | None, search: str | None) -> tuple[list[Person], int]:
        """Persons in the order of their creation, and how many there are in all."""
        wanted = [] if name is None else [equals(persons.c.name, name)]
        if search is not None:
            wanted.append(false() if "\0" in search else persons.c.name.icontains(search, autoescape=True))
        total = self._connection.execute(select(func.count()).select_from(persons).where(*wanted)).scalar_one()
        return self._where(persons.c.key > min(after, 2**31 - 1), *wanted, limit=limit), total

    def untrained(self, tag: str) -> list[Person]:
        """Those who have samples, but nothing derived from them under this tag."""
        return self._where(
            exists().where(samples.c.person == persons.c.key),
            ~exists().where(derived.c.person == persons.c.key, derived.c.tag == tag),
        )

    def is_unchanged(self, person: Person) -> bool:
        """Since that record of them was read."""
        unchanged = exists().where(persons.c.key == person.key, persons.c.revision == person.revision)
        return bool(self._connection.scalar(select(unchanged)))

    def removed_since(self, revision: int) -> Sequence[int]:
        """Their keys."""
        return self._connection.scalars(select(removals.c.person).where(removals.c.revision > revision)).all()

    def add(self, name: str, person_id: str | None = None, created_at: datetime | None = None) -> Person:
        person_id = person_id or uuid.uuid4().hex
        values = {"id": person_id, "name": name, "created_at": stored_time(created_at or datetime.now(UTC))}
        self._connection.execute(insert(persons).values(**values, revision=self._state.next_revision()))
        return self.get(person_id)

    def rename(self, person: Person, name: str) -> None:
        self._update(person, name=name)

    def samples_changed(self, person: Person) -> None:
        """Drops all that was derived from the earlier samples, by a rebuild in progress too."""
        self._connection.execute(delete(derived).where(derived.c.person == person.key))
        self._update(person)

    def remove(self, person: Person) -> None:
        self._connection.execute(delete(persons).where(persons.c.key == person.key))
        self._connection.execute(insert(removals).values(person=person.key, revision=self._state.next_revision()))

    def _first(self, condition: ColumnElement[bool]) -> Person | None:
        return next(iter(self._where(condition)), None)

    def _where(self, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Person]:
        query = select(persons, _SAMPLE_COUNT.label("samples")).where(*conditions).order_by(persons.c.key).limit(limit)
        rows = self._connection.execute(query)
        return [Person(r.key, r.id, r.name, r.samples, read_time(r.created_at), r.revision) for r in rows]

    def _update(self, person: Person, **values: str) -> None:
        query = update(persons).where(persons.c.key == person.key)
        self._connection.execute(query.values(revision=self._state.next_revision(), **values))
