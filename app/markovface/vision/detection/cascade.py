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

WINDOW, WINDOW_UNITS = 8, 3.2  # cells, and what they cover
CLOSE_UP, CLOSE_UP_UNITS = 16, 3.4
SCALE_STEP = 2 ** (1 / 3)
_UNIT = WINDOW * CELL / WINDOW_UNITS  # pixels
_OVERHANG = 3 * CELL  # a face may run off the photo
_LARGEST = 1.5  # times the shorter side
_MOST_LOOKS = 2000  # bounds the work on a pattern that is full of false alarms
_HOPELESS = -4.0


@dataclass(frozen=True, eq=False)
class Windows:
    """Each is the similarity z -> factor * z + shift, from face units to the picture's pixels."""

    factors: Array
    shifts: Array
    cells: Array  # (n, 512)


@dataclass(frozen=True, eq=False)
class Cascade(Model):
    sieve: Perceptron  # one hidden layer. Its output is above zero for windows that go on, as is the next one's
    screen: Perceptron
    judge: Perceptron

    def detect(self, picture: Picture, least: float, roll: float = 0) -> list[Detection]:
        most = _LARGEST * min(picture.width, picture.height)
        return self.refine_boxes(picture, self.proposals(picture, picture.bounds, least, most, roll))

    def proposals(self, picture: Picture, region: Box, least: float, most: float, roll: float = 0) -> list[Similarity]:
        """What the first two stages find in a region, for faces between two heights."""
        found = sieved(self.sieve, picture, region, least, most, roll)
        outputs, factors, shifts = self.screen(found.cells), found.factors, found.shifts
        if not (kept := outputs[:, 0] > 0).any():
            return []
        factors, shifts = _corrected(factors[kept], shifts[kept], outputs[kept])
        chosen = non_maximum_suppression(factors, shifts, outputs[kept, 0], 0.5, 0.3)
        return [Similarity(complex(factors[i]), complex(shifts[i])) for i in chosen]

    def refine_boxes(self, picture: Picture, starts: Sequence[Similarity], floor: float = _HOPELESS) -> list[Detection]:
        """The faces near rough places, each looked at and moved twice. Surest first, one for each."""
        for _ in range(2):
            if not starts:
                return []
            outputs = self._judged(np.array([close_up(picture, start) for start in starts]))
            outputs, starts = outputs[outputs[:, 0] > floor], [*np.array(starts)[outputs[:, 0] > floor]]
            before = np.array([(start.factor, start.shift) for start in starts], complex).reshape(-1, 2)
            factors, shifts = _corrected(before[:, 0], before[:, 1], outputs)
            starts = [Similarity(complex(f), complex(s)) for f, s in zip(factors, shifts, strict=True)]
        return [
            Detection(starts[i], float(outputs[i, 0]))
            for i in non_maximum_suppression(factors, shifts, outputs[:, 0], 1.2, 2)
        ]

    def _judged(self, cells: Array) -> Array:
        """The mean of two opinions: on the close-ups and on their mirror images."""
        both = self.judge(np.concatenate([cells, mirrored_cells(cells)]).reshape(2 * len(cells), -1))
        return np.asarray((both[: len(cells)] + both[len(cells) :] * [1, -1, 1, 1, -1]) / 2)


def close_up(picture: Picture, place: Similarity) -> Array:
    return face_cells(picture, place, CLOSE_UP, CLOSE_UP_UNITS)


def correction(window: Similarity, face: Similarity) -> Array:
    """The outputs that would move a window onto a face: shift in units, log size, and turn in radians."""
    error = face.then(window.inverse)
    turn = cmath.log(error.factor)
    return np.array([error.shift.real, error.shift.imag, turn.real, turn.imag])


def sieved(sieve: Perceptron, picture: Picture, region: Box, least: float, most: float, roll: float = 0) -> Windows:
    """The windows that pass the first stage, on all levels of the pyramid."""
    (hidden, last), upright = sieve.layers, Similarity(cmath.rect(1, -math.radians(roll)))
    extent, twice, output = (
        Box.around(upright(region.corners)),
        np.concatenate([hidden.weights] * 2),
        last.weights.ravel(),
    )
    levels = [(np.empty(0, complex), np.empty(0, complex), np.empty((0, len(hidden.weights)), np.float32))]
    height = least * SCALE_STEP**0.5
    while height < most:
        zoom = _UNIT * FACE_HEIGHT / height
        size = [
            max(WINDOW + 2, math.ceil((zoom * side + 2 * _OVERHANG) / CELL)) * CELL
            for side in (extent.width, extent.height)
        ]
        to_view = upright.then(Similarity(zoom, complex(size[0], size[1]) / 2 - zoom * extent.centre))
        spots, cells = _sieve(cell_map(picture.view(to_view, *size)), twice, hidden.bias, output, last.bias[0])
        if len(spots):
            centres = ((spots + (1 + WINDOW / 2) * (1 + 1j)) * CELL - (0.5 + 0.5j) - to_view.shift) / to_view.factor
            levels.append((np.full(len(spots), _UNIT / to_view.factor), centres, cells))
        height *= SCALE_STEP
    return Windows(*map(np.concatenate, zip(*levels, strict=True)))


def _corrected(factors: Array, shifts: Array, outputs: Array) -> tuple[Array, Array]:
    moves = outputs[:, 1:].clip(-1, 1)
    return factors * np.exp(as_complex(moves[:, 2:])), shifts + factors * as_complex(moves[:, :2])


def non_maximum_suppression(factors: Array, shifts: Array, odds: Array, units: float, log_size: float) -> list[int]:
    """Indices, surest first, without those that are close in place and size to a surer one."""
    sizes, waiting = np.abs(factors), np.argsort(-odds, kind="stable")
    chosen: list[int] = []
    while len(waiting) and len(chosen) < _MOST_LOOKS:
        chosen.append(best := int(waiting[0]))
        far = np.abs(shifts[waiting] - shifts[best]) > units * np.maximum(sizes[waiting], sizes[best])
        waiting = waiting[far | (np.abs(np.log(sizes[waiting] / sizes[best])) > log_size)]
    return chosen


@kernel
def _sieve(cells: Array, turned: Array, bias: Array, output: Array, offset: float) -> tuple[Array, Array]:
    """The column + i row of each window that passes, and its cells. `turned` is the hidden weights, twice over."""
    height, width, depth = cells.shape
    rows, columns, run = height - WINDOW + 1, width - WINDOW + 1, WINDOW * depth
    lines = cells.reshape(height, -1)
    # Each line of cells is unrolled once into a ring of WINDOW lines. The weights turn with the ring.
    ring = np.empty((columns, WINDOW * run), np.float32)
    passed = np.zeros((rows, columns), np.bool_)
    for y in range(height):
        for x in range(columns):
            source, target = lines[y, x * depth :], ring[x, y % WINDOW * run :]
            for k in range(run):
                target[k] = source[k]
        if y >= WINDOW - 1:
            first = (WINDOW - 1 - y % WINDOW) * run
            hidden = ring @ turned[first : first + WINDOW * run]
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
