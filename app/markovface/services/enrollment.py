"""Enrollment: photos in, a retrained person out, all or nothing."""

import hashlib
import math
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import Enum, auto
from pathlib import PureWindowsPath

from markovface.core.domain import Details, Metadata, Person, Reason, Sample, Select, Upload
from markovface.core.errors import InputError, NotFoundError, RefusedError, TooLargeError
from markovface.core.limits import MAX_PHOTOS_PER_REQUEST
from markovface.core.names import clean_external_id, clean_metadata, clean_name
from markovface.pipeline.engine import Study
from markovface.pipeline.index import Entry, Index
from markovface.pipeline.search import Query, around
from markovface.pipeline.stored_face import cut_out
from markovface.services import editing, identities
from markovface.services.editing import Edit, NewPerson, StudiedSample
from markovface.services.faces import Photo, one_face, require_sample
from markovface.services.gallery import Gallery, Snapshot
from markovface.storage.collections import Status
from markovface.storage.transaction import Contents
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.box import Box
from markovface.vision.labels.pairing import pair
from markovface.vision.matching.pooling import FeatureSums
from markovface.vision.matching.records import FaceFeatures

_FILENAME_LENGTH = 255
_MOST_CACHED_FACES = 16  # with more, their channel maps are made again when needed instead of kept


class Check(Enum):
    """Which photos are refused as somebody else's."""

    STRICT = auto()  # those that do not pass as the person, and clear outsiders among a new person's
    LENIENT = auto()  # only those that are recognised as another enrolled person
    NONE = auto()


@dataclass(frozen=True)
class Request:
    """Photos of one person, who is known by `person_id`, by `external_id` or else by `name`."""

    images: Sequence[Upload]
    name: str | None = None
    person_id: str | None = None
    landmarks: Sequence[Upload] = ()
    check: Check = Check.STRICT
    select: Select = Select.ONLY
    min_face: int | None = None
    external_id: str | None = None
    metadata: Metadata | None = None  # replaces the person's
    box: Box | None = None  # of the face in the only photo


@dataclass(frozen=True)
class Notice:
    """A warning, mostly about one photo that was enrolled all the same."""

    code: str
    filename: str | None
    detail: str


@dataclass(frozen=True)
class Enrolled:
    """The person afterwards, and the sample of each different photo of the request."""

    person: Person
    samples: Sequence[Sample]
    warnings: Sequence[Notice]


@dataclass(frozen=True, eq=False)
class _Face:
    studied: StudiedSample
    study: Study
    matches: Sequence[Entry] = ()  # whom /recognize would have named, or the two between whom it could not choose

    @property
    def sample(self) -> Sample:
        return self.studied.sample

    @property
    def features(self) -> FaceFeatures:
        return self.studied.contribution.features


@dataclass(frozen=True, eq=False)
class Examined:
    """A request whose photos have been looked at, with the models and the persons of one moment."""

    request: Request
    status: Status
    faces: Sequence[_Face]
    refusals: Sequence[InputError]


@dataclass(frozen=True)
class Enrollment:
    """Enrolls in two steps: `examine` computes and waits for no writer, and `store` may wait but hardly computes."""

    gallery: Gallery

    def enroll(self, request: Request) -> Enrolled:
        return self.store(self.examine(request))

    def examine(self, request: Request) -> Examined:
        request = _cleaned(request)
        if not request.images:
            raise InputError("no_images", "Send at least one photo in `images`.")
        if max(len(request.images), len(request.landmarks)) > MAX_PHOTOS_PER_REQUEST:
            raise TooLargeError("too_many_photos", f"One request takes at most {MAX_PHOTOS_PER_REQUEST} photos.")
        if request.box and (len(request.images) > 1 or request.landmarks):
            raise InputError("bad_box", "`box` goes with a single photo, and without landmarks.")
        return self.gallery.with_snapshot(lambda now: _examine(request, now))

    def examine_samples(self, request: Request, samples: Sequence[Sample]) -> Examined:
        """The same for faces that have been cut out already, in place of the request's photos."""
        request = _cleaned(request)

        def attempt(now: Snapshot) -> Examined:
            faces, refusals = [], []
            for sample in samples:
                try:
                    faces.append(_study(sample, math.inf, now))
                except InputError as error:
                    refusals.append(error)
            return Examined(request, now.status, _matched(faces, now), refusals)

        return self.gallery.with_snapshot(attempt)

    def store(self, examined: Examined) -> Enrolled:
        gallery = self.gallery.pinned(examined.status)

        def attempt(now: Snapshot) -> Enrolled:
            faces = examined.faces
            if now.status.tag != examined.status.tag:
                faces = _matched([_study(face.sample, math.inf, now) for face in faces], now)
            elif now.status != examined.status:  # somebody who was enrolled in the meantime may be the same person
                faces = _matched(faces, now)
            planner = _Planner(replace(examined, faces=faces), now)
            return Enrolled(editing.apply(gallery.store, now, planner.plan), planner.samples, planner.warnings)

        return gallery.with_snapshot(attempt)


