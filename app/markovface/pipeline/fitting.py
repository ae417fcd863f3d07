"""From a detector's detection to a face: GP-ASM either fits it, or it stays a box with five rough points."""

import cmath
from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.asm.face_check import FaceCheck
from markovface.vision.asm.general import Alignment, GeneralModel
from markovface.vision.detection.base import Detection
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.frame import Frame
from markovface.vision.imaging.picture import Picture

# All in log odds.
SURE = 4.0
_HOPELESS = -6.0  # a fit that gets no second try
_LEAST_FIT = -2.0  # however sure the detector is
_TOGETHER = 3.0  # of the detector and the fit
_DRIFT = 0.45  # how far a doubtful fit may move from the detection, in units, log size and radians together
_FOREHEAD = np.array([[0, -1.25]])


@dataclass(frozen=True, eq=False)
class Face:
    box: Box
    marks: Alignment  # partial for a face that is turned too far to align
    log_odds: float = np.inf

    @property
    def alignment(self) -> Alignment | None:
        return None if self.marks.partial else self.marks

    @property
    def place(self) -> Similarity:
        return self.marks.frame.to_image


def aligned_face(alignment: Alignment, odds: float = np.inf) -> Face:
    box = Box.around(alignment.frame.to_image(np.r_[alignment.shape, _FOREHEAD]))
    return Face(box.intersection(alignment.frame.picture.bounds), alignment, odds)


def unaligned_face(picture: Picture, detection: Detection, mean: Array) -> Face:
    shape = landmarks.from_scheme(mean[landmarks.FIVE])
    if detection.points is not None:
        shape = detection.place.inverse(detection.points)
    marks = Alignment(Frame(picture, detection.place), shape)
    return Face(detection.box.intersection(picture.bounds), marks, detection.log_odds)


def fit(picture: Picture, detection: Detection, general: GeneralModel, check: FaceCheck) -> Face | None:
    """None if the shape does not sit on a face there."""
    start = detection.place if detection.points is None else Similarity.between(general.mean, detection.points)
    best = general.locate(picture, start)
    odds = check.log_odds(best)
    if _HOPELESS < odds < SURE:
        second = general.locate(picture, best.frame.to_image)
        odds, best = max((odds, best), (check.log_odds(second), second), key=lambda pair: pair[0])
    moved = best.frame.to_image.then(start.inverse)
    drift = abs(complex(abs(moved.shift), abs(cmath.log(moved.factor))))
    if odds < _LEAST_FIT or odds + detection.log_odds < _TOGETHER or drift > _DRIFT * (1 if odds < SURE else 2):
        return None
    return aligned_face(general.refine(best), odds + detection.log_odds)
