"""Detection, identification and verification. Nothing of a probe photo is kept."""

from collections.abc import Sequence
from dataclasses import dataclass

from markovface.core.domain import Select, StoredFace
from markovface.core.errors import ConflictError, InputError
from markovface.core.limits import MAX_STATES
from markovface.core.timing import stage
from markovface.pipeline.engine import Engine
from markovface.pipeline.fitting import Face, aligned_face
from markovface.pipeline.gallery import Entry, Gallery
from markovface.pipeline.recognizer import Identification, ModelOf, Query, Recognizer, one_face_each
from markovface.pipeline.stored_face import restore
from markovface.services.faces import Photo, faces_in, one_face
from markovface.services.registry import OutdatedError, Registry, Snapshot
from markovface.storage.database import Database
from markovface.vision.asm.general import Alignment
from markovface.vision.geometry.box import Box
from markovface.vision.pose.estimator import Pose


@dataclass(frozen=True)
class SeenFace:
    face: Face
    pose: Pose
    found: Identification


@dataclass(frozen=True)
class Scene:
    width: int
    height: int
    faces: Sequence[SeenFace]


@dataclass(frozen=True)
class Recognition:
    database: Database
    registry: Registry

    def detect(self, photo: Photo) -> Scene:
        return _detect(photo, self.registry.snapshot().engine)

    def recognize(self, photo: Photo, query: Query) -> Scene:
        now = self.registry.snapshot()
        if query.states(len(now.gallery)) > MAX_STATES:
            raise InputError("too_many_states", f"A chain has at most {MAX_STATES} states. Lower `shortlist`.")
        scene = _detect(photo, now.engine)

        def search(now: Snapshot) -> list[Identification]:
            return _identify_all(scene, now.engine.recognizer, now.gallery, now.model_of, query)

        return _with_names(scene, self.registry.with_snapshot(search, now))

    def verify(self, photo: Photo, against: str | Photo, select: Select) -> tuple[Box, Identification]:
        """`against` is a person's id or a second photo.

        Either is a search of a gallery of one, so the same false match rate holds.
        """
        engine = self.registry.snapshot().engine
        face = one_face(photo, engine.finder, select, partial=engine.recognizer.extractor.neural)
        if isinstance(against, str):
            return face.box, self.registry.with_snapshot(lambda now: self._compare(face.marks, against, now))
        gallery, model_of = _gallery_of(one_face(against, engine.finder, select).marks, engine.recognizer)
        return face.box, engine.recognizer.identify(face.marks, gallery, model_of, Query())

    def compare_all(self, photo: Photo, reference: Photo | StoredFace) -> tuple[SeenFace, Scene]:
        """Every face of a photo against one other face. Also returns that one."""
        engine = self.registry.snapshot().engine
        if isinstance(reference, StoredFace):
            source = aligned_face(restore(reference, engine.recognizer.general))
        else:
            source = one_face(reference, engine.finder, Select.ONLY)
        scene = _detect(photo, engine)
        found = _identify_all(scene, engine.recognizer, *_gallery_of(source.marks, engine.recognizer), Query())
        return _seen(source, engine), _with_names(scene, found)

    def _compare(self, face: Alignment, person_id: str, now: Snapshot) -> Identification:
        with self.database.read() as repository:
            person = repository.person(person_id)
        if not person.samples:
            raise ConflictError("no_samples", "This person has no samples to compare with.")
        if not (entry := now.gallery.get(person.key)):
            raise OutdatedError
        return now.engine.recognizer.identify(face, Gallery([entry]), now.model_of, Query())


def _detect(photo: Photo, engine: Engine) -> Scene:
    picture, faces = faces_in(photo, engine.finder)
    return Scene(picture.width, picture.height, [_seen(face, engine) for face in faces])


def _seen(face: Face, engine: Engine) -> SeenFace:
    with stage("pose"):
        return SeenFace(face, engine.pose.estimate(face.marks.frame.picture, face.place), Identification(face.marks))


def _gallery_of(reference: Alignment, recognizer: Recognizer) -> tuple[Gallery, ModelOf]:
    features, model = recognizer.learn([reference])
    return Gallery([Entry("", "", features)]), lambda _: model


def _identify_all(
    scene: Scene, recognizer: Recognizer, gallery: Gallery, model_of: ModelOf, query: Query
) -> list[Identification]:
    found = []
    for marks in (seen.face.marks for seen in scene.faces):
        found.append(recognizer.identify(marks, gallery, model_of, query))
        marks.frame.release()
    return found


def _with_names(scene: Scene, found: Sequence[Identification]) -> Scene:
    faces = [SeenFace(seen.face, seen.pose, one) for seen, one in zip(scene.faces, one_face_each(found), strict=True)]
    return Scene(scene.width, scene.height, faces)
