"""Detection, identification and verification. Nothing of a probe photo is kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from app.asm.general import Alignment
from app.domain import Select
from app.errors import ConflictError, InputError, UnavailableError
from app.geometry.box import Box
from app.limits import MAX_STATES
from app.pipeline.finder import FaceFinder
from app.pipeline.gallery import Entry, Gallery
from app.pipeline.recognizer import Identification, Query, one_face_each
from app.pose.estimator import Pose, PoseEstimator
from app.services.faces import Photo, faces_in, one_face
from app.services.registry import OutdatedError, Registry, Snapshot
from app.storage.database import Database

T = TypeVar("T")
_ATTEMPTS = 5


@dataclass(frozen=True)
class SeenFace:
    box: Box
    pose: Pose
    found: Identification | None  # None for a face that could not be aligned


@dataclass(frozen=True)
class Scene:
    width: int
    height: int
    faces: Sequence[SeenFace]


@dataclass(frozen=True)
class Recognition:
    database: Database
    registry: Registry
    finder: FaceFinder
    pose: PoseEstimator

    def detect(self, photo: Photo) -> Scene:
        picture, faces = faces_in(photo, self.finder)
        seen = [
            SeenFace(f.box, self.pose.estimate(picture, f.place), Identification(f.alignment) if f.alignment else None)
            for f in faces
        ]
        return Scene(picture.width, picture.height, seen)

    def recognize(self, photo: Photo, query: Query) -> Scene:
        scene = self.detect(photo)
        found = iter(one_face_each(self.identify([f.found.alignment for f in scene.faces if f.found], query)))
        return replace(scene, faces=[replace(f, found=next(found)) if f.found else f for f in scene.faces])

    def identify(self, faces: Sequence[Alignment], query: Query) -> list[Identification]:
        def search(now: Snapshot) -> list[Identification]:
            if query.states(len(now.gallery)) > MAX_STATES:
                raise InputError("too_many_states", f"A chain has at most {MAX_STATES} states. Lower `shortlist`.")
            return [now.recognizer.identify(face, now.gallery, now.model_of, query) for face in faces]

        return self._with_snapshot(search)

    def compare(self, face: Alignment, person_id: str) -> Identification:
        """A search of a gallery that holds this person alone, so the same false match rate holds."""

        def search(now: Snapshot) -> Identification:
            with self.database.read() as repository:
                person = repository.person(person_id)
            if not person.samples:
                raise ConflictError("no_samples", "This person has no samples to compare with.")
            if person.key not in now.entries:
                raise OutdatedError
            return now.recognizer.identify(face, Gallery([now.entries[person.key]]), now.model_of, Query())

        return self._with_snapshot(search)

    def verify(self, photo: Photo, against: str | Photo, select: Select) -> tuple[Box, Identification]:
        """`against` is a person's id or a second photo."""
        box, face = one_face(photo, self.finder, select)
        if isinstance(against, str):
            return box, self.compare(face, against)
        recognizer = self.registry.snapshot().recognizer
        other = [one_face(against, self.finder, select)[1]]
        gallery = Gallery([Entry("", "", recognizer.person_features(other))])
        return box, recognizer.identify(face, gallery, lambda _: recognizer.person_model(other), Query())

    def _with_snapshot(self, work: Callable[[Snapshot], T]) -> T:
        for _ in range(_ATTEMPTS):
            try:
                return work(self.registry.snapshot())
            except OutdatedError:
                continue
        raise UnavailableError("gallery_changing", "Persons are being erased too quickly to finish a search.")
