"""Stores the faces of a photo or a video as sightings, if the caller asked for that."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from markovface.core.arrays import unit_rows
from markovface.core.domain import Reason
from markovface.pipeline.recognizer import Candidate
from markovface.pipeline.sighting import Capture, Occasion, Sighting
from markovface.services import retention
from markovface.services.archivist import Archivist
from markovface.services.gallery import Gallery, Snapshot
from markovface.services.upkeep import Upkeep
from markovface.storage.backlog import Task
from markovface.storage.collections import Status
from markovface.storage.transaction import Contents

_SAME_BOX = 0.5  # the share of the smaller box that lies in the other
_SAME_TRACK = 0.6  # the cosine between the best views of one track, at two frame rates
_SAME_FACE = 0.85  # and between the same face in two versions of a file


@dataclass(frozen=True)
class KeepRequest:
    """What a caller says about a file whose faces are to be kept."""

    source: str
    seen_at: datetime | None = None  # of a photo, or of a video's start. By default now
    seconds: float | None = None  # that the photo's face stayed before a camera
    stamp: str | None = None  # of this version of the file at `source`
    may_erase: bool = False  # the sightings of its earlier versions
    is_usual: bool = True  # whether its faces are recognised as the collection's are. If not, they are named later


@dataclass(frozen=True, eq=False)
class Seen:
    """A face that is to be kept, and what recognition made of it at some state of the collection."""

    capture: Capture
    match: Candidate | None
    reason: Reason | None
    status: Status


class Keeping:
    """Keeps the faces of one file, at once or in parts. Use it from one thread at a time."""

    def __init__(self, gallery: Gallery, archivist: Archivist, upkeep: Upkeep, request: KeepRequest, digest: str):
        """`digest` is the file's."""
        self._gallery, self._archivist, self._upkeep, self._request = gallery, archivist, upkeep, request
        self._origin = hashlib.sha256(f"{digest} {request.source}".encode()).hexdigest()
        self._time = request.seen_at or datetime.now(UTC)
        self._own: set[int] = set()  # the sightings that stand for faces of this upload

    def of_photo(self) -> Occasion:
        seconds = self._request.seconds
        if seconds is None:
            return Occasion(self._request.source, self._origin, self._time)
        # A frame can hold the best views of two visits, and a still picture can come again.
        origin = hashlib.sha256(f"{self._origin} {self._time.timestamp()}".encode()).hexdigest()
        return Occasion(self._request.source, origin, self._time, 0, seconds, is_visit=True)

    def of_track(self, start: float, end: float) -> Occasion:
        time = self._time + timedelta(seconds=start if self._request.seen_at else 0)
        return Occasion(self._request.source, self._origin, time, start, end)

    def store(self, faces: Sequence[Seen], *, is_last: bool = True) -> list[str | None]:
        """Returns each one's id: that of an earlier sighting if the file came before, and None if it is too old."""
        if not (faces or (is_last and self._request.stamp)):
            return []

        def attempt(now: Snapshot) -> tuple[list[Sighting | None], bool]:
            current = [face if face.status.tag == now.tag else _observed_again(face, now) for face in faces]
            with gallery.store.write() as contents:
                now.require_served(contents)
                return self._write(contents, current), is_last and self._supersede(contents)

        gallery = self._gallery = self._gallery.pinned(faces[0].status) if faces else self._gallery
        kept, erased = gallery.with_snapshot(attempt)
        self._archivist.start()
        if erased:
            self._upkeep.after_erasure()
        return [one.id if one else None for one in kept]

    def _write(self, contents: Contents, faces: Sequence[Seen]) -> list[Sighting | None]:
        cutoff, kept = retention.cutoff(contents.status.collection.settings), list[Sighting | None]()
        earlier = contents.sightings.of_origin(faces[0].capture.occasion.origin) if faces else []
        for face in faces:
            if cutoff and face.capture.occasion.seen_at <= cutoff:
                kept.append(None)
                continue
            sighting = kept_before(contents, face.capture, [one for one in earlier if one.key not in self._own])
            if sighting is None:
                is_current = face.status.collection.revision == contents.status.collection.revision
                is_current &= face.status.tag == contents.status.tag and self._request.is_usual
                task = Task.GROUP if is_current else Task.NAME
                earlier.append(sighting := add(contents, face.capture, task, earlier))
                if is_current and (face.match or face.reason is Reason.AMBIGUOUS):
                    who = (face.match.entry.key, face.match.confidence) if face.match else (None, None)
                    if contents.names.decide(sighting.key, *who, contested=not face.match):
                        contents.backlog.settle(sighting.key)
            self._own.add(sighting.key)
            kept.append(sighting)
        return kept

    def _supersede(self, contents: Contents) -> bool:
        """Returns whether anything was erased. A correction passes to the same face in the new version."""
        request = self._request
        if request.stamp is None:
            return False
        old = contents.sightings.superseded(request.source, self._origin)
        if old and not request.may_erase:  # so a scan that may erase them does not skip the file
            return False
        if contents.stamps.put(request.source, request.stamp):
            self._upkeep.start()
        new = contents.measures.of(self._own) if old else []
        for sighting in old:
            for before in contents.measures.of([sighting.key]):
                cosines = {one.key: unit_rows(one.features.vector) @ unit_rows(before.features.vector) for one in new}
                if cosines and cosines[heir := max(cosines, key=cosines.__getitem__)] > _SAME_FACE:
                    contents.names.inherit(heir, sighting)
        return bool(contents.sightings.withdraw([sighting.key for sighting in old]))


def add(
    contents: Contents, capture: Capture, task: Task, of_origin: Sequence[Sighting], sighting_id: str | None = None
) -> Sighting:
    """`of_origin` are the stored sightings of the same file."""
    occasion = capture.occasion
    others = [*of_origin, *(contents.sightings.visits_around(occasion) if occasion.is_visit else ())]
    beside = {one.key for one in others if one.occasion.coincides(occasion)}
    sighting = contents.sightings.add(capture, task, beside, sighting_id)
    contents.measures.add(sighting.key, str(contents.status.tag), capture.observation)
    return sighting


def kept_before(contents: Contents, capture: Capture, of_origin: Sequence[Sighting]) -> Sighting | None:
    """The same face among the sightings of the same file, which may have been searched with other options."""
    occasion, face = capture.occasion, capture.observation
    together = [one for one in of_origin if one.occasion.coincides(occasion)]
    overlaps = {one: one.box.overlap(face.box) for one in together if one.occasion.start == occasion.start}
    if overlaps and overlaps[best := max(overlaps, key=overlaps.__getitem__)] > _SAME_BOX:
        return best
    if occasion.start is not None and not occasion.is_visit and face.features:
        for other in contents.measures.of([one.key for one in together]):
            if unit_rows(other.features.vector) @ unit_rows(face.features.vector) > _SAME_TRACK:
                return next(one for one in together if one.key == other.key)
    return None


def _observed_again(face: Seen, now: Snapshot) -> Seen:
    """With the models that a rebuild has switched to."""
    before, again = face.capture.observation, now.engine.observe_stored(face.capture.face)
    observation = replace(before, quality=again.quality, features=again.features)
    return replace(face, capture=replace(face.capture, observation=observation))
