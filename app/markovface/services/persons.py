"""Listing, renaming, correcting and erasing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from markovface.core.domain import Person, Points, Sample, StoredFace, clean_name, normal_name
from markovface.core.errors import ConflictError, NotFoundError
from markovface.pipeline.labelled import labelled_alignment
from markovface.services import editing
from markovface.services.editing import Edit, StudiedSample
from markovface.services.gallery import Gallery, Snapshot
from markovface.storage.database import Database
from markovface.storage.transaction import Transaction
from markovface.vision.geometry import landmarks
from markovface.vision.imaging.decode import decode
from markovface.vision.labels.formats import from_json_points
from markovface.vision.labels.pairing import blaming


@dataclass(frozen=True)
class Page:
    """Some persons, how many there are in all, and the key after which the next page begins."""

    items: Sequence[Person]
    total: int
    next_after: int | None


@dataclass(frozen=True)
class Persons:
    """Everything that is done to persons and samples once they are enrolled. Threads may share one."""

    database: Database
    gallery: Gallery

    def page(self, after: int, limit: int, name: str | None, search: str | None) -> Page:
        name, search = name and normal_name(name), search and normal_name(search)
        with self.database.read() as transaction:
            found, total = transaction.persons.page(after, limit + 1, name, search)
        return Page(found[:limit], total, found[limit - 1].key if len(found) > limit else None)

    def show(self, person_id: str) -> tuple[Person, list[Sample]]:
        with self.database.read() as transaction:
            person = transaction.persons.get(person_id)
            return person, transaction.samples.of(person)

    def everybody(self) -> list[Person]:
        with self.database.read() as transaction:
            return transaction.persons.everybody()

    def named(self, name: str) -> Person:
        with self.database.read() as transaction:
            if person := transaction.persons.named(normal_name(name)):
                return person
        raise NotFoundError("person_not_found", "There is no person with this name.")

    def create(self, name: str) -> Person:
        """A person without photos yet."""
        name = clean_name(name)
        with self.database.write() as transaction:
            if transaction.persons.named(name):
                raise _name_taken()
            return transaction.persons.add(name)

    def rename(self, person_id: str, name: str, *, merge: bool = False) -> Person:
        """With `merge`, a person who already has that name takes over the samples."""
        name = clean_name(name)
        with self.database.write() as transaction:
            person, holder = transaction.persons.get(person_id), transaction.persons.named(name)
            if holder is None or holder.id == person.id:
                transaction.persons.rename(person, name)
                return transaction.persons.get(person_id)
        if not merge:
            raise _name_taken()
        return self.merge(person_id, holder.id)

    def merge(self, person_id: str, into_id: str) -> Person:
        """The first person's samples join the second's, except for photos that both have. The first is erased."""

        def plan(transaction: Transaction, now: Snapshot) -> Edit:
            person, into = transaction.persons.get(person_id), transaction.persons.get(into_id)
            samples, found = transaction.samples.of(person), dict(transaction.features.contributions(person, now.tag))
            known = transaction.samples.by_digest(into, [sample.digest for sample in samples])
            moving = [StudiedSample(sample, found[sample.id]) for sample in samples if sample.digest not in known]
            return Edit(into, added=moving, absorbed=person)

        merged = self._edit(plan)
        self._forget()
        return merged

    def erase(self, person_id: str) -> None:
        with self.database.write() as transaction:
            transaction.persons.remove(transaction.persons.get(person_id))
        self._forget()

    def erase_everybody(self) -> int:
        with self.database.write() as transaction:
            persons = transaction.persons.everybody()
            for person in persons:
                transaction.persons.remove(person)
        self._forget()
        return len(persons)

    def sample_page(self, name: str | None, skip: int, limit: int) -> tuple[list[tuple[str, str]], int]:
        with self.database.read() as transaction:
            return transaction.samples.page(name and normal_name(name), skip, limit)

    def owner(self, sample_id: str) -> Person:
        with self.database.read() as transaction:
            if person := transaction.persons.owner_of(sample_id):
                return person
        raise NotFoundError("sample_not_found", "There is no sample with this id.")

    def sample(self, person_id: str, sample_id: str) -> Sample:
        with self.database.read() as transaction:
            return transaction.samples.get(transaction.persons.get(person_id), sample_id)

    def correct(self, person_id: str, sample_id: str, points: Points) -> Sample:
        """Replace a sample's labels, in the stored face's pixels. Constrained search finds the other points anew."""

        def plan(transaction: Transaction, now: Snapshot) -> Edit:
            person = transaction.persons.get(person_id)
            sample = transaction.samples.get(person, sample_id)
            with blaming(None):
                labels = from_json_points(points).shape
                found = labelled_alignment(now.engine.finder, decode(sample.face.image), labels)
            face = StoredFace(sample.face.image, found.points, landmarks.known(labels))
            return Edit(person, replaced=[StudiedSample.of(replace(sample, face=face), now.engine)])

        self._edit(plan)
        return self.sample(person_id, sample_id)

    def erase_sample(self, person_id: str, sample_id: str) -> None:
        """A person without samples stays listed, but cannot be recognised."""

        def plan(transaction: Transaction, _: Snapshot) -> Edit:
            person = transaction.persons.get(person_id)
            return Edit(person, removed=[transaction.samples.get(person, sample_id).id])

        self._edit(plan)
        self._forget()

    def erase_samples(self, person_id: str) -> int:
        """Returns how many there were."""
        with self.database.write() as transaction:
            person = transaction.persons.get(person_id)
            transaction.samples.remove(person)
        self._forget()
        return person.samples

    def _edit(self, plan: Callable[[Transaction, Snapshot], Edit]) -> Person:
        return self.gallery.with_snapshot(lambda now: editing.apply(self.database, now, lambda read: plan(read, now)))

    def _forget(self) -> None:
        """After an erasure: clear the database's log and this process's memory."""
        self.database.scrub()
        self.gallery.snapshot()


def _name_taken() -> ConflictError:
    return ConflictError("name_taken", "Another person has this name.")