def _cleaned(request: Request) -> Request:
    if (request.name is None and request.external_id is None) == (request.person_id is None):
        raise InputError("name_or_id", "Send `name`, `external_id` or both; or else `person_id` alone.")
    return replace(
        request,
        name=None if request.name is None else clean_name(request.name),
        external_id=None if request.external_id is None else clean_external_id(request.external_id),
        metadata=None if request.metadata is None else clean_metadata(request.metadata),
    )


def _examine(request: Request, now: Snapshot) -> Examined:
    """Every file is tried, so that all faults are listed. The result holds no photo."""
    labels, refusals = pair([image.filename for image in request.images], request.landmarks)
    faces = []
    for image, marks in zip(request.images, labels, strict=True):
        try:
            faces.append(
                _study(*_cut_out(Photo(image, marks, request.box, request.min_face), request.select, now), now)
            )
            if len(faces) > _MOST_CACHED_FACES:
                faces[-1].study.marks.frame.release()
        except InputError as error:
            refusals.append(InputError(error.code, error.cause, error.filename))  # whose traceback holds no photo
    return Examined(replace(request, images=(), landmarks=()), now.status, _matched(faces, now), refusals)


def _cut_out(photo: Photo, select: Select, now: Snapshot) -> tuple[Sample, float]:
    """Also the finder's log odds. The photo is let go of before the next is decoded."""
    (found,) = one_face(photo, now.engine.finder, select, partial=now.engine.enrolls_profiles).faces
    image = photo.upload
    labelled = landmarks.known(photo.labels.labels.shape) if photo.labels else None
    filename, digest = PureWindowsPath(image.filename).name[:_FILENAME_LENGTH], hashlib.sha256(image.data).hexdigest()
    return Sample(uuid.uuid4().hex, filename, digest, cut_out(found.marks, labelled), datetime.now(UTC)), found.log_odds


def _study(sample: Sample, log_odds: float, now: Snapshot) -> _Face:
    study = now.engine.study(sample.face, log_odds)
    require_sample(study, sample.filename)
    if not study.observation.is_face:
        detail = "No face was found for certain. If there is one, send landmarks with the photo: the two eyes will do."
        raise InputError("no_face", detail, sample.filename)
    studied = StudiedSample(replace(sample, quality=study.quality), study.contribution)
    return _Face(studied, study)


def _matched(faces: Sequence[_Face], now: Snapshot) -> list[_Face]:
    index = around([face.features for face in faces], now.index)
    return [replace(face, matches=_matches(face.study, index, now)) for face in faces]


def _matches(study: Study, index: Index, now: Snapshot) -> list[Entry]:
    found = now.engine.recognizer.identify(study.observation, study.marks, index, now.model_of, Query(top_k=2))
    study.marks.frame.release()
    count = 1 if found.match else 2 if found.reason is Reason.AMBIGUOUS else 0
    return [candidate.entry for candidate in found.candidates[:count]]


