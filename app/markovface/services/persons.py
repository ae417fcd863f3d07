"""Listing, renaming, correcting and erasing."""

from collections.abc import Sequence
from dataclasses import dataclass

from markovface.core.domain import Person, Sample, StoredFace, clean_name, normal_name
from markovface.core.errors import ConflictError, NotFoundError
from markovface.pipeline.labelled import labelled_alignment
from markovface.services.registry import Registry
from markovface.services.samples import copy_new_samples
from markovface.storage.database import Database
from markovface.storage.repository import Repository
from markovface.vision.geometry import landmarks
from markovface.vision.imaging.decode import decode
from markovface.vision.labels.formats import from_json_points
from markovface.vision.labels.pairing import blaming
from markovface.vision.labels.points import Point


@dataclass(frozen=True)
class Page:
    items: Sequence[Person]
    total: int
    next_after: int | None


@dataclass(frozen=True)
class Persons:
    database: Database
    registry: Registry

    def page(self, after: int, limit: int, name: str | None, search: str | None) -> Page:
        with self.database.read() as repository:
            found, total = repository.page(after, limit + 1, name and normal_name(name), search and normal_name(search))
        return Page(found[:limit], total, found[limit - 1].key if len(found) > limit else None)

    def show(self, person_id: str) -> tuple[Person, list[Sample]]:
        with self.database.read() as repository:
            person = repository.person(person_id)
            return person, repository.samples(person)

    def everybody(self) -> list[Person]:
        with self.database.read() as repository:
            return repository.everybody()

    def named(self, name: str) -> Person:
        with self.database.read() as repository:
            if person := repository.person_named(normal_name(name)):
                return person
        raise NotFoundError("person_not_found", "There is no person with this name.")

    def create(self, name: str) -> Person:
        """A person without photos yet."""
        name = clean_name(name)
        with self.database.write() as repository:
            if repository.person_named(name):
                raise ConflictError("name_taken", "Another person has this name.")
            return repository.add_person(name)

    def rename(self, person_id: str, name: str, *, merge: bool = False) -> Person:
        """With `merge`, a person who already has that name takes over the samples."""
        name = clean_name(name)
        with self.database.write() as repository:
            person, holder = repository.person(person_id), repository.person_named(name)
            if holder is None or holder.id == person.id:
                repository.rename(person, name)
            elif merge:
                self._merge(repository, person, holder)
            else:
                raise ConflictError("name_taken", "Another person has this name.")
            return repository.person((holder or person).id)

    def erase(self, person_id: str) -> None:
        with self.database.write() as repository:
            repository.remove_person(repository.person(person_id))
        self.registry.forget()

    def erase_everybody(self) -> int:
        with self.database.write() as repository:
            persons = repository.everybody()
            for person in persons:
                repository.remove_person(person)
        self.registry.forget()
        return len(persons)

    def sample_page(self, name: str | None, skip: int, limit: int) -> tuple[list[tuple[str, str]], int]:
        with self.database.read() as repository:
            return repository.sample_page(name and normal_name(name), skip, limit)

    def owner(self, sample_id: str) -> Person:
        with self.database.read() as repository:
            if person := repository.owner(sample_id):
                return person
        raise NotFoundError("sample_not_found", "There is no sample with this id.")

    def sample(self, person_id: str, sample_id: str) -> Sample:
        with self.database.read() as repository:
            return repository.sample(repository.person(person_id), sample_id)

    def correct(self, person_id: str, sample_id: str, points: list[Point] | dict[str, Point]) -> Sample:
        """Replace a sample's labels, in the stored face's pixels. Constrained search finds the other points anew."""
        finder = self.registry.snapshot().engine.finder
        with self.database.write() as repository:
            person = repository.person(person_id)
            sample = repository.sample(person, sample_id)
            with blaming(None):
                labels = from_json_points(points).shape
                found = labelled_alignment(finder, decode(sample.face.image), labels)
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
        self.registry.forget()

    def erase_samples(self, person_id: str) -> int:
        """Returns how many there were."""
        with self.database.write() as repository:
            person = repository.person(person_id)
            for sample in repository.samples(person):
                repository.remove_sample(person, sample)
        self.registry.forget()
        return person.samples

    def _merge(self, repository: Repository, person: Person, into: Person) -> None:
        moving = repository.samples(person)
        repository.remove_person(person)  # first, so that the samples can keep their ids
        copy_new_samples(repository, into, moving)
        self.registry.retrain(repository, into)
