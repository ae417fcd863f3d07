"""Listing, describing, merging, correcting and erasing the persons of one collection."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from markovface.core.domain import Details, Person, Points, Sample, StoredFace
from markovface.core.errors import ConflictError, InputError, MarkovFaceError, NotFoundError
from markovface.core.names import clean_details, clean_name, folded, normal_name
from markovface.pipeline.labelled import labelled_alignment
from markovface.services import editing, identities
from markovface.services.editing import Edit, StudiedSample
from markovface.services.gallery import Gallery, Snapshot
from markovface.services.naming import Naming
from markovface.services.upkeep import Upkeep
from markovface.storage.patience import patiently
from markovface.storage.persons import Listing, Position
from markovface.storage.transaction import Contents
from markovface.vision.geometry import landmarks
from markovface.vision.imaging.decode import decode
from markovface.vision.labels.formats import from_json_points
from markovface.vision.labels.pairing import blaming

_BATCH = 100  # persons who are erased in one transaction


@dataclass(frozen=True)
class Page:
    """Some persons, how many there are in all, and the position after which the next page begins."""

    items: Sequence[Person]
    total: int
    next_after: Position | None


@dataclass(frozen=True)
class Persons:
    """Everything that is done to persons and samples but enrolling them. Threads may share one.

    An erasure says whether it is complete. If not, nothing erased is served any more, and `Upkeep` does the rest.
    """

    gallery: Gallery
    upkeep: Upkeep
    naming: Naming

    def page(self, listing: Listing, after: Position | None, limit: int) -> Page:
        texts = (text and normal_name(text) for text in (listing.name, listing.external_id, listing.search))
        with self.gallery.store.read() as contents:
            found, total = contents.persons.page(Listing(listing.order, *texts), after, limit + 1)
        after = Position(found[-2].key, folded(found[-2].name)) if len(found) > limit else None
        return Page(found[:limit], total, after)

    def show(self, person_id: str) -> tuple[Person, list[Sample]]:
        with self.gallery.store.read() as contents:
            person = contents.persons.get(person_id)
            return person, contents.samples.of(person)

    def names(self) -> list[str]:
        with self.gallery.store.read() as contents:
            return contents.persons.names()

    def named(self, name: str) -> Person:
        with self.gallery.store.read() as contents:
            if person := identities.named(contents, normal_name(name)):
                return person
        raise NotFoundError("person_not_found", "There is no person with this name.")

    def spelling(self, name: str) -> str:
        """That of the person who has the name in another case, unless somebody has it as it is."""
        name = normal_name(name)
        with self.gallery.store.read() as contents:
            alike = [] if contents.persons.named(name) else contents.persons.names(like=name)
        if len(others := [one for one in alike if one.casefold() == name.casefold()]) > 1:
            raise ConflictError("ambiguous_name", "Several persons have this name, in different cases.")
        return others[0] if others else name

    def create(self, details: Details) -> Person:
        """A person without photos yet."""
        details = clean_details(details)
        with self.gallery.store.write() as contents:
            identities.require_free(contents, details)
            return contents.persons.add(details)

    def describe(self, person_id: str, changes: Mapping[str, Any]) -> Person:
        """`changes` are fields of `Details`."""
        with self.gallery.store.write() as contents:
            person = contents.persons.get(person_id)
            wanted = clean_details(replace(person.details, **changes), is_stored="name" not in changes)
            if not (details := identities.changed(person, wanted)):
                return person
            identities.require_free(contents, details, person)
            contents.persons.describe(person, details)
            person = contents.persons.get(person_id)
        self._forget()
        return person

    def rename_or_merge(self, person_id: str, name: str) -> Person:
        """A person who already has that name takes over the samples, unless both have external ids."""
        with self.gallery.store.read() as contents:
            person, holder = contents.persons.get(person_id), identities.named(contents, clean_name(name))
        if holder and holder.id != person_id:
            if person.external_id and holder.external_id:
                raise ConflictError("name_taken", "A person with another external id has this name.")
            return self.merge(person_id, holder.id)
        return self.describe(person_id, {"name": name})

    def merge(self, person_id: str, into_id: str) -> Person:
        """The second gets the first's sightings, and those samples that they lack. The first is erased.

        The second takes the first's external id and keys of metadata, where they have none of their own.
        """

        def plan(contents: Contents, now: Snapshot) -> Edit:
            person, into = contents.persons.get(person_id), contents.persons.get(into_id)
            if person.key == into.key:
                raise InputError("same_person", "A person cannot be merged with themselves.")
            samples, found = contents.samples.of(person), dict(contents.features.contributions(person, now.tag))
            known = contents.samples.by_digest(into, [sample.digest for sample in samples])
            moving = [StudiedSample(sample, found[sample.id]) for sample in samples if sample.digest not in known]
            return Edit(into, added=moving, absorbed=person, details=identities.joined(into, person.details))

        merged = self._edit(plan)
        self._forget()
        return merged

    def erase(self, person_id: str) -> bool:
        """With their sightings, also those that the background work has yet to name."""
        unnamed = self.naming.about_to_name(person_id)
        with self.gallery.store.write() as contents:
            contents.sightings.withdraw(unnamed)
            contents.persons.remove([contents.persons.get(person_id).key])
        return self._forget()

    def erase_everybody(self) -> int:
        """Returns how many there were. Other writers get a turn after each batch."""
        with self.gallery.store.read() as contents:
            keys = contents.persons.keys()
            waiting = [*filter(None, map(contents.persons.with_key, keys))] if contents.counts().pending else []
        for person in waiting:
            with suppress(NotFoundError):
                unnamed = self.naming.about_to_name(person.id)
                with self.gallery.store.write() as contents:
                    contents.sightings.withdraw(unnamed)
        count = 0
        for start in range(0, len(keys), _BATCH):
            with patiently(), self.gallery.store.write() as contents:
                count += contents.persons.remove(keys[start : start + _BATCH])
        self._forget()
        return count

    def sample_page(self, name: str | None, skip: int, limit: int) -> tuple[list[tuple[str, str]], int]:
        with self.gallery.store.read() as contents:
            return contents.samples.page(name and normal_name(name), skip, limit)

    def owner(self, sample_id: str) -> Person:
        with self.gallery.store.read() as contents:
            if person := contents.persons.owner_of(sample_id):
                return person
        raise NotFoundError("sample_not_found", "There is no sample with this id.")

    def sample(self, person_id: str, sample_id: str) -> Sample:
        with self.gallery.store.read() as contents:
            return contents.samples.get(contents.persons.get(person_id), sample_id)

    def correct(self, person_id: str, sample_id: str, points: Points) -> Sample:
        """Replace a sample's labels, in the stored face's pixels. Constrained search finds the other points anew."""

        def plan(contents: Contents, now: Snapshot) -> Edit:
            person = contents.persons.get(person_id)
            sample = contents.samples.get(person, sample_id)
            with blaming(None):
                labels = from_json_points(points).shape
                found = labelled_alignment(now.engine.finder, decode(sample.face.image), labels)
            face = StoredFace(sample.face.image, found.points, landmarks.known(labels))
            return Edit(person, replaced=[StudiedSample.of(replace(sample, face=face), now.engine)])

        self._edit(plan)
        self._forget()
        return self.sample(person_id, sample_id)

    def erase_sample(self, person_id: str, sample_id: str) -> bool:
        """A person without samples stays listed, but cannot be recognised."""

        def plan(contents: Contents, _: Snapshot) -> Edit:
            person = contents.persons.get(person_id)
            return Edit(person, removed=[contents.samples.get(person, sample_id).id])

        self._edit(plan)
        return self._forget()

    def _edit(self, plan: Callable[[Contents, Snapshot], Edit]) -> Person:
        store = self.gallery.store
        return self.gallery.with_snapshot(lambda now: editing.apply(store, now, lambda read: plan(read, now)))

    def _forget(self) -> bool:
        """After an erasure: clear this process's memory and the database's log."""
        with suppress(MarkovFaceError):
            self.gallery.snapshot()
        return self.upkeep.after_erasure()
