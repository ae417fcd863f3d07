"""From a picture to its faces."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from markovface.core.domain import DetectorKind
from markovface.core.errors import TooLargeError
from markovface.core.limits import MAX_FACES
from markovface.core.timing import stage
from markovface.pipeline.fitting import SURE, Face, fit, unaligned_face
from markovface.pipeline.passes import EXPECTED_LOG_ODDS, PASSES, STRICT_LOG_ODDS, Pass, Search
from markovface.vision.asm.face_check import FaceCheck
from markovface.vision.asm.general import GeneralModel
from markovface.vision.detection.base import Detection, Detector
from markovface.vision.detection.cascade import USUAL_BOX_UNITS, Cascade
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.picture import Picture

# The height of the smallest face that is sought.
_USUAL_PIXELS = 40
_LARGE_PHOTO_SHARE = 1 / 30  # of the shorter side, if that is more
_SMALL_PHOTO_SHARE = 1 / 10  # if that is less
_ROLLED_SHARE = 1 / 6  # for a face that is not upright, unless a request or the setting names a size
_MIN_PIXELS = 22  # however small the photo
_MIN_ASKED_PIXELS = 12  # whatever a request asks for
_MAX_FACE_POSITIONS = 20_000  # how often that face may fit into the photo; bounds the work on a panorama
_SIZE_TOLERANCE = 0.7  # a face is reported from this share of that height, since a box's height is a matter of taste

_CERTAIN_LOG_ODDS = 2 * SURE  # above this, further detections of an aligned face are not fitted
_MIN_VISIBLE_SHARE = 0.6  # of an unaligned face's box that must lie inside the photo
_MAX_SIZE_RATIO = 1.6  # of two detectors' detections, for both to be the same face
_OPINION_WEIGHT = 0.25  # of the cascade's log odds, which spread that much wider than YuNet's
_SAME_FACE_OVERLAP = 0.5  # boxes that share more of the smaller one's area show the same face
_MAX_CACHED_FACES = 16  # with more faces, their channel maps are made again when needed instead of kept
_MOST_DOUBTFUL = 4  # of one photo, since each costs as much as a face
_BYSTANDER_SHARE = 0.5  # of the main face's height
_PEER_SHARE = 0.85


@dataclass(frozen=True, eq=False)
class Findings:
    """What a picture holds."""

    faces: Sequence[Face]  # largest first
    doubtful: Sequence[Face] = ()  # without a shape and too uncertain to report; likeliest first


@dataclass(frozen=True, eq=False)
class FaceFinder:
    """Finds the faces in a picture, and aligns those that GP-ASM fits. Threads may share it."""

    general: GeneralModel
    check: FaceCheck
    cascade: Cascade
    detector: Detector  # the cascade, or another
    smallest: float | None = None  # the minimum face height as a share of the shorter side, in place of the usual
    passes: Sequence[Pass] = tuple(PASSES.values())
    min_face: int | None = None  # the same in pixels, for a request that names none. It outranks `smallest`

    @property
    def kind(self) -> DetectorKind:
        return DetectorKind.HAAR if self.detector is self.cascade else DetectorKind.YUNET

    def min_face_height(self, picture: Picture, asked: int | None = None) -> float:
        """In pixels. `asked` is a request's own."""
        side = min(picture.width, picture.height)
        usual = min(_SMALL_PHOTO_SHARE * side, max(_USUAL_PIXELS, _LARGE_PHOTO_SHARE * side))
        unasked = max(self.smallest * side if self.smallest else usual, _MIN_PIXELS)
        affordable = math.sqrt(picture.width * picture.height / _MAX_FACE_POSITIONS)
        return max(asked or self.min_face or unasked, _MIN_ASKED_PIXELS, affordable)

    def find(self, picture: Picture, expected: Sequence[Similarity] = (), min_face: int | None = None) -> list[Face]:
        """Every face, largest first. `expected` are the places of faces in the previous video frame."""
        return [*self.look(picture, expected, min_face).faces]

    def look(self, picture: Picture, expected: Sequence[Similarity] = (), min_face: int | None = None) -> Findings:
        """The same, with what may be a face."""
        height, side = self.min_face_height(picture, min_face), min(picture.width, picture.height)
        if side < _SIZE_TOLERANCE * _MIN_VISIBLE_SHARE * height:  # the scans would pad such a strip many times over
            return Findings([])
        rolled = height if min_face or self.min_face or self.smallest else max(height, _ROLLED_SHARE * side)
        search = Search(picture, self.detector, self.cascade, height, rolled, expected)
        for step in self.passes:
            if step.when(search):
                with stage("detect"):
                    detections = step.look(search)
                refused = self._add(search, detections, step.min_log_odds)
                search.refused += refused if step.leaves_doubt else []
        faces = [face for face in search.faces if not _is_clothing(face, search.faces)]
        return Findings(sorted(faces, key=lambda face: -face.box.area), self._doubtful(search))

    def in_box(self, picture: Picture, box: Box) -> Face:
        """The face in a box that the caller drew."""
        with stage("detect"):
            guess = Detection(Similarity(math.sqrt(box.area) / USUAL_BOX_UNITS, box.centre), 0)
            best = next(iter(self.cascade.inside(picture, box)), guess)
        with stage("align"):
            face = fit(picture, replace(best, log_odds=max(best.log_odds, SURE)), self.general, self.check)
        return replace(face or unaligned_face(picture, self._with_points(picture, best), self.general.mean), box=box)

    def _add(self, search: Search, detections: Sequence[Detection], min_log_odds: float) -> list[Detection]:
        """Fit each detection and add it to the faces. Of two that overlap, the one of higher `_priority` stays.

        Returns those that fall short.
        """
        faces, refused = search.faces, []
        if len(faces) + sum(detection.log_odds > 0 for detection in detections) > MAX_FACES:
            raise TooLargeError("too_many_faces", f"The photo has more than {MAX_FACES} faces. Send it in parts.")
        for detection in detections:
            if detection.height < _SIZE_TOLERANCE * search.min_height or any(
                known.alignment and known.log_odds > _CERTAIN_LOG_ODDS and is_same(known.box, detection.box)
                for known in faces
            ):
                continue
            with stage("align"):
                face = fit(search.picture, detection, self.general, self.check)
                face = face or self._unaligned(search.picture, detection)
            if face is None or face.box.area == 0 or face.log_odds <= min_log_odds:
                refused.append(detection)
                continue
            rivals = [other for other in faces if is_same(other.box, face.box)]
            if all(_priority(face) > _priority(other) for other in rivals):
                faces[:] = [*(other for other in faces if other not in rivals), face]
            if len(faces) > _MAX_CACHED_FACES:
                face.marks.frame.release()
        return refused

    def _doubtful(self, search: Search) -> list[Face]:
        """One for each place at which a detection was refused, and no face was found."""
        doubtful: list[Face] = []
        for detection in search.refused:
            if len(doubtful) == _MOST_DOUBTFUL:
                break
            face = unaligned_face(search.picture, detection, self.general.mean)
            if face.box.area and not any(is_same(face.box, other.box) for other in (*search.faces, *doubtful)):
                doubtful.append(face)
        return doubtful

    def _unaligned(self, picture: Picture, detection: Detection) -> Face | None:
        """A face without a shape, such as a profile, if enough of it is in the picture."""
        detection = detection if detection.points is None else self._second_opinion(picture, detection)
        face = unaligned_face(picture, self._with_points(picture, detection), self.general.mean)
        return face if face.box.area > _MIN_VISIBLE_SHARE * detection.box.area else None

    def _with_points(self, picture: Picture, detection: Detection) -> Detection:
        """YuNet may know five points of a face that only the cascade has found."""
        if detection.points is not None or self.detector is self.cascade:
            return detection
        seen = self.detector.refine_boxes(picture, [detection.place], -math.inf)
        return replace(detection, points=seen[0].points) if seen else detection

    def _second_opinion(self, picture: Picture, detection: Detection) -> Detection:
        """YuNet's detection with the cascade's evidence, and at its place, on which the pose models were trained."""
        near = [
            found
            for found in self.cascade.inside(picture, detection.box)
            if 1 / _MAX_SIZE_RATIO < found.height / detection.height < _MAX_SIZE_RATIO
        ]
        opinion = min(max(near[0].log_odds if near else -math.inf, -_CERTAIN_LOG_ODDS), _CERTAIN_LOG_ODDS)
        log_odds = detection.log_odds + _OPINION_WEIGHT * opinion
        if opinion > EXPECTED_LOG_ODDS:
            return replace(detection, place=near[0].place, log_odds=log_odds)
        # Only the cascade knows an upside-down face from a profile, so without it this face is not sure.
        return replace(detection, log_odds=min(log_odds, SURE))


