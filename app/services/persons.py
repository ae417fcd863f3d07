"""Listing, renaming, correcting and erasing."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.domain import Person, Sample, StoredFace, clean_name, normal_name
from app.errors import ConflictError
from app.geometry import landmarks
from app.imaging.decode import decode
from app.labels.formats import from_json_points
from app.labels.pairing import blaming
from app.labels.points import Point
from app.pipeline.finder import FaceFinder
from app.pipeline.labelled import labelled_alignment
from app.services.registry import Registry
from app.storage.database import Database


@dataclass(frozen=True)
class Page:
    items: Sequence[Person]
    total: int
    next_after: int | None


@dataclass(frozen=True)
class Persons:
    database: Database
    registry: Registry
    finder: FaceFinder

    def page(self, after: int, limit: int, name: str | None) -> Page:
        with self.database.read() as repository:
            found, total = repository.page(after, limit + 1, None if name is None else normal_name(name))
        return Page(found[:limit], total, found[limit - 1].key if len(found) > limit else None)

    def show(self, person_id: str) -> tuple[Person, list[Sample]]:
        with self.database.read() as repository:
            person = repository.person(person_id)
            return person, repository.samples(person)

    def rename(self, person_id: str, name: str) -> Person:
        name = clean_name(name)
        with self.database.write() as repository:
            person, holder = repository.person(person_id), repository.person_named(name)
            if holder and holder.id != person.id:
                raise ConflictError("name_taken", "Another person has this name.")
            repository.rename(person, name)
            return repository.person(person_id)

    def erase(self, person_id: str) -> None:
        with self.database.write() as repository:
            repository.remove_person(repository.person(person_id))
        self._forget()

    def sample(self, person_id: str, sample_id: str) -> Sample:
        with self.database.read() as repository:
            return repository.sample(repository.person(person_id), sample_id)

    def correct(self, person_id: str, sample_id: str, points: list[Point] | dict[str, Point]) -> Sample:
        """Replace a sample's labels, in the stored face's pixels. Constrained search finds the other points anew."""
        with self.database.write() as repository:
            person = repository.person(person_id)
            sample = repository.sample(person, sample_id)
            with blaming(None):
                labels = from_json_points(points).shape
                found = labelled_alignment(self.finder, decode(sample.face.image), labels)
            face = StoredFace(sample.face.image, found.points, landmarks.known(labels))
            corrected = repository.replace_face(person, sample, face)
            self.registry.retrain(repository, person)
            return corrected

    def erase_sample(self, person_id: str, sample_id: str) -> None:
        """A person without samples stays listed, but cannot be recognised."""
        with self.database.write() as repository:
            person = repository.person(person_id)
            repository.remove_sample(person, repository.sample(person, sample_id))
            self.registry.retrain(repository, person)
        self._forget()

    def _forget(self) -> None:
        self.database.scrub()
        self.registry.snapshot()
