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

_MIN_FACE_PIXELS = 22  # height of the smallest face that is ever sought
_MAX_FACE_POSITIONS = 20_000  # how often the smallest face may fit into the photo; bounds the work on a panorama
_SIDEWAYS_ROLL = 70  # degrees, of the scans for heads on their side; a detector itself copes with about 45
_STRIP_ASPECT = 4  # from this ratio of sides those scans use 90°, since a slanted view would be mostly empty
_SIDEWAYS_MIN_SHARE = 0.6  # they seek faces down to this share of the smallest sure face's height

# The detector's log odds that a face needs if no shape fits it.
_PROFILE_LOG_ODDS = 2.0  # in the upright scan
_STRICT_LOG_ODDS = 9.0  # for a small face, as most false alarms are, and in the rolled and whole-photo searches
_EXPECTED_LOG_ODDS = -2.5  # where the previous video frame, or another detector, has a face

_CERTAIN_LOG_ODDS = 2 * SURE  # above this, further detections of an aligned face are not fitted
_MIN_VISIBLE_SHARE = 0.6  # of an unaligned face's box that must lie inside the photo
_MIN_SIZE_RATIO = 0.6  # of the cascade's detection to another detector's, for both to be the same face
_MAX_SIZE_RATIO = 1.6  # the upper end of that range
_SMALL_FACE = 1.6  # a face is small below this multiple of the minimum height
_SAME_FACE_OVERLAP = 0.5  # boxes that share more of the smaller one's area show the same face
_BOX_UNITS = (2.1, 2.7, 3.5, 4.5)  # sqrt(area) of a given box in face units, from brows-to-chin to head and shoulders
_MAX_CACHED_FACES = 8  # with more faces, their channel maps are made again when needed instead of kept
_MAX_BOX_ASPECT = 10  # a given box is only scanned if the ratio of its sides is below this
_BOX_SCAN_BELOW = 2  # that scan starts this factor below the smallest face height that _BOX_UNITS implies
_BOX_SCAN_ABOVE = 1.3  # and ends this factor above the largest
_REDETECT_BELOW = 3  # another detector, asked for a face's five points, starts this factor below its height


