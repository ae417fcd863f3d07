"""Detection, identification and verification. Nothing of a probe photo is kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from markovface.core.domain import Select, StoredFace
from markovface.core.errors import ConflictError, InputError, OutdatedError
from markovface.core.limits import MAX_STATES
from markovface.pipeline.engine import Engine
from markovface.pipeline.index import Index, MemoryIndex
from markovface.pipeline.observation import FaceObservation
from markovface.pipeline.recognizer import Identification, one_face_each
from markovface.pipeline.reranking import ModelOf
from markovface.pipeline.search import Query
from markovface.services.faces import Photo, faces_in, one_face
from markovface.services.gallery import Gallery, Snapshot
from markovface.storage.database import Database

F = TypeVar("F", FaceObservation, Identification)


@dataclass(frozen=True)
class Scene(Generic[F]):
    """The size of a photo, and its faces, largest first."""

    width: int
    height: int
    faces: Sequence[F]


@dataclass(frozen=True)
class Recognition:
    """Answers questions about a photo. Threads may share one."""

    database: Database
    gallery: Gallery

    def detect(self, photo: Photo) -> Scene[FaceObservation]:
        engine = self.gallery.snapshot().engine
        picture, faces = faces_in(photo, engine.finder)
        return Scene(picture.width, picture.height, [engine.observe(face) for face in faces])

    def recognize(self, photo: Photo, query: Query) -> Scene[Identification]:
        def search(now: Snapshot) -> Scene[Identification]:
            if query.states(len(now.index)) > MAX_STATES:
                raise InputError("too_many_states", f"A chain has at most {MAX_STATES} states. Lower `shortlist`.")
            return _identify_all(photo, now.engine, now.index, now.model_of, query)

        return self.gallery.with_snapshot(search)

    def verify(self, photo: Photo, against: str | Photo, select: Select) -> Identification:
        """`against` is a person's id or a second photo.

        Either is a search of a gallery of one, so the same false match rate holds.
        """

        def compare(now: Snapshot) -> Identification:
            engine = now.engine
            face = one_face(photo, engine.finder, select, partial=not engine.observer.embedder.needs_shape)
            if isinstance(against, str):
                return engine.identify(face, self._alone(against, now), now.model_of, Query())
            reference = engine.study(one_face(against, engine.finder, select))
            return engine.identify(face, *engine.gallery_of(reference), Query())

        return self.gallery.with_snapshot(compare)

    def compare_all(self, photo: Photo, reference: Photo | StoredFace) -> tuple[FaceObservation, Scene[Identification]]:
        """Every face of a photo against one other face. Also returns that one."""
        engine = self.gallery.snapshot().engine
        study = engine.study(
            one_face(reference, engine.finder, Select.ONLY) if isinstance(reference, Photo) else reference
        )
        return study.observation, _identify_all(photo, engine, *engine.gallery_of(study), Query())

    def _alone(self, person_id: str, now: Snapshot) -> Index:
        with self.database.read() as transaction:
            person = transaction.persons.get(person_id)
        if not person.samples:
            raise ConflictError("no_samples", "This person has no samples to compare with.")
        if not (entry := now.index.get(person.key)):
            raise OutdatedError
        return MemoryIndex([entry])


def _identify_all(photo: Photo, engine: Engine, index: Index, model_of: ModelOf, query: Query) -> Scene[Identification]:
    picture, faces = faces_in(photo, engine.finder)
    found = [engine.identify(face, index, model_of, query) for face in faces]
    return Scene(picture.width, picture.height, one_face_each(found))
