"""Detection, identification and verification. Nothing is stored here."""

from collections.abc import Sequence
from dataclasses import dataclass

from markovface.core.domain import Select, StoredFace
from markovface.core.errors import ConflictError, InputError, OutdatedError, TooLargeError
from markovface.core.limits import MAX_CANDIDATES_IN_ALL, MAX_EXPLAINED, MAX_STATES
from markovface.pipeline.confirming import identify_all
from markovface.pipeline.engine import Engine
from markovface.pipeline.finder import Findings
from markovface.pipeline.index import Index, MemoryIndex
from markovface.pipeline.observation import FaceObservation
from markovface.pipeline.recognizer import Identification
from markovface.pipeline.reranking import ModelOf
from markovface.pipeline.search import Query
from markovface.pipeline.sighting import Capture, Occasion
from markovface.pipeline.stored_face import cut_out
from markovface.services.faces import Photo, Scene, faces_in, one_face, require_sample
from markovface.services.gallery import Gallery, Snapshot
from markovface.services.keeping import Seen
from markovface.vision.geometry import landmarks


@dataclass(frozen=True)
class Recognized:
    """Who is in a photo, at which false match rate."""

    scene: Scene[Identification]
    false_match_rate: float
    seen: Sequence[Seen]  # each face, if they are to be kept


@dataclass(frozen=True)
class Recognition:
    """Answers questions about a photo. Threads may share one."""

    gallery: Gallery

    def detect(self, photo: Photo) -> Scene[FaceObservation]:
        now = self.gallery.snapshot()
        scene = faces_in(photo, now.engine.finder, colour=now.engine.sees_colour)
        return scene.with_faces([now.engine.observe(face) for face in scene.faces], now.tag)

    def recognize(self, photo: Photo, query: Query, occasion: Occasion | None = None) -> Recognized:
        """With an `occasion`, it also cuts out what would be kept."""

        def search(now: Snapshot) -> Recognized:
            if query.states(len(now.index)) > MAX_STATES:
                raise InputError("too_many_states", f"A chain has at most {MAX_STATES} states. Lower `shortlist`.")
            engine = now.engine
            scene = faces_in(photo, engine.finder, colour=engine.sees_colour or occasion is not None)
            _check_size(len(scene.faces) + len(scene.doubtful), len(now.index), query)
            findings, seen = Findings(scene.faces, scene.doubtful), []
            found = identify_all(findings, engine, now.index, now.model_of, query)
            if occasion:
                for face, one in found:
                    seen += [Seen(Capture(occasion, cut_out(face.marks), one.face), one.match, one.reason, now.status)]
            answers = scene.with_faces([one for _, one in found], now.tag)
            return Recognized(answers, engine.recognizer.decision.false_match_rate, seen)

        return self.gallery.with_snapshot(search)

    def verify(self, photo: Photo, against: str | Photo, select: Select) -> Scene[Identification]:
        """`against` is a person's id or a second photo.

        Either is a search of a gallery of one, so the same false match rate holds.
        """

        def compare(now: Snapshot) -> Scene[Identification]:
            engine = now.engine
            if isinstance(against, str):
                index, model_of = self._alone(against, now), now.model_of
            else:
                index, model_of = _as_gallery(against, engine, select)[1]
            scene = one_face(photo, engine.finder, select, partial=not engine.observer.embedder.needs_shape)
            return scene.with_faces([engine.identify(scene.faces[0], index, model_of, Query())])

        return self.gallery.with_snapshot(compare)

    def compare_all(
        self, photo: Photo, reference: Photo | StoredFace
    ) -> tuple[Scene[FaceObservation], Scene[Identification]]:
        """Every face of a photo against one other face. Also returns that one."""
        engine = self.gallery.snapshot().engine
        source, gallery = _as_gallery(reference, engine, Select.ONLY)
        scene = faces_in(photo, engine.finder, colour=engine.sees_colour)
        found = identify_all(Findings(scene.faces, scene.doubtful), engine, *gallery, Query())
        return source, scene.with_faces([one for _, one in found])

    def _alone(self, person_id: str, now: Snapshot) -> Index:
        with self.gallery.store.read() as contents:
            person = contents.persons.get(person_id)
            entry = contents.features.entry(person.key, now.tag)
        if not person.samples:
            raise ConflictError("no_samples", "This person has no samples to compare with.")
        if entry is None:
            raise OutdatedError
        return MemoryIndex([entry])


def _as_gallery(
    reference: Photo | StoredFace, engine: Engine, select: Select
) -> tuple[Scene[FaceObservation], tuple[Index, ModelOf]]:
    """The result holds no photo, so two large ones are never in memory together. A stored face has no scene."""
    if not isinstance(reference, Photo):
        study = engine.study(reference)
        return Scene(0, 0, None, [study.observation]), engine.gallery_of(study)
    scene = one_face(reference, engine.finder, select, partial=engine.enrolls_profiles)
    study = engine.study(scene.faces[0])
    require_sample(study, reference.upload.filename)
    return scene.with_faces([study.observation]), engine.gallery_of(study)


def _check_size(faces: int, persons: int, query: Query) -> None:
    """The limits on a chain and on candidates hold for all of a photo's faces together."""
    states = query.states(persons)
    if faces * states**2 > MAX_STATES**2 or faces * min(query.top_k, persons) > MAX_CANDIDATES_IN_ALL:
        raise TooLargeError("reply_too_large", f"For {faces} faces that is too much. Lower `shortlist` or `top_k`.")
    if query.explain and faces * states * (states + landmarks.COUNT) > MAX_EXPLAINED:
        raise TooLargeError("reply_too_large", "These chains are too large to explain. Lower `shortlist`.")