@dataclass(frozen=True, eq=False)
class FaceFinder:
    """Finds the faces in a picture, and aligns those that GP-ASM fits. Threads may share it."""

    general: GeneralModel
    check: FaceCheck
    cascade: Cascade
    detector: Detector  # the cascade, or another
    smallest: float = 0.1  # the minimum face height, as a share of the picture's shorter side

    def find(self, picture: Picture, expected: Sequence[Similarity] = ()) -> list[Face]:
        """Every face, largest first. `expected` are the places of faces in the previous video frame.

        The passes are: upright; at the expected places; sideways, and upside down too if no face is sure; one face
        that fills the photo, if still none is sure; and the Haar cascade, if nothing was found at all.
        """
        side, area = min(picture.width, picture.height), picture.width * picture.height
        min_face_height = _min_face_height(picture, self.smallest)
        tilt = _SIDEWAYS_ROLL if area < _STRIP_ASPECT * side**2 else 90
        faces: list[Face] = []

        def search(detector: Detector, height: float, *rolls: float) -> None:
            with stage("detect"):
                detections = [found for roll in rolls for found in detector.detect(picture, height, roll)]
            self._add(
                picture, detections, faces, min_face_height, _PROFILE_LOG_ODDS if rolls == (0,) else _STRICT_LOG_ODDS
            )

        def sure_heights() -> list[float]:
            return [face.place.scale * FACE_HEIGHT for face in faces if face.log_odds > SURE]

        search(self.detector, min_face_height, 0)
        self._add(picture, self.cascade.refine_boxes(picture, expected), faces, 0, _EXPECTED_LOG_ODDS)
        if heights := sure_heights():
            search(self.cascade, max(min_face_height, _SIDEWAYS_MIN_SHARE * min(heights)), -tilt, tilt)
        else:
            search(self.detector, min_face_height, -tilt, tilt, 180)
        if not sure_heights() and side > min_face_height:
            self._add(picture, self._inside(picture, picture.bounds)[:1], faces, min_face_height, _STRICT_LOG_ODDS)
        if not faces:
            search(haar.ViolaJones(), min_face_height, 0)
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
            others = self.detector.detect(picture, max(best.box.height / _REDETECT_BELOW, _min_face_height(picture, 0)))
            best = replace(
                best,
                points=next(
                    (found.points for found in others if found.box.overlap(best.box) > _SAME_FACE_OVERLAP), None
                ),
            )
        return replace(face or unaligned_face(picture, best, self.general.mean), box=box)

    def _inside(self, picture: Picture, box: Box) -> list[Detection]:
        """The likeliest places for a face that fills a good part of a box."""
        units = [math.sqrt(box.area) / share for share in _BOX_UNITS]
        starts = [Similarity(unit, box.centre) for unit in units]
        if max(box.width, box.height) < _MAX_BOX_ASPECT * min(box.width, box.height):
            heights = FACE_HEIGHT * units[-1] / _BOX_SCAN_BELOW, FACE_HEIGHT * units[0] * _BOX_SCAN_ABOVE
            starts += self.cascade.proposals(picture, box, *heights)
        return [
            found
            for found in self.cascade.refine_boxes(picture, starts, -math.inf)
            if box.overlap(found.box) > _SAME_FACE_OVERLAP
        ]

    def _add(
        self,
        picture: Picture,
        detections: Sequence[Detection],
        faces: list[Face],
        min_face_height: float,
        min_log_odds: float,
    ) -> None:
        """Fit each detection and add it to `faces`. Of two that overlap, the one of higher `_priority` stays.

        `min_log_odds` only applies to detections that no shape fits.
        """
        if len(faces) + sum(detection.log_odds > 0 for detection in detections) > MAX_FACES:
            raise TooLargeError("too_many_faces", f"The photo has more than {MAX_FACES} faces. Send it in parts.")
        for detection in detections:
            if any(
                known.alignment
                and known.log_odds > _CERTAIN_LOG_ODDS
                and known.box.overlap(detection.box) > _SAME_FACE_OVERLAP
                for known in faces
            ):
                continue
            with stage("align"):
                face = fit(picture, detection, self.general, self.check) or self._unaligned(
                    picture, detection, min_face_height, min_log_odds
                )
            if face is None or face.box.area == 0:
                continue
            rivals = [other for other in faces if other.box.overlap(face.box) > _SAME_FACE_OVERLAP]
            if all(_priority(face) > _priority(other) for other in rivals):
                faces[:] = [*(other for other in faces if other not in rivals), face]
            if len(faces) > _MAX_CACHED_FACES:
                face.marks.frame.release()

    def _unaligned(
        self, picture: Picture, detection: Detection, min_face_height: float, min_log_odds: float
    ) -> Face | None:
        """A face without a shape, such as a profile, if the detection is confident enough by itself."""
        if detection.points is not None:  # from YuNet, but the pose models were trained on the cascade's places
            near = [
                found
                for found in self._inside(picture, detection.box)
                if _MIN_SIZE_RATIO < found.place.scale / detection.place.scale < _MAX_SIZE_RATIO
            ]
            if near and near[0].log_odds > _EXPECTED_LOG_ODDS:
                detection = replace(detection, place=near[0].place)
            else:  # only the cascade knows an upside-down face from a profile, so without it this face is not sure
                detection = replace(detection, log_odds=min(detection.log_odds, SURE))
        elif detection.place.scale * FACE_HEIGHT < _SMALL_FACE * min_face_height:
            min_log_odds = _STRICT_LOG_ODDS
        face = unaligned_face(picture, detection, self.general.mean)
        return (
            face
            if detection.log_odds > min_log_odds and face.box.area > _MIN_VISIBLE_SHARE * detection.box.area
            else None
        )


def central(faces: Iterable[Face], picture: Picture) -> Face:
    """The face nearest to the centre of the picture."""
    return min(faces, key=lambda face: abs(face.box.centre - picture.bounds.centre))


def _min_face_height(picture: Picture, share: float) -> float:
    """The height in pixels of the smallest face that is sought."""
    spot = math.sqrt(picture.width * picture.height / _MAX_FACE_POSITIONS)
    return max(share * min(picture.width, picture.height), _MIN_FACE_PIXELS, spot)


def _priority(face: Face) -> float:
    """Ranks overlapping faces: the log odds, with a bonus for being aligned."""
    return face.log_odds + (SURE if face.alignment else 0)
