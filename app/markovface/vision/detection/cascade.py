"""The built-in detector: a cascade of three small perceptrons on gradient cells, for all views at once.

The first looks at every window of a pyramid, and the second at the few that it lets through. The third takes a closer
look at what is left. Besides the log odds of a face, the last two tell how to move, scale and turn the window onto it.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array, Model
from markovface.vision.detection.base import FACE_HEIGHT, Detection
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity, as_complex
from markovface.vision.imaging.cells import CELL, cell_map, face_cells, mirrored_cells
from markovface.vision.imaging.picture import Picture
from markovface.vision.kernels import kernel
from markovface.vision.perceptron import Perceptron

WINDOW = 8  # cells along the side of the window that the sieve and the screen see
WINDOW_UNITS = 3.2  # face units that it covers
CLOSE_UP = 16  # cells along the side of the crop that the judge sees
CLOSE_UP_UNITS = 3.4  # face units that it covers
SCALE_STEP = 2 ** (1 / 3)  # size ratio of neighbouring pyramid levels
_PIXELS_PER_UNIT = WINDOW * CELL / WINDOW_UNITS  # of a face that fills the window
_OVERHANG = 3 * CELL  # pixels of padding around each level, since a face may run off the photo
_MAX_FACE_SIZE = 1.5  # face height, as a multiple of the picture's shorter side
_MAX_CANDIDATES = 2000  # kept by non-maximum suppression; bounds the work on a pattern full of false alarms
_MIN_LOG_ODDS = -4.0  # the judge drops a candidate below this


@dataclass(frozen=True, eq=False)
class Windows:
    """The n windows that passed the sieve. Each is z -> factor * z + shift, from face units to pixels."""

    factors: Array  # (n,) complex
    shifts: Array  # (n,) complex
    cells: Array  # (n, 512)


@dataclass(frozen=True, eq=False)
class Cascade(Model):
    """The built-in `Detector`. It holds only weights, so threads may share it.

    Output 0 of each stage is its score. The screen and the judge add four outputs, as `correction` defines them.
    """

    sieve: Perceptron  # stage 1, with one hidden layer: passes the windows that score above zero
    screen: Perceptron  # stage 2: passes those that score above zero, and corrects their places
    judge: Perceptron  # stage 3: the log odds of a face in a close-up, and a finer correction

    def detect(self, picture: Picture, min_face_height: float, roll: float = 0) -> list[Detection]:
        max_face_height = _MAX_FACE_SIZE * min(picture.width, picture.height)
        return self.refine_boxes(
            picture, self.proposals(picture, picture.bounds, min_face_height, max_face_height, roll)
        )

    def proposals(
        self, picture: Picture, region: Box, min_face_height: float, max_face_height: float, roll: float = 0
    ) -> list[Similarity]:
        """What the first two stages find in a region, for faces between two heights."""
        found = sieved(self.sieve, picture, region, min_face_height, max_face_height, roll)
        outputs, factors, shifts = self.screen(found.cells), found.factors, found.shifts
        if not (kept := outputs[:, 0] > 0).any():
            return []
        factors, shifts = _corrected(factors[kept], shifts[kept], outputs[kept])
        chosen = non_maximum_suppression(factors, shifts, outputs[kept, 0], 0.5, 0.3)
        return [Similarity(complex(factors[i]), complex(shifts[i])) for i in chosen]

    def refine_boxes(
        self, picture: Picture, starts: Sequence[Similarity], min_log_odds: float = _MIN_LOG_ODDS
    ) -> list[Detection]:
        """Score and correct rough places with the judge, twice. One detection a face, most confident first."""
        for _ in range(2):
            if not starts:
                return []
            outputs = self._judged(np.array([close_up(picture, start) for start in starts]))
            outputs, starts = outputs[outputs[:, 0] > min_log_odds], [*np.array(starts)[outputs[:, 0] > min_log_odds]]
            before = np.array([(start.factor, start.shift) for start in starts], complex).reshape(-1, 2)
            factors, shifts = _corrected(before[:, 0], before[:, 1], outputs)
            starts = [Similarity(complex(f), complex(s)) for f, s in zip(factors, shifts, strict=True)]
        return [
            Detection(starts[i], float(outputs[i, 0]))
            for i in non_maximum_suppression(factors, shifts, outputs[:, 0], 1.2, 2)
        ]

    def _judged(self, cells: Array) -> Array:
        """(n, 5) the judge's outputs, averaged over each close-up and its mirror image."""
        both = self.judge(np.concatenate([cells, mirrored_cells(cells)]).reshape(2 * len(cells), -1))
        return np.asarray((both[: len(cells)] + both[len(cells) :] * [1, -1, 1, 1, -1]) / 2)


def close_up(picture: Picture, place: Similarity) -> Array:
    """The (16, 16, 8) cells that the judge sees."""
    return face_cells(picture, place, CLOSE_UP, CLOSE_UP_UNITS)


