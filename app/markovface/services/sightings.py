"""Listing, searching, correcting and erasing the sightings of one collection."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from scipy.special import ndtr

from markovface.core.arrays import Array
from markovface.core.domain import Select
from markovface.core.errors import InputError
from markovface.core.timing import stage
from markovface.pipeline.likeness import significances
from markovface.pipeline.observation import FaceObservation
from markovface.pipeline.sighting import Sighting
from markovface.services import retention
from markovface.services.archivist import Archivist
from markovface.services.faces import Photo, Scene, one_face
from markovface.services.gallery import Gallery, Snapshot
from markovface.services.keeping import Keeping, KeepRequest
from markovface.services.sighting_indexes import SightingIndexes
from markovface.services.upkeep import Upkeep
from markovface.storage.measures import Measured
from markovface.storage.sightings import Filter, Position
from markovface.storage.transaction import Contents
from markovface.vision.matching.records import FaceFeatures

T = TypeVar("T")
_BATCH = 5000  # sightings that are withdrawn in one transaction


@dataclass(frozen=True)
class Listed(Generic[T]):
    """Some sightings or groups, of how many in all; and how many sightings may not be up to date."""

    items: Sequence[T]
    total: int
    pending: int


@dataclass(frozen=True)
class Found:
    """The sightings of a photo's face, surest first, each with the share of strangers who would be as like it."""

    scene: Scene[FaceObservation]
    hits: Sequence[tuple[Sighting, float]]
    false_match_rate: float


@dataclass(frozen=True)
class Sightings:
    """Everything that is done to sightings at a user's request. Threads may share one."""

    gallery: Gallery
    indexes: SightingIndexes
    archivist: Archivist
    upkeep: Upkeep

    def keeping(self, request: KeepRequest, digest: str) -> Keeping:
        return Keeping(self.gallery, self.archivist, self.upkeep, request, digest)

    @contextmanager
    def reading(self) -> Iterator[Contents]:
        """A transaction that sees no sighting past its retention."""
        if retention.expire(self.gallery.store):
            self.upkeep.start()
        with self.gallery.store.read() as contents:
            yield contents

    def listed(self, contents: Contents, items: Sequence[T], total: int) -> Listed[T]:
        if pending := contents.counts().pending:
            self.archivist.wake()
        return Listed(items, total, pending)

    def page(self, wanted: Filter, after: Position | None, limit: int, *, newest: bool) -> Listed[Sighting]:
        with self.reading() as contents:
            found = contents.sightings.page(wanted, after, limit, newest=newest)
            return self.listed(contents, found, contents.sightings.count(wanted))

    def get(self, sighting_id: str) -> Sighting:
        with self.reading() as contents:
            return contents.sightings.get(sighting_id)

    def image(self, sighting_id: str) -> bytes:
        with self.reading() as contents:
            return contents.sightings.face(contents.sightings.get(sighting_id)).image

    def known(self, stamps: dict[str, str]) -> list[str]:
        with self.gallery.store.read() as contents:
            return contents.stamps.known(stamps)

    def search(self, photo: Photo, select: Select, wanted: Filter, limit: int) -> Found:
        def attempt(now: Snapshot) -> Found:
            engine = now.engine
            scene = one_face(photo, engine.finder, select, partial=not engine.observer.embedder.needs_shape)
            face = engine.observe(scene.faces[0])
            assert face.features is not None
            with stage("search"), self.reading() as contents:
                now.require_served(contents)
                hits = self._hits(contents, face.features, now, wanted, limit)
            return Found(scene.with_faces([face]), hits, engine.recognizer.decision.false_match_rate)

        return self.gallery.with_snapshot(attempt)

    def correct(self, sighting_id: str, person_id: str | None) -> Sighting:
        """None says that it is not the person whom it names or, without a name, not the one of its group."""
        with self.gallery.store.write() as contents:
            sighting = contents.sightings.get(sighting_id)
            if person_id is not None:
                contents.names.confirm([sighting.key], contents.persons.get(person_id).key)
            elif sighting.match:
                contents.names.reject(sighting.key, sighting.match.key)
            elif sighting.group_id:
                contents.names.set_apart(sighting.key)
            sighting = contents.sightings.get(sighting_id)
        self.archivist.start()
        return sighting

    def erase(self, sighting_id: str) -> bool:
        """This and the next return whether the last byte is gone."""
        with self.gallery.store.write() as contents:
            contents.sightings.withdraw([contents.sightings.get(sighting_id).key])
        return self.upkeep.after_erasure()

    def erase_all(self, wanted: Filter) -> bool:
        """Other writers get a turn after each batch. A source that is erased whole will be scanned again."""
        if wanted == Filter():
            raise InputError("no_filter", "Say which sightings to erase: by `source`, `until` or another filter.")
        with self.gallery.store.read() as contents:
            keys = contents.sightings.keys(wanted)
        for start in range(0, max(len(keys), 1), _BATCH):
            with self.gallery.store.write() as contents:
                some = keys[start : start + _BATCH]
                if wanted == Filter(source=wanted.source, source_prefix=wanted.source_prefix):
                    sources = {one.occasion.source for one in contents.sightings.with_keys(some)}
                    for source in sources | {wanted.source} if wanted.source else sources:
                        contents.stamps.forget(source)
                contents.sightings.withdraw(some)
        return self.upkeep.after_erasure()

    def _hits(
        self, contents: Contents, face: FaceFeatures, now: Snapshot, wanted: Filter, limit: int
    ) -> list[tuple[Sighting, float]]:
        """The sightings share the false match rate out among themselves, so a stranger finds none within that rate.

        Once one has been found, the others of its person or its group need only pass as the face each by itself.
        """
        rate, scorer = now.engine.recognizer.decision.false_match_rate, now.engine.recognizer.scorer
        strict, rates = rate / max(contents.measures.extent().count, 1), dict[int, float]()
        owners, waiting, hits = set[tuple[int | None, int | None]](), list[Measured](), list[Sighting]()

        def is_found(one: Measured) -> bool:
            return rates[one.key] <= strict or (rates[one.key] <= rate and (one.person, one.group) in owners)

        def test(ring: Sequence[Measured]) -> Array:
            found = ndtr(-significances(face, [one.features for one in ring], scorer))
            rates.update(zip((one.key for one in ring), found.tolist(), strict=True))
            owners.update((one.person, one.group) for one in ring if rates[one.key] <= strict)
            owners.discard((None, None))
            waiting.extend(ring)
            return np.array([is_found(one) for one in ring])

        for _ in self.indexes.alike(contents, face.vector, test, exact=False):
            hits += contents.sightings.with_keys([one.key for one in waiting if is_found(one)], wanted)
            waiting[:] = [one for one in waiting if not is_found(one) and rates[one.key] <= rate]
            if len(hits) >= limit:
                break
        return sorted(((one, rates[one.key]) for one in hits), key=lambda pair: pair[1])[:limit]
