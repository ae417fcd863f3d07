"""From a detection to a face: GP-ASM either fits it, or it stays a box with five rough points."""

import cmath
from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.asm.face_check import FaceCheck
from markovface.vision.asm.general import Alignment, GeneralModel
from markovface.vision.detection.base import FACE_HEIGHT, Detection
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.frame import Frame
from markovface.vision.imaging.picture import Picture

SURE = 4.0  # log odds above which a detection or a fit is taken as surely a face
_RETRY_LOG_ODDS = -6.0  # a fit between this and SURE is tried again from where it ended
_MIN_FIT_LOG_ODDS = -2.0  # of the face check, however sure the detector is
_MIN_TOTAL_LOG_ODDS = 3.0  # of the detector and the face check added up
_MAX_DRIFT = 0.45  # how far a doubtful fit may move from the detection: the norm of units, log size and radians
_MAX_SURE_DRIFT = 2 * _MAX_DRIFT  # the same for a sure fit
_FOREHEAD = np.array([[0, -1.25]])  # top of the face's box in face units, since the landmarks end at the brows


@dataclass(frozen=True, eq=False)
class Face:
    """A face in a picture: its box in pixels, its landmarks, and the log odds that it is a face.

    It refers to the picture and its cached channel maps, so use it from one thread.
    """

    box: Box
    marks: Alignment  # partial for a face that is turned too far to align
    log_odds: float = np.inf

    @property
    def alignment(self) -> Alignment | None:
        return None if self.marks.partial else self.marks

    @property
    def place(self) -> Similarity:
        return self.marks.frame.to_image

    @property
    def height(self) -> float:
        """From forehead to chin, in pixels, whichever way up it is."""
        return self.place.scale * FACE_HEIGHT


def aligned_face(alignment: Alignment, log_odds: float = np.inf) -> Face:
    box = Box.around(alignment.frame.to_image(np.r_[alignment.shape, _FOREHEAD]))
    return Face(box.intersection(alignment.frame.picture.bounds), alignment, log_odds)


def unaligned_face(picture: Picture, detection: Detection, mean: Array) -> Face:
    """A face with only five points: the detector's if it gives any, or else the mean face's."""
    shape = landmarks.from_scheme(mean[landmarks.FIVE])
    if detection.points is not None:
        shape = detection.place.inverse(detection.points)
    marks = Alignment(Frame(picture, detection.place), shape)
    return Face(detection.box.intersection(picture.bounds), marks, detection.log_odds)


def fit(picture: Picture, detection: Detection, general: GeneralModel, check: FaceCheck) -> Face | None:
    """Fit GP-ASM at a detection. None if the shape does not sit on a face there."""
    start = detection.place if detection.points is None else Similarity.between(general.mean, detection.points)
    best = general.locate(picture, start)
    log_odds = check.log_odds(best)
    if _RETRY_LOG_ODDS < log_odds < SURE:
        second = general.locate(picture, best.frame.to_image)
        log_odds, best = max((log_odds, best), (check.log_odds(second), second), key=lambda pair: pair[0])
    moved = best.frame.to_image.then(start.inverse)
    drift = abs(complex(abs(moved.shift), abs(cmath.log(moved.factor))))
    max_drift = _MAX_DRIFT if log_odds < SURE else _MAX_SURE_DRIFT
    if log_odds < _MIN_FIT_LOG_ODDS or log_odds + detection.log_odds < _MIN_TOTAL_LOG_ODDS or drift > max_drift:
        return None
    return aligned_face(general.refine(best), log_odds + detection.log_odds)