def correction(window: Similarity, face: Similarity) -> Array:
    """The outputs that would move a window onto a face: shift in units, log size, and turn in radians."""
    error = face.then(window.inverse)
    turn = cmath.log(error.factor)
    return np.array([error.shift.real, error.shift.imag, turn.real, turn.imag])


def sieved(
    sieve: Perceptron, picture: Picture, region: Box, min_face_height: float, max_face_height: float, roll: float = 0
) -> Windows:
    """The windows that pass the first stage, on all levels of the pyramid."""
    (hidden, last), upright = sieve.layers, Similarity(cmath.rect(1, -math.radians(roll)))
    extent, doubled_weights, output = (
        Box.around(upright(region.corners)),
        np.concatenate([hidden.weights] * 2),
        last.weights.ravel(),
    )
    levels = [(np.empty(0, complex), np.empty(0, complex), np.empty((0, len(hidden.weights)), np.float32))]
    height = min_face_height * SCALE_STEP**0.5
    while height < max_face_height:
        zoom = _PIXELS_PER_UNIT * FACE_HEIGHT / height
        size = [
            max(WINDOW + 2, math.ceil((zoom * side + 2 * _OVERHANG) / CELL)) * CELL
            for side in (extent.width, extent.height)
        ]
        to_view = upright.then(Similarity(zoom, complex(size[0], size[1]) / 2 - zoom * extent.centre))
        spots, cells = _sieve(
            cell_map(picture.view(to_view, *size)), doubled_weights, hidden.bias, output, last.bias[0]
        )
        if len(spots):
            centres = ((spots + (1 + WINDOW / 2) * (1 + 1j)) * CELL - (0.5 + 0.5j) - to_view.shift) / to_view.factor
            levels.append((np.full(len(spots), _PIXELS_PER_UNIT / to_view.factor), centres, cells))
        height *= SCALE_STEP
    return Windows(*map(np.concatenate, zip(*levels, strict=True)))


def _corrected(factors: Array, shifts: Array, outputs: Array) -> tuple[Array, Array]:
    """Apply the predicted corrections to windows: the inverse of `correction`."""
    moves = outputs[:, 1:].clip(-1, 1)
    return factors * np.exp(as_complex(moves[:, 2:])), shifts + factors * as_complex(moves[:, :2])


def non_maximum_suppression(
    factors: Array, shifts: Array, log_odds: Array, max_distance: float, max_log_size: float
) -> list[int]:
    """Indices by falling log odds, without the duplicates of a better window.

    A duplicate lies within `max_distance` face units of it, and within `max_log_size` in the log of its size.
    """
    sizes, waiting = np.abs(factors), np.argsort(-log_odds, kind="stable")
    chosen: list[int] = []
    while len(waiting) and len(chosen) < _MAX_CANDIDATES:
        chosen.append(best := int(waiting[0]))
        far = np.abs(shifts[waiting] - shifts[best]) > max_distance * np.maximum(sizes[waiting], sizes[best])
        waiting = waiting[far | (np.abs(np.log(sizes[waiting] / sizes[best])) > max_log_size)]
    return chosen


@kernel
def _sieve(cells: Array, doubled_weights: Array, bias: Array, output: Array, offset: float) -> tuple[Array, Array]:
    """Run the sieve on one pyramid level: the position (column + i row) and cells of each window that passes.

    `doubled_weights` is the hidden layer's weights stacked twice, so that any rotation of its rows is one slice.
    """
    height, width, depth = cells.shape
    rows, columns, run = height - WINDOW + 1, width - WINDOW + 1, WINDOW * depth
    lines = cells.reshape(height, -1)
    # Each line of cells is unrolled once into a ring of WINDOW lines. The weights are rotated to match.
    ring = np.empty((columns, WINDOW * run), np.float32)
    passed = np.zeros((rows, columns), np.bool_)
    for y in range(height):
        for x in range(columns):
            source, target = lines[y, x * depth :], ring[x, y % WINDOW * run :]
            for k in range(run):
                target[k] = source[k]
        if y >= WINDOW - 1:
            first = (WINDOW - 1 - y % WINDOW) * run
            hidden = ring @ doubled_weights[first : first + WINDOW * run]
            for x in range(columns):
                total = np.float32(offset)
                for k in range(len(output)):
                    total += max(hidden[x, k] + bias[k], np.float32(0)) * output[k]
                passed[y - WINDOW + 1, x] = total > 0
    ys, xs = np.nonzero(passed)
    found = np.empty((len(ys), WINDOW * run), np.float32)
    for n in range(len(ys)):
        for i in range(WINDOW):
            source, target = lines[ys[n] + i, xs[n] * depth :], found[n, i * run :]
            for k in range(run):
                target[k] = source[k]
    return xs + 1j * ys, found
