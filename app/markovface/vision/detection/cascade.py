"""The built-in detector: a cascade of small networks on gradient cells, for all views at once.

The sieve looks at every window of a pyramid, and the screen at the few that it lets through. The glance and the judge
each cut what is left out anew, and more finely. The screen and the judge also tell how to move, scale and turn
the window onto the face.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from markovface.core.arrays import Array, Model
from markovface.vision.detection.base import FACE_HEIGHT, Detection, non_maximum_suppression
from markovface.vision.detection.pyramid import Pyramid
from markovface.vision.filters import filtered
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity, as_arrays, as_complex
from markovface.vision.imaging.cells import face_cells, mirrored_cells
from markovface.vision.imaging.picture import Picture
from markovface.vision.perceptron import Layer, Perceptron

CLOSE_UP = 16  # cells along the side of the crop that the judge sees
CLOSE_UP_UNITS = 3.4  # face units that it covers
_GLANCE = 9  # the same for the glance
_GLANCE_UNITS = 3.2
MAX_FACE_SIZE = 1.5  # face height, as a multiple of the picture's shorter side
_MIN_LOG_ODDS = -1.0  # the judge drops a candidate below this
_FIRST_LOOK_ALLOWANCE = 5.0  # or so much less at its first look, which may be well off the face
_FEW_PLACES = 4  # so many go to the judge without a glance, which only saves time
# The judge only learns from what the earlier stages pass, so it has never seen a blank wall.
_MIN_DETAIL = 0.055  # the mean of a close-up's cells. Dark and blurred training faces have 0.07 or more
_BLANK_LOG_ODDS = -20.0
_BATCH = 16  # close-ups that the judge takes at a time, so that its maps stay in the cache
USUAL_BOX_UNITS = 2.7  # sqrt(area) of a box that somebody drew, in face units
_BOX_UNITS = (2.1, USUAL_BOX_UNITS, 3.5, 4.5)  # the same, from brows-to-chin to head and shoulders
_MAX_BOX_ASPECT = 10  # a box is only scanned if the ratio of its sides is below this
_BOX_SCAN_BELOW = 2  # that scan starts this factor below the smallest face height that _BOX_UNITS implies
_BOX_SCAN_ABOVE = 1.3  # and ends this factor above the largest


@dataclass(frozen=True, eq=False)
class Cascade(Model):
    """The built-in `Detector`. It holds only weights, so threads may share it.

    Output 0 of each stage is its score. The screen and the judge add four outputs, as `correction` defines them.
    """

    sieve: Perceptron  # stage 1, with one hidden layer: passes the windows that score above zero
    screen: Perceptron  # stage 2: passes those that score above zero, and corrects their places
    judge: Perceptron  # the last stage: the log odds of a face in a close-up, and a finer correction
    pyramid: Pyramid = field(default_factory=Pyramid)
    filters: tuple[Layer, ...] = ()  # two convolutions in front of the judge. Model folder format 2 has none
    glances: tuple[Perceptron, ...] = ()  # none or one, before the judge: passes the places that score above zero

    def detect(self, picture: Picture, min_face_height: float, roll: float = 0) -> list[Detection]:
        max_face_height = MAX_FACE_SIZE * min(picture.width, picture.height)
        starts = self.proposals(picture, picture.bounds, min_face_height, max_face_height, [round(roll / 90)])
        return self.refine_boxes(picture, starts)

    def inside(self, picture: Picture, box: Box) -> list[Detection]:
        """The likeliest places for a face that fills a good part of a box, however unlikely they are."""
        starts = centred_in(box)
        if max(box.width, box.height) < _MAX_BOX_ASPECT * min(box.width, box.height):
            smallest, largest = FACE_HEIGHT * starts[-1].scale, FACE_HEIGHT * starts[0].scale
            starts += self.proposals(picture, box, smallest / _BOX_SCAN_BELOW, largest * _BOX_SCAN_ABOVE)
        return [found for found in self.refine_boxes(picture, starts, -math.inf) if box.overlap(found.box) > 0.5]

    def proposals(
        self, picture: Picture, region: Box, min_face_height: float, max_face_height: float,
        turns: Sequence[int] = (0,), margin: float = 0,
    ) -> list[Similarity]:  # fmt: skip
        """What the stages before the judge find in a region, for faces between two heights.

        `turns` are rolls, in clockwise quarter turns. The sieve and the screen must score above `margin`.
        """
        found = self.pyramid.sieved(self.sieve, picture, region, min_face_height, max_face_height, turns, margin)
        outputs = self.screen(found.cells)
        if not (kept := outputs[:, 0] > margin).any():
            return []
        factors, shifts = _corrected(found.factors[kept], found.shifts[kept], outputs[kept])
        chosen = non_maximum_suppression(factors, shifts, outputs[kept, 0], 0.5, 0.3)
        places = [*map(Similarity, factors[chosen].tolist(), shifts[chosen].tolist())]
        for stage in self.glances if len(places) > _FEW_PLACES else ():
            places = [*compress(places, stage(np.array([glance(picture, place) for place in places]))[:, 0] > 0)]
        return places

    def refine_boxes(
        self, picture: Picture, starts: Sequence[Similarity], min_log_odds: float = _MIN_LOG_ODDS
    ) -> list[Detection]:
        """Score and correct rough places with the judge, twice. One detection a face, most confident first."""
        for least, mirrored in ((min_log_odds - _FIRST_LOOK_ALLOWANCE, False), (min_log_odds, True)):
            if not starts:
                return []
            batches = (starts[first : first + _BATCH] for first in range(0, len(starts), _BATCH))
            outputs = np.concatenate([self._judged(picture, batch, mirrored=mirrored) for batch in batches])
            kept = outputs[:, 0] > least
            factors, shifts = _corrected(*as_arrays(starts), outputs)
            factors, shifts, outputs = factors[kept], shifts[kept], outputs[kept]
            chosen = non_maximum_suppression(factors, shifts, outputs[:, 0], *((1.2, 2) if mirrored else (0.15, 0.1)))
            starts = [Similarity(complex(factors[i]), complex(shifts[i])) for i in chosen]
        return [Detection(start, float(outputs[i, 0])) for start, i in zip(starts, chosen, strict=True)]

    def _judged(self, picture: Picture, places: Sequence[Similarity], *, mirrored: bool) -> Array:
        """(n, 5) the judge's outputs; if `mirrored`, averaged over each close-up and its mirror image."""
        cells = np.array([close_up(picture, place) for place in places])
        cells = np.ascontiguousarray(np.concatenate([cells, mirrored_cells(cells)])) if mirrored else cells
        outputs = self.judge(filtered(cells, *self.filters) if self.filters else cells.reshape(len(cells), -1))
        outputs[cells.mean(axis=(1, 2, 3)) < _MIN_DETAIL, 0] = _BLANK_LOG_ODDS
        if not mirrored:
            return outputs
        return np.asarray((outputs[: len(places)] + outputs[len(places) :] * [1, -1, 1, 1, -1]) / 2)


def centred_in(box: Box) -> list[Similarity]:
    """Where a face that fills a box may be, largest first."""
    return [Similarity(math.sqrt(box.area) / units, box.centre) for units in _BOX_UNITS]


def close_up(picture: Picture, place: Similarity) -> Array:
    """The (16, 16, 8) cells that the judge sees."""
    return face_cells(picture, place, CLOSE_UP, CLOSE_UP_UNITS)


def glance(picture: Picture, place: Similarity) -> Array:
    return face_cells(picture, place, _GLANCE, _GLANCE_UNITS).ravel()


def correction(window: Similarity, face: Similarity) -> Array:
    """The outputs that would move a window onto a face: shift in units, log size, and turn in radians."""
    error = face.then(window.inverse)
    turn = cmath.log(error.factor)
    return np.array([error.shift.real, error.shift.imag, turn.real, turn.imag])


def _corrected(factors: Array, shifts: Array, outputs: Array) -> tuple[Array, Array]:
    """Apply the predicted corrections to windows: the inverse of `correction`."""
    moves = outputs[:, 1:].clip(-1, 1)
    return factors * np.exp(as_complex(moves[:, 2:])), shifts + factors * as_complex(moves[:, :2])
