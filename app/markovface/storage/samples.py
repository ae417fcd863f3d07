"""Samples: the faces that are kept of a person's photos."""

import uuid
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Row, and_, delete, func, insert, select

from markovface.core.domain import Defect, Person, Quality, Sample, StoredFace
from markovface.core.errors import NotFoundError
from markovface.storage.columns import equals, read_time, stored_time, with_checksums
from markovface.storage.persons import PersonRepository
from markovface.storage.state import StateRepository
from markovface.storage.tables import contributions, details, persons, samples, state

OLDEST_FIRST = (samples.c.created_at, samples.c.key)  # a corrected sample gets a new key
_SERVED = and_(contributions.c.sample == samples.c.key, contributions.c.tag == select(state.c.tag).scalar_subquery())
_SAMPLES = select(samples, contributions.c.quality, contributions.c.problems).select_from(
    samples.outerjoin(contributions, _SERVED)
)


class SampleRepository:
    """Reads and changes the samples of a collection's persons."""

    def __init__(
        self, connection: Connection, collection: int, state: StateRepository, owners: PersonRepository
    ) -> None:
        self._connection, self._collection, self._state, self._owners = connection, collection, state, owners

    def of(self, person: Person) -> list[Sample]:
        """Oldest first."""
        return self._where(person)

    def get(self, person: Person, sample_id: str) -> Sample:
        for sample in self._where(person, equals(samples.c.id, sample_id)):
            return sample
        raise NotFoundError("sample_not_found", "This person has no sample with this id.")

    def by_digest(self, person: Person, digests: Collection[str]) -> dict[str, Sample]:
        """The person's samples that were made from these files."""
        return {sample.digest: sample for sample in self._where(person, samples.c.digest.in_(digests))}

    def page(self, name: str | None, skip: int, limit: int) -> tuple[list[tuple[str, str]], int]:
        """Sample ids with their persons' names, oldest first, and how many there are in all."""
        query = select(samples.c.id, details.c.name).select_from(samples.join(persons).join(details))
        query = query.where(details.c.collection == self._collection)
        query = query if name is None else query.where(equals(details.c.name, name))
        total = self._connection.execute(select(func.count()).select_from(query.subquery())).scalar_one()
        rows = self._connection.execute(query.order_by(*OLDEST_FIRST).offset(min(skip, total)).limit(limit))
        return [(row.id, row.name) for row in rows], total

    def free_id(self, wanted: str) -> str:
        """That id, unless a sample of the collection has it."""
        return uuid.uuid4().hex if self._owners.owner_of(wanted) else wanted

    def change(self, person: Person, removed: Collection[str], added: Sequence[Sample]) -> list[int]:
        """Returns the new samples' keys. What was derived from the person is dropped, so store that anew."""
        if removed:
            self._connection.execute(delete(samples).where(samples.c.person == person.key, samples.c.id.in_(removed)))
            self._state.mark_erasure()
        query = insert(samples).returning(samples.c.key)
        keys = [self._connection.execute(query, _row(person, sample)).scalar_one() for sample in added]
        self._owners.samples_changed(person, person.samples - len(removed) + len(added))
        return keys

    def keys(self, person: Person) -> dict[str, int]:
        """By id."""
        rows = self._connection.execute(select(samples.c.id, samples.c.key).where(samples.c.person == person.key))
        return {row.id: row.key for row in rows}

    def _where(self, person: Person, *conditions: ColumnElement[bool]) -> list[Sample]:
        query = _SAMPLES.where(samples.c.person == person.key, *conditions).order_by(*OLDEST_FIRST)
        return [sample_of(row, _quality(row)) for row in self._connection.execute(query)]


def sample_of(row: Row[*tuple[Any, ...]], quality: Quality | None = None) -> Sample:
    face = StoredFace(row.image, np.frombuffer(row.points, "<f8").reshape(-1, 2), np.frombuffer(row.labelled, bool))
    return Sample(row.id, row.filename, row.digest, face, read_time(row.created_at), quality)


def _quality(row: Row[*tuple[Any, ...]]) -> Quality | None:
    return None if row.quality is None else Quality(row.quality, tuple(map(Defect, row.problems.split())))


def _row(person: Person, sample: Sample) -> dict[str, object]:
    face, texts = sample.face, {"id": sample.id, "filename": sample.filename, "digest": sample.digest}
    blobs = {"image": face.image, "points": face.points.astype("<f8").tobytes(), "labelled": face.labelled.tobytes()}
    return with_checksums(samples, person=person.key, created_at=stored_time(sample.created_at), **texts, **blobs)
