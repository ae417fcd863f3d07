"""From a picture to its faces."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from markovface.core.errors import TooLargeError
from markovface.core.limits import MAX_FACES
from markovface.core.timing import stage
from markovface.pipeline.fitting import SURE, Face, fit, unaligned_face
from markovface.vision.asm.face_check import FaceCheck
from markovface.vision.asm.general import GeneralModel
from markovface.vision.detection import haar
from markovface.vision.detection.base import FACE_HEIGHT, Detection, Detector
from markovface.vision.detection.cascade import Cascade
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.picture import Picture

_LEAST_PIXELS = 22
_MOST_SPOTS = 20_000  # how often the smallest face fits into the photo. Bounds the work on a panorama or a strip
_TILT = 70  # degrees; a detector itself copes with about 45
_STRIP = 4  # a photo so many times as long as wide is only turned by quarters, or the scan would be mostly empty
_COMPANION = 0.6  # a face on its side, beside upright ones, is sought down to this share of their size
# The log odds that a face needs if no shape fits it. Most false alarms are small, and a face in a video was just there.
_PROFILE, _SMALL_PROFILE, _EXPECTED = 2.0, 9.0, -2.5
_SMALL = 1.6  # times the least height
_SAME_SPOT = 0.5  # overlap
_BOX_UNITS = (2.1, 2.7, 3.5, 4.5)  # the root of a given box's area, from brows-to-chin to head and shoulders
_CROWD = 8  # with more faces, their maps are made again when needed instead of kept


@dataclass(frozen=True, eq=False)
class FaceFinder:
    general: GeneralModel
    check: FaceCheck
    cascade: Cascade
    detector: Detector  # the cascade, or another
    smallest: float = 0.1  # of the picture's shorter side

    def find(self, picture: Picture, expected: Sequence[Similarity] = ()) -> list[Face]:
        """Every face, largest first. `expected` are the places of faces in the frame before."""
        side, area = min(picture.width, picture.height), picture.width * picture.height
        least = _least(picture, self.smallest)
        tilt = _TILT if area < _STRIP * side**2 else 90
        faces: list[Face] = []

        def search(detector: Detector, height: float, *rolls: float) -> None:
            with stage("detect"):
                detections = [s for roll in rolls for s in detector.detect(picture, height, roll)]
            self._add(picture, detections, faces, least, _PROFILE if rolls == (0,) else _SMALL_PROFILE)

        def sure_heights() -> list[float]:
            return [face.place.scale * FACE_HEIGHT for face in faces if face.log_odds > SURE]

        search(self.detector, least, 0)
        self._add(picture, self.cascade.refine_boxes(picture, expected), faces, 0, _EXPECTED)
        if heights := sure_heights():
            search(self.cascade, max(least, _COMPANION * min(heights)), -tilt, tilt)
        else:
            search(self.detector, least, -tilt, tilt, 180)
        if not sure_heights() and side > least:
            self._add(picture, self._inside(picture, picture.bounds)[:1], faces, least, _SMALL_PROFILE)
        if not faces:
            search(haar.ViolaJones(), least, 0)
        return sorted(faces, key=lambda face: -face.box.area)

    def in_box(self, picture: Picture, box: Box) -> Face:
        """The face in a box that the caller drew."""
        with stage("detect"):
            detections = self._inside(picture, box)
        best = (
            detections[0] if detections else Detection(Similarity(math.sqrt(box.area) / _BOX_UNITS[1], box.centre), 0)
        )
        with stage("align"):
            face = fit(picture, replace(best, log_odds=max(best.log_odds, SURE)), self.general, self.check)
        if face is None and self.detector is not self.cascade:  # it may know five points of the face
            others = self.detector.detect(picture, max(best.box.height / 3, _least(picture, 0)))
            best = replace(best, points=next((s.points for s in others if s.box.overlap(best.box) > _SAME_SPOT), None))
        return replace(face or unaligned_face(picture, best, self.general.mean), box=box)

    def _inside(self, picture: Picture, box: Box) -> list[Detection]:
        """The likeliest places for a face that fills a good part of a box."""
        units = [math.sqrt(box.area) / share for share in _BOX_UNITS]
        starts = [Similarity(unit, box.centre) for unit in units]
        if max(box.width, box.height) < 10 * min(box.width, box.height):
            starts += self.cascade.proposals(picture, box, FACE_HEIGHT * units[-1] / 2, FACE_HEIGHT * units[0] * 1.3)
        return [s for s in self.cascade.refine_boxes(picture, starts, -math.inf) if box.overlap(s.box) > _SAME_SPOT]

    def _add(
        self, picture: Picture, detections: Sequence[Detection], faces: list[Face], least: float, bar: float
    ) -> None:
        """Of two faces on one spot the better stays: an aligned one, or else the surer."""
        if len(faces) + sum(detection.log_odds > 0 for detection in detections) > MAX_FACES:
            raise TooLargeError("too_many_faces", f"The photo has more than {MAX_FACES} faces. Send it in parts.")
        for detection in detections:
            if any(f.alignment and f.log_odds > 2 * SURE and f.box.overlap(detection.box) > _SAME_SPOT for f in faces):
                continue
            with stage("align"):
                face = fit(picture, detection, self.general, self.check) or self._turned(picture, detection, least, bar)
            if face is None or face.box.area == 0:
                continue
            rivals = [other for other in faces if other.box.overlap(face.box) > _SAME_SPOT]
            if all(_merit(face) > _merit(other) for other in rivals):
                faces[:] = [*(other for other in faces if other not in rivals), face]
            if len(faces) > _CROWD:
                face.marks.frame.release()

    def _turned(self, picture: Picture, detection: Detection, least: float, bar: float) -> Face | None:
        if detection.points is not None:  # the pose models are used to the cascade's places
            near = [
                s for s in self._inside(picture, detection.box) if 0.6 < s.place.scale / detection.place.scale < 1.6
            ]
            if near and near[0].log_odds > _EXPECTED:
                detection = replace(detection, place=near[0].place)
            else:  # only the cascade knows an upside-down face from a profile, so without it this face is not sure
                detection = replace(detection, log_odds=min(detection.log_odds, SURE))
        elif detection.place.scale * FACE_HEIGHT < _SMALL * least:
            bar = _SMALL_PROFILE
        face = unaligned_face(picture, detection, self.general.mean)
        return face if detection.log_odds > bar and face.box.area > 0.6 * detection.box.area else None


def central(faces: Iterable[Face], picture: Picture) -> Face:
    return min(faces, key=lambda face: abs(face.box.centre - picture.bounds.centre))


def _least(picture: Picture, share: float) -> float:
    """The height in pixels of the smallest face that is sought."""
    spot = math.sqrt(picture.width * picture.height / _MOST_SPOTS)
    return max(share * min(picture.width, picture.height), _LEAST_PIXELS, spot)


def _merit(face: Face) -> float:
    return face.log_odds + (SURE if face.alignment else 0)