def is_same(first: Box, second: Box) -> bool:
    """Whether two boxes show one face."""
    return first.overlap(second) > _SAME_FACE_OVERLAP


def central(faces: Sequence[Face], picture: Picture) -> Face:
    """The face nearest to the centre of the picture, but not a bystander far in the background."""
    side, tallest = min(picture.width, picture.height), max(face.height for face in faces)
    near = (face for face in faces if face.height >= min(_BYSTANDER_SHARE * tallest, _SMALL_PHOTO_SHARE * side))
    return min(near, key=lambda face: abs(face.box.centre - picture.bounds.centre))


def subjects(faces: Sequence[Face]) -> list[Face]:
    """Those of a photo's faces that it may be a photo of: no bystander and, beside a sure face, no doubtful one.

    The tallest only gives way to a sure face of about its size, so that a clear bystander never stands in for a
    subject who is hard to see.
    """
    tallest = max(faces, key=lambda face: face.height)
    sure = [face for face in faces if face.log_odds > SURE and face.height >= _BYSTANDER_SHARE * tallest.height]
    return sure if any(face.height >= _PEER_SHARE * tallest.height for face in sure) else [tallest, *sure]


def _is_clothing(face: Face, others: Sequence[Face]) -> bool:
    """Whether an uncertain face lies on somebody's chest, and is far larger than their head."""
    if face.alignment or face.log_odds > STRICT_LOG_ODDS:
        return False
    places = (face.place.then(other.place.inverse) for other in others if other.alignment)
    return any(p.scale > _MAX_SIZE_RATIO and abs(p.shift.real) < 1.5 and 2.5 < p.shift.imag < 7 for p in places)


def _priority(face: Face) -> float:
    """Ranks overlapping faces: the log odds, with a bonus for being aligned."""
    return face.log_odds + (SURE if face.alignment else 0)
