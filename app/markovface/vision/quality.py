"""What the pixels say about a face's fitness for recognition, before any features are taken."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit, logit

from markovface.core.arrays import Array, Model
from markovface.core.domain import Defect
from markovface.vision.asm.general import Alignment
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.cells import face_cells
from markovface.vision.perceptron import Perceptron

_VIEW, _VIEW_SIZE = Similarity(32, 31.5 + 29.5j), 64  # from the brows to below the lips, at 32 pixels a unit
_CELLS, _CELL_UNITS = 12, 3.0
_FEATURES = np.array([[-0.8, -0.75], [0.8, -0.75], [-0.5, 0.8], [0.5, 0.8]])  # around brows, eyes and mouth
_SCALES = (0.7, 1.4, 2.8)  # pixels of the view

# What `measure` returns before the cells, each scaled to about 0 to 1.
SIZE, BRIGHTNESS, CONTRAST, GLARE, TURN, UNALIGNED, OUTSIDE, _DETAIL = range(8)
MEASURES = _DETAIL + 2 * len(_SCALES)
# What the perceptron adds.
BLURRED, COVERED, FACE = range(MEASURES, MEASURES + 3)

_SMALL_UNIT = 20  # pixels between the eyes, which is a face about 50 pixels high
_DARK_LEVEL = 70  # of 255, in the brightest twentieth of the face, which dark skin in good light passes
_TURNED_YAW = 40
_PROFILE_YAW = 50  # from here on the far eye is half hidden, and no shape can be trusted
_CUT_OFF_SHARE = 0.06
_SURE_FACE = 12.0  # log odds of this model and the finder together, which 2 in 1,000 poor training faces miss
_SURE_PROFILE = 5.0  # of the finder alone, since a fit adds little to them. Training objects that seem turned get 4


def measure(face: Alignment, yaw: float) -> Array:
    """(MEASURES + cells,) values from 0 to 1. `yaw` is in degrees."""
    picture, place = face.frame.picture, face.frame.to_image
    view = picture.view(place.inverse.then(_VIEW), _VIEW_SIZE, _VIEW_SIZE).astype(np.float32)
    levels = np.sort(view[::2, ::2], axis=None)
    darkest, brightest = float(levels[len(levels) // 20]), float(levels[-len(levels) // 20])
    region = Box.around(place(_FEATURES))
    values = [
        _size(place.scale),
        _level(brightest),
        _level(brightest - darkest),
        (len(levels) - levels.searchsorted(250)) / len(levels),
        abs(yaw) / 90,
        face.partial,
        3 * (1 - region.intersection(picture.bounds).area / region.area),
        *_detail(view / (brightest - darkest + 4)),
    ]
    return np.concatenate([values, face_cells(picture, place, _CELLS, _CELL_UNITS).ravel()], dtype=np.float32).clip(
        0, 1
    )


def appearance(measured: Array) -> Array:
    """(..., 134) from what `measure` gave: the cells pooled to 4x4, which show light and coverings, and the detail."""
    cells = (
        measured[..., MEASURES:].reshape(*measured.shape[:-1], 4, _CELLS // 4, 4, _CELLS // 4, -1).mean(axis=(-4, -2))
    )
    return np.concatenate([cells.reshape(*measured.shape[:-1], -1), 2 * measured[..., _DETAIL:MEASURES]], axis=-1)


@dataclass(frozen=True, eq=False)
class Assessment:
    """The condition of one face or, with a row for each, of many."""

    values: Array  # the MEASURES, then the probabilities that it is BLURRED, COVERED and a FACE at all
    # How its `appearance` differs from a clean face's, in standard deviations. Two faces that differ in the same way
    # share a camera, a light or a covering, and then features overrate their likeness, even if training never saw it.
    look: Array

    def is_face(self, detection_log_odds: float) -> bool:
        """Whether an object is ruled out. A face that the user marked has infinite `detection_log_odds`."""
        log_odds = logit(self.values[FACE])
        is_sure_profile = is_profile(self.values) and detection_log_odds > _SURE_PROFILE
        return bool(log_odds > 0 and (is_sure_profile or log_odds + detection_log_odds > _SURE_FACE))


def problems(values: Array) -> tuple[Defect, ...]:
    """From the values of one face's `Assessment`, or from traits that begin with them."""
    found = {
        Defect.SMALL: values[SIZE] < _size(_SMALL_UNIT),
        Defect.BLURRED: values[BLURRED] > 0.5,
        Defect.DARK: values[BRIGHTNESS] < _level(_DARK_LEVEL),
        Defect.COVERED: values[COVERED] > 0.5,
        Defect.TURNED: values[TURN] > _TURNED_YAW / 90,
        Defect.CUT_OFF: values[OUTSIDE] > 3 * _CUT_OFF_SHARE,
    }
    return tuple(problem for problem, present in found.items() if present)


def is_profile(values: Array) -> bool:
    """From the same."""
    return bool(values[TURN] > _PROFILE_YAW / 90)


def can_be_sample(values: Array) -> bool:
    """From the same. A face without a shape must lack it for being turned, and not for being unclear."""
    return bool(not values[UNALIGNED] or values[TURN] > _TURNED_YAW / 90)


@dataclass(frozen=True, eq=False)
class Assessor(Model):
    """Tells blur, coverings and mere objects from the gradient cells and the measures of a face."""

    perceptron: Perceptron
    usual: Array  # (134,) the mean appearance of clean faces
    whitening: Array  # (134, 134) of their variation

    def assess(self, measured: Array) -> Assessment:
        """From what `measure` gave for one face, or from a row of that for each of many."""
        values = np.concatenate([measured[..., :MEASURES], expit(self.perceptron(measured))], axis=-1)
        return Assessment(values, (appearance(measured) - self.usual) @ self.whitening)


def _size(unit: float) -> float:
    return math.log(unit / 6) / math.log(64 / 6)


def _level(grey: float) -> float:
    return math.sqrt(grey / 255)


def _detail(view: Array) -> list[float]:
    """At each scale, the log energy of the gradients in their weakest and their strongest direction.

    Defocus lowers both at the fine scales, motion only the first, and noise raises both.
    """
    values = []
    for sigma in _SCALES:
        smooth = cv2.GaussianBlur(view, (0, 0), sigma)
        across, down = (cv2.Sobel(view - smooth, -1, *order, ksize=1).ravel() for order in ((1, 0), (0, 1)))
        xx, yy, xy = float(across @ across), float(down @ down), float(across @ down)
        mean, half_range = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
        values += [1 + math.log((mean + sign * half_range) / view.size + 1e-6) / 12 for sign in (-1, 1)]
        view = smooth
    return values
