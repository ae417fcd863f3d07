"""Every query, inside a transaction that `Database` opened."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, and_, delete, exists, false, func, insert, select, update

from markovface.core.arrays import Array
from markovface.core.domain import Person, Sample, StoredFace
from markovface.core.errors import NotFoundError
from markovface.storage.tables import derived, persons, removals, samples, state

_SAMPLE_COUNT = select(func.count()).where(samples.c.person == persons.c.key).scalar_subquery()
_STATE = select(state.c.revision, state.c.features, state.c.tag)
_FEATURES = (derived.c.templates, derived.c.dimensions, derived.c.spread, derived.c.samples)


@dataclass(frozen=True)
class State:
    revision: int
    features: str | None  # None in a database that has never been used
    tag: str | None


@dataclass(frozen=True, eq=False)
class FeatureRow:
    templates: Array
    spread: float
    samples: int


class Repository:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def state(self) -> State:
        return State(*self._connection.execute(_STATE).one())

    def switch(self, features: str, tag: str) -> None:
        """Serve the rows with this tag from now on, and drop all others."""
        self._connection.execute(update(state).values(features=features, tag=tag, revision=state.c.revision + 1))
        self._connection.execute(delete(derived).where(derived.c.tag != tag))

    # Persons

    def person(self, person_id: str) -> Person:
        if person := self.find_person(person_id):
            return person
        raise NotFoundError("person_not_found", "There is no person with this id.")

    def find_person(self, person_id: str) -> Person | None:
        return next(iter(self._persons(_equals(persons.c.id, person_id))), None)

    def person_named(self, name: str) -> Person | None:
        return next(iter(self._persons(_equals(persons.c.name, name))), None)

    def everybody(self) -> list[Person]:
        return self._persons()

    def page(self, after: int, limit: int, name: str | None, search: str | None) -> tuple[list[Person], int]:
        """Persons in the order of their creation, and how many there are in all."""
        wanted = [] if name is None else [_equals(persons.c.name, name)]
        if search is not None:
            wanted.append(false() if "\0" in search else persons.c.name.icontains(search, autoescape=True))
        total = self._connection.execute(select(func.count()).select_from(persons).where(*wanted)).scalar_one()
        return self._persons(persons.c.key > min(after, 2**31 - 1), *wanted, limit=limit), total

    def add_person(self, name: str, person_id: str | None = None, created_at: datetime | None = None) -> Person:
        person_id = person_id or uuid.uuid4().hex
        values = {"id": person_id, "name": name, "created_at": _naive(created_at or datetime.now(UTC))}
        self._connection.execute(insert(persons).values(**values, revision=self._next_revision()))
        return self.person(person_id)

    def rename(self, person: Person, name: str) -> None:
        self._touch(person, name=name)

    def remove_person(self, person: Person) -> None:
        self._connection.execute(delete(persons).where(persons.c.key == person.key))
        self._connection.execute(insert(removals).values(person=person.key, revision=self._next_revision()))

    # Samples

    def samples(self, person: Person) -> list[Sample]:
        query = select(samples).where(samples.c.person == person.key).order_by(samples.c.key)
        return [_sample(row) for row in self._connection.execute(query)]

    def sample(self, person: Person, sample_id: str) -> Sample:
        query = select(samples).where(samples.c.person == person.key, _equals(samples.c.id, sample_id))
        for row in self._connection.execute(query).all():
            return _sample(row)
        raise NotFoundError("sample_not_found", "This person has no sample with this id.")

    def owner(self, sample_id: str) -> Person | None:
        owner = select(samples.c.person).where(_equals(samples.c.id, sample_id)).scalar_subquery()
        return next(iter(self._persons(persons.c.key == owner)), None)

    def sample_page(self, name: str | None, skip: int, limit: int) -> tuple[list[tuple[str, str]], int]:
        """Sample ids with their persons' names, oldest first, and how many there are in all."""
        query = select(samples.c.id, persons.c.name).join(persons)
        query = query if name is None else query.where(_equals(persons.c.name, name))
        total = self._connection.execute(select(func.count()).select_from(query.subquery())).scalar_one()
        rows = self._connection.execute(query.order_by(samples.c.key).offset(min(skip, total)).limit(limit))
        return [(row.id, row.name) for row in rows], total

    def add_sample(self, person: Person, filename: str, digest: str, face: StoredFace) -> Sample:
        return self.copy_sample(person, Sample(uuid.uuid4().hex, filename, digest, face, datetime.now(UTC)))

    def copy_sample(self, person: Person, sample: Sample) -> Sample:
        """It keeps its id, unless that is taken."""
        sample_id = uuid.uuid4().hex if self.owner(sample.id) else sample.id
        values = {"id": sample_id, "person": person.key, "filename": sample.filename, "digest": sample.digest}
        query = insert(samples).values(**values, **_face_columns(sample.face), created_at=_naive(sample.created_at))
        self._connection.execute(query)
        self._samples_changed(person)
        return self.sample(person, sample_id)

    def replace_face(self, person: Person, sample: Sample, face: StoredFace) -> Sample:
        self._connection.execute(update(samples).where(samples.c.id == sample.id).values(_face_columns(face)))
        self._samples_changed(person)
        return self.sample(person, sample.id)

    def remove_sample(self, person: Person, sample: Sample) -> None:
        self._connection.execute(delete(samples).where(samples.c.id == sample.id))
        self._samples_changed(person)

    # Features and D-ASMs

    def put_derived(self, person: Person, tag: str, features: FeatureRow, model: bytes) -> None:
        self._connection.execute(delete(derived).where(derived.c.person == person.key, derived.c.tag == tag))
        self._connection.execute(
            insert(derived).values(
                person=person.key,
                tag=tag,
                samples=features.samples,
                spread=features.spread,
                dimensions=features.templates.shape[1],
                templates=features.templates.astype("<f2").tobytes(),
                model=model,
            )
        )

    def features(self, person: Person, tag: str) -> FeatureRow | None:
        query = select(*_FEATURES).where(derived.c.person == person.key, derived.c.tag == tag)
        return next(map(_features, self._connection.execute(query).all()), None)

    def model(self, person_id: str, tag: str) -> bytes | None:
        query = select(derived.c.model).join(persons).where(persons.c.id == person_id, derived.c.tag == tag)
        return self._connection.execute(query).scalar()

    def lacking(self, tag: str) -> list[Person]:
        """The persons who have samples, but nothing derived from them under this tag."""
        return self._persons(
            exists().where(samples.c.person == persons.c.key),
            ~exists().where(derived.c.person == persons.c.key, derived.c.tag == tag),
        )

    def changed_since(self, revision: int, tag: str) -> Iterator[tuple[int, str, str, FeatureRow | None]]:
        """The key, id, name and features of each person written after that revision."""
        joined = persons.outerjoin(derived, and_(derived.c.person == persons.c.key, derived.c.tag == tag))
        query = select(persons.c.key, persons.c.id, persons.c.name, *_FEATURES).select_from(joined)
        for row in self._connection.execute(query.where(persons.c.revision > revision)):
            yield row.key, row.id, row.name, None if row.templates is None else _features(row)

    def removed_since(self, revision: int) -> Sequence[int]:
        return self._connection.scalars(select(removals.c.person).where(removals.c.revision > revision)).all()

    def revision_of(self, person: Person) -> int | None:
        return self._connection.execute(select(persons.c.revision).where(persons.c.key == person.key)).scalar()

    def _persons(self, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Person]:
        query = select(persons, _SAMPLE_COUNT.label("samples")).where(*conditions).order_by(persons.c.key).limit(limit)
        rows = self._connection.execute(query)
        return [Person(r.key, r.id, r.name, r.samples, r.created_at.replace(tzinfo=UTC)) for r in rows]

    def _samples_changed(self, person: Person) -> None:
        """Also drops what a rebuild in progress has made of the earlier samples."""
        self._connection.execute(delete(derived).where(derived.c.person == person.key))
        self._touch(person)

    def _touch(self, person: Person, **values: str) -> None:
        query = update(persons).where(persons.c.key == person.key)
        self._connection.execute(query.values(revision=self._next_revision(), **values))

    def _next_revision(self) -> int:
        self._connection.execute(update(state).values(revision=state.c.revision + 1))
        return self.state().revision


def _equals(column: ColumnElement[str], text: str) -> ColumnElement[bool]:
    """PostgreSQL refuses a NUL even in a question. No stored text has one."""
    return false() if "\0" in text else column == text


def _naive(time: datetime) -> datetime:
    return time.astimezone(UTC).replace(tzinfo=None)


def _features(row: Row[*tuple[Any, ...]]) -> FeatureRow:
    return FeatureRow(np.frombuffer(row.templates, "<f2").reshape(-1, row.dimensions), row.spread, row.samples)


def _face_columns(face: StoredFace) -> dict[str, bytes]:
    return {"image": face.image, "points": face.points.astype("<f8").tobytes(), "labelled": face.labelled.tobytes()}


def _sample(row: Row[Any]) -> Sample:
    face = StoredFace(row.image, np.frombuffer(row.points, "<f8").reshape(-1, 2), np.frombuffer(row.labelled, bool))
    return Sample(row.id, row.filename, row.digest, face, row.created_at.replace(tzinfo=UTC))
