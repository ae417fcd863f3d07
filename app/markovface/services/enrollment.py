"""Enrollment: photos in, a retrained person out, all or nothing."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

import numpy as np

from markovface.core.arrays import Array
from markovface.core.domain import Person, Sample, Select, StoredFace, Upload, clean_name
from markovface.core.errors import InputError, RefusedError, TooLargeError
from markovface.core.limits import MAX_PHOTOS_PER_REQUEST
from markovface.pipeline.gallery import Entry, PersonFeatures
from markovface.pipeline.recognizer import Query, Recognizer
from markovface.pipeline.stored_face import cut_out, restore
from markovface.services.faces import Photo, one_face
from markovface.services.registry import OutdatedError, Registry, Snapshot
from markovface.services.samples import check_sample_count
from markovface.storage.database import Database
from markovface.storage.repository import Repository
from markovface.vision.geometry import landmarks
from markovface.vision.labels.pairing import pair

_FILENAME_LENGTH = 255


@dataclass(frozen=True)
class Request:
    images: Sequence[Upload]
    name: str | None = None
    person_id: str | None = None
    landmarks: Sequence[Upload] = ()
    force: bool = False
    select: Select = Select.ONLY


@dataclass(frozen=True)
class Notice:
    code: str
    detail: str


@dataclass(frozen=True)
class Enrolled:
    person: Person
    samples: Sequence[Sample]
    warnings: Sequence[Notice]


@dataclass(frozen=True, eq=False)
class _NewFace:
    filename: str
    digest: str
    stored: StoredFace
    vector: Array
    match: Entry | None  # whom /recognize would have named


@dataclass(frozen=True)
class Enrollment:
    database: Database
    registry: Registry

    def enroll(self, request: Request) -> Enrolled:
        if (request.name is None) == (request.person_id is None):
            raise InputError("name_or_id", "Send either `name` or `person_id`.")
        if not request.images:
            raise InputError("no_images", "Send at least one photo in `images`.")
        if max(len(request.images), len(request.landmarks)) > MAX_PHOTOS_PER_REQUEST:
            raise TooLargeError("too_many_photos", f"One request takes at most {MAX_PHOTOS_PER_REQUEST} photos.")
        name = None if request.name is None else clean_name(request.name)
        return self.registry.with_snapshot(lambda now: self._enroll(request, name, now))

    def _enroll(self, request: Request, name: str | None, now: Snapshot) -> Enrolled:
        faces, refusals = _read(request, now)
        recognizer = now.engine.recognizer
        with self.database.write() as repository:
            if repository.state().tag != now.state.tag:
                raise OutdatedError
            if name is None:
                person = repository.person(str(request.person_id))
            else:
                person = repository.person_named(name) or repository.add_person(name)
            known = {sample.digest: sample for sample in repository.samples(person)}
            fresh = list({face.digest: face for face in faces if face.digest not in known}.values())
            check_sample_count(len(known) + len(fresh))
            if not request.force and (own := repository.features(person, str(now.state.tag))):
                refusals += _other_people(recognizer, person, PersonFeatures(**vars(own)), fresh)
            if refusals:
                raise RefusedError(refusals)

            warnings = [*_look_alikes(person, fresh), *([] if known else _disagreements(recognizer, fresh))]
            samples = _store(repository, person, known, faces, warnings)
            self.registry.retrain(repository, person)
            return Enrolled(repository.person(person.id), samples, warnings)


def _read(request: Request, now: Snapshot) -> tuple[list[_NewFace], list[InputError]]:
    """The slow part, done before the database is locked. Every file is tried, so that all faults are listed."""
    finder, recognizer = now.engine.finder, now.engine.recognizer
    labels, refusals = pair([image.filename for image in request.images], request.landmarks)
    faces = []
    for image, marks in zip(request.images, labels, strict=True):
        try:
            found = one_face(Photo(image, marks), finder, request.select)
        except InputError as error:
            refusals.append(error)
            continue
        labelled = landmarks.known(marks.labels.shape) if marks else np.zeros(landmarks.COUNT, bool)
        stored = cut_out(found.marks, labelled)
        alignment = restore(stored, finder.general)
        (vector,) = recognizer.vectors([alignment])
        search = recognizer.identify(alignment, now.gallery, now.model_of, Query(top_k=1), vector)
        filename = PureWindowsPath(image.filename).name[:_FILENAME_LENGTH]
        match = search.candidates[0].entry if search.accepted else None
        faces.append(_NewFace(filename, hashlib.sha256(image.data).hexdigest(), stored, vector, match))
    return faces, refusals


def _store(
    repository: Repository, person: Person, known: dict[str, Sample], faces: Sequence[_NewFace], warnings: list[Notice]
) -> list[Sample]:
    """A photo that is already stored stays one sample. Landmarks sent with it replace the stored ones."""
    for face in faces:
        if face.digest not in known:
            known[face.digest] = repository.add_sample(person, face.filename, face.digest, face.stored)
            continue
        warnings.append(Notice("duplicate_photo", f"{face.filename}: This person already has this photo."))
        if face.stored.labelled.any():
            known[face.digest] = repository.replace_face(person, known[face.digest], face.stored)
    return [known[digest] for digest in dict.fromkeys(face.digest for face in faces)]


def _other_people(
    recognizer: Recognizer, person: Person, own: PersonFeatures, faces: Sequence[_NewFace]
) -> Iterator[InputError]:
    """The photos that are far from the person, or that are recognised as somebody else and do not pass as them."""
    for face in faces:
        claimed = face.match is not None and face.match.id != person.id and not recognizer.passes_as(face.vector, own)
        if claimed or recognizer.is_somebody_else(face.vector, own):
            detail = "This is clearly not the person enrolled under this name. Send force=true to add it anyway."
            yield InputError("different_person", detail, face.filename)


def _look_alikes(person: Person, faces: Sequence[_NewFace]) -> Iterator[Notice]:
    for face in faces:
        if face.match and face.match.id != person.id:
            detail = f"{face.filename}: This face is recognised as {face.match.name} ({face.match.id})."
            yield Notice("similar_to_other_person", detail)


def _disagreements(recognizer: Recognizer, faces: Sequence[_NewFace]) -> Iterator[Notice]:
    """A new person has no samples to check against, but their first photos can be checked against one another."""
    if len(faces) < 2:
        return
    vectors = np.array([face.vector for face in faces])
    for index, face in enumerate(faces):
        others = PersonFeatures.of(np.delete(vectors, index, axis=0), recognizer.extractor)
        if recognizer.is_somebody_else(vectors[index], others):
            yield Notice("photos_disagree", f"{face.filename}: This does not look like the person in the other photos.")
