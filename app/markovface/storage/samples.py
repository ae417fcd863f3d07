"""Samples: the faces that are kept of a person's photos."""

import uuid
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Select, and_, delete, func, insert, null, select, update

from markovface.core.domain import Defect, Person, Quality, Sample, StoredFace
from markovface.core.errors import NotFoundError
from markovface.storage.columns import equals, read_time, stored_time
from markovface.storage.persons import PersonRepository
from markovface.storage.tables import contributions, persons, samples, state

_SERVED = and_(contributions.c.sample == samples.c.key, contributions.c.tag == select(state.c.tag).scalar_subquery())
_COLUMNS = [column for column in samples.c if column.name != "padding"]
_WITH_QUALITY = select(*_COLUMNS, contributions.c.quality, contributions.c.problems).select_from(
    samples.outerjoin(contributions, _SERVED)
)
_WITHOUT_QUALITY = select(*_COLUMNS, null().label("quality"))


class SampleRepository:
    """Reads and changes samples. A change drops what was derived from the person, so the caller stores that anew."""

    def __init__(self, connection: Connection, owners: PersonRepository) -> None:
        self._connection, self._owners = connection, owners

    def of(self, person: Person) -> list[Sample]:
        """Oldest first."""
        return self._where(samples.c.person == person.key)

    def as_stored(self, person: Person) -> list[Sample]:
        """The same without their quality, which is derived."""
        return self._where(samples.c.person == person.key, query=_WITHOUT_QUALITY)

    def get(self, person: Person, sample_id: str) -> Sample:
        for sample in self._where(samples.c.person == person.key, equals(samples.c.id, sample_id)):
            return sample
        raise NotFoundError("sample_not_found", "This person has no sample with this id.")

    def by_digest(self, person: Person, digests: Collection[str]) -> dict[str, Sample]:
        """The person's samples that were made from these files."""
        return {s.digest: s for s in self._where(samples.c.person == person.key, samples.c.digest.in_(digests))}

    def page(self, name: str | None, skip: int, limit: int) -> tuple[list[tuple[str, str]], int]:
        """Sample ids with their persons' names, oldest first, and how many there are in all."""
        query = select(samples.c.id, persons.c.name).join(persons)
        query = query if name is None else query.where(equals(persons.c.name, name))
        total = self._connection.execute(select(func.count()).select_from(query.subquery())).scalar_one()
        rows = self._connection.execute(query.order_by(samples.c.key).offset(min(skip, total)).limit(limit))
        return [(row.id, row.name) for row in rows], total

    def add(self, person: Person, sample: Sample) -> Sample:
        """It keeps its id, unless that is taken."""
        sample = replace(sample, id=uuid.uuid4().hex) if self._owners.owner_of(sample.id) else sample
        values = {"id": sample.id, "person": person.key, "filename": sample.filename, "digest": sample.digest}
        created_at = stored_time(sample.created_at)
        self._connection.execute(insert(samples).values(**values, **_face_columns(sample.face), created_at=created_at))
        self._owners.samples_changed(person)
        return sample

    def replace_face(self, person: Person, sample: Sample) -> None:
        """Stores the face of a sample that exists."""
        key = select(samples.c.key).where(samples.c.id == sample.id).scalar_subquery()
        self._connection.execute(delete(contributions).where(contributions.c.sample == key))
        self._connection.execute(update(samples).where(samples.c.id == sample.id).values(_face_columns(sample.face)))
        self._owners.samples_changed(person)

    def remove(self, person: Person, sample_ids: Collection[str] | None = None) -> None:
        """By default all of the person's."""
        chosen = [] if sample_ids is None else [samples.c.id.in_(sample_ids)]
        self._connection.execute(delete(samples).where(samples.c.person == person.key, *chosen))
        self._owners.samples_changed(person)

    def _where(self, *conditions: ColumnElement[bool], query: Select[*tuple[Any, ...]] = _WITH_QUALITY) -> list[Sample]:
        found = []
        for row in self._connection.execute(query.where(*conditions).order_by(samples.c.key)):
            face = StoredFace(
                row.image, np.frombuffer(row.points, "<f8").reshape(-1, 2), np.frombuffer(row.labelled, bool)
            )
            quality = None if row.quality is None else Quality(row.quality, tuple(map(Defect, row.problems.split())))
            found.append(Sample(row.id, row.filename, row.digest, face, read_time(row.created_at), quality))
        return found


def _face_columns(face: StoredFace) -> dict[str, bytes]:
    return {"image": face.image, "points": face.points.astype("<f8").tobytes(), "labelled": face.labelled.tobytes()}