class _Planner:
    """Works out an enrollment's edit from what is stored. `samples` and `warnings` are those of the last plan."""

    def __init__(self, examined: Examined, now: Snapshot) -> None:
        self._examined, self._now = examined, now
        self.samples: list[Sample] = []
        self.warnings: list[Notice] = []

    def plan(self, contents: Contents) -> Edit:
        request, person = self._examined.request, self._person(contents)
        digests = [face.sample.digest for face in self._examined.faces]
        known = contents.samples.by_digest(person, digests) if isinstance(person, Person) else {}
        faces = self._changing(known)
        totals = editing.totals_of(contents, person, self._now)
        own_id = person.id if isinstance(person, Person) else None
        others = [face for face in faces if face.matches and all(entry.id != own_id for entry in face.matches)]
        if refusals := [
            *self._examined.refusals,
            *self._other_people(faces, others, totals.features if totals else None),
        ]:
            raise RefusedError(refusals)

        for face in others:
            names = " or ".join(f"{entry.name} ({entry.id})" for entry in face.matches)
            self._warn("similar_to_other_person", face, f"This face is recognised as {names}.")
        if not totals and request.check is not Check.LENIENT:
            for index in self._now.engine.membership.doubtful([face.features for face in faces]):
                self._warn("photos_disagree", faces[index], "This does not look like the person in the other photos.")
        added = [face.studied for face in faces if face.sample.digest not in known]
        replaced = [
            replace(face.studied, sample=replace(old, face=face.sample.face, quality=face.sample.quality))
            for face in faces
            if (old := known.get(face.sample.digest))
        ]
        stored = known | {one.sample.digest: one.sample for one in (*added, *replaced)}
        self.samples = [stored[digest] for digest in dict.fromkeys(digests)]
        if isinstance(person, NewPerson):
            return Edit(person, added, replaced)
        if request.name not in (None, person.name):
            detail = f"The person with this external id is named {person.name}, and keeps that name."
            self.warnings.append(Notice("name_differs", None, detail))
        metadata = person.metadata if request.metadata is None else request.metadata
        details = identities.changed(person, replace(person.details, metadata=metadata))
        return Edit(person, added, replaced, details=details)

    def _person(self, contents: Contents) -> Person | NewPerson:
        request = self._examined.request
        if request.person_id is not None:
            return contents.persons.get(request.person_id)
        if request.external_id is None:
            person = identities.named(contents, str(request.name))
        else:
            person = contents.persons.with_external_id(request.external_id)
        if person is None and request.name is None:
            raise NotFoundError(
                "person_not_found", "Nobody has this external id. To create the person, send `name` too."
            )
        return person or NewPerson(Details(str(request.name), request.external_id, request.metadata or {}))

    def _changing(self, known: dict[str, Sample]) -> list[_Face]:
        """One face for each photo that is new, or that comes again with landmarks, which replace the stored ones."""
        self.warnings = []
        faces: dict[str, _Face] = {}
        for face in self._examined.faces:
            repeated = face.sample.digest in known or face.sample.digest in faces
            if repeated:
                self._warn("duplicate_photo", face, "This person already has this photo.")
            if not repeated or face.sample.face.labelled.any():
                faces[face.sample.digest] = face
        return list(faces.values())

    def _other_people(
        self, faces: Sequence[_Face], others: Sequence[_Face], own: FeatureSums | None
    ) -> Iterator[InputError]:
        """`others` are the faces that are recognised as somebody else, and `own` the person's stored samples."""
        check, membership = self._examined.request.check, self._now.engine.membership
        features, causes = [face.features for face in faces], {}
        if check is Check.STRICT and own:
            cause = "This does not pass as the person enrolled under this name."
            causes = {faces[i]: cause for i in membership.not_passing(features, own)}
        elif check is Check.STRICT:
            cause = "This is clearly not the person in the other photos."
            causes = {faces[i]: cause for i in membership.outsiders(features)}
        if check is not Check.NONE and own:
            decision = membership.decision
            unlike = (
                f for f in others if decision.stranger_rate(f.features, own.features()) > decision.false_match_rate
            )
            causes |= dict.fromkeys(unlike, "This is recognised as another enrolled person.")
        for face in (face for face in faces if face in causes):
            yield InputError(
                "different_person", f"{causes[face]} Send force=true to add it anyway.", face.sample.filename
            )

    def _warn(self, code: str, face: _Face, detail: str) -> None:
        self.warnings.append(Notice(code, face.sample.filename, f"{face.sample.filename}: {detail}"))
