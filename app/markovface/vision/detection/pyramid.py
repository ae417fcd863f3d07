"""The dense scan: a small perceptron on every window of gradient cells, at every scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from markovface.core.arrays import Array, Model
from markovface.vision.detection.base import FACE_HEIGHT
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.cells import CELL, cell_map, face_cells
from markovface.vision.imaging.channels import ORIENTATIONS
from markovface.vision.imaging.picture import Picture
from markovface.vision.kernels import kernel
from markovface.vision.perceptron import Layer, Perceptron

_OVERHANG = 3 / 8  # of a window, as padding around each level, since a face may run off the photo


@dataclass(frozen=True, eq=False)
class Windows:
    """The n windows that passed the sieve. Each is z -> factor * z + shift, from face units to pixels."""

    factors: Array  # (n,) complex
    shifts: Array  # (n,) complex
    cells: Array  # (n, window * window * 8)


@dataclass(frozen=True, eq=False)
class Pyramid(Model):
    """The layout of the windows that a detector was trained for. The defaults are those of model folder format 2."""

    window: int = 8  # cells along a window's side
    units: float = 3.2  # face units that it covers
    step: float = 2 ** (1 / 3)  # size ratio of neighbouring levels
    reach: float = 1  # the share of the smallest height sought at which the first level begins

    def cells_at(self, picture: Picture, place: Similarity) -> Array:
        """What the scan would see of a window."""
        return face_cells(picture, place, self.window, self.units).ravel()

    def sieved(
        self, sieve: Perceptron, picture: Picture, region: Box, min_face_height: float, max_face_height: float,
        turns: Sequence[int] = (0,), margin: float = 0,
    ) -> Windows:  # fmt: skip
        """The windows that a perceptron with one hidden layer scores above `margin`, on all levels.

        `turns` are clockwise quarter turns of the face. The cells of a level serve for all: the weights are turned.
        """
        (hidden, last), pixels_per_unit = sieve.layers, self.window * CELL / self.units
        output, offset = last.weights.ravel(), last.bias[0] - np.float32(margin)
        levels = [(np.empty(0, complex), np.empty(0, complex), np.empty((0, len(hidden.weights)), np.float32))]
        height, padding = min_face_height * self.reach * self.step**0.5, 2 * _OVERHANG * self.window
        while height < max_face_height:
            zoom = pixels_per_unit * FACE_HEIGHT / height
            cells_along = (math.ceil(zoom * side / CELL + padding) for side in (region.width, region.height))
            size = [max(self.window + 2, count) * CELL for count in cells_along]
            to_view = Similarity(zoom, complex(size[0], size[1]) / 2 - zoom * region.centre)
            level = cell_map(picture.view(to_view, *size))
            first = ((1 + self.window / 2) * CELL - 0.5) * (1 + 1j) - to_view.shift  # the first window's centre
            for turn in turns:
                weights = _turned_weights(hidden, self.window, turn)
                spots, cells = _sieve(level, self.window, weights, hidden.bias, output, offset)
                if len(spots):
                    factors = np.full(len(spots), 1j**turn * pixels_per_unit / zoom)
                    upright = cells[:, _upright_order(self.window, turn)] if turn else cells
                    levels.append((factors, (spots * CELL + first) / zoom, upright))
            height *= self.step
        return Windows(*map(np.concatenate, zip(*levels, strict=True)))


@cache
def _upright_order(window: int, turn: int) -> Array:
    """Indices into the cells of a face that is turned clockwise, which give those of the upright face."""
    places = np.arange(window * window * ORIENTATIONS).reshape(window, window, ORIENTATIONS)
    return np.roll(np.rot90(places, turn), -turn * ORIENTATIONS // 4, axis=2).ravel()


@lru_cache(maxsize=16)
def _turned_weights(hidden: Layer, window: int, turn: int) -> Array:
    """As `_sieve` takes them."""
    return np.concatenate([hidden.weights[np.argsort(_upright_order(window, turn))]] * 2)


@kernel
def _sieve(
    cells: Array, window: int, doubled_weights: Array, bias: Array, output: Array, offset: float
) -> tuple[Array, Array]:
    """Run the sieve on one pyramid level: the position (column + i row) and cells of each window that passes.

    `doubled_weights` is the hidden layer's weights stacked twice, so that any rotation of its rows is one slice.
    """
    height, width, depth = cells.shape
    rows, columns, run = height - window + 1, width - window + 1, window * depth
    lines = cells.reshape(height, -1)
    # Each line of cells is unrolled once into a ring of `window` lines. The weights are rotated to match.
    ring = np.empty((columns, window * run), np.float32)
    passed = np.zeros((rows, columns), np.bool_)
    for y in range(height):
        for x in range(columns):
            source, target = lines[y, x * depth :], ring[x, y % window * run :]
            for k in range(run):
                target[k] = source[k]
        if y >= window - 1:
            first = (window - 1 - y % window) * run
            hidden = ring @ doubled_weights[first : first + window * run]
            for x in range(columns):
                total = np.float32(offset)
                for k in range(len(output)):
                    total += max(hidden[x, k] + bias[k], np.float32(0)) * output[k]
                passed[y - window + 1, x] = total > 0
    ys, xs = np.nonzero(passed)
    found = np.empty((len(ys), window * run), np.float32)
    for n in range(len(ys)):
        for i in range(window):
            source, target = lines[ys[n] + i, xs[n] * depth :], found[n, i * run :]
            for k in range(run):
                target[k] = source[k]
    return xs + 1j * ys, found
