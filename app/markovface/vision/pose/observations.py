"""A 64x64 face as a 15x15 grid of observations, one for each 8x8 block; blocks overlap by half."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from markovface.core.arrays import Array
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.cells import face_cells
from markovface.vision.imaging.channels import orientation_channels
from markovface.vision.imaging.picture import Picture

SIZE = 64  # pixels along the side of the crop
_BLOCK = 8  # pixels along the side of a block
_STEP = 4  # pixels between blocks
_GRID = (SIZE - _BLOCK) // _STEP + 1  # blocks along the side of the crop
_CROP_UNITS = 3.0  # face units that the crop covers
_CELLS = 16  # gradient cells along the side of the voter's input
_CELL_UNITS = 3.4  # face units that they cover

_COSINES = scipy.fft.dct(np.eye(_BLOCK), axis=0, norm="ortho")
# The first four terms in zigzag order.
_DCT = np.array([np.outer(_COSINES[v], _COSINES[u]).ravel() for v, u in ((0, 0), (0, 1), (1, 0), (2, 0))]).T
_POSITION = np.stack(np.meshgrid(*[np.linspace(-1, 1, _GRID)] * 2), axis=-1)


@dataclass(frozen=True, eq=False)
class Look:
    """An upright crop of one face, in the two forms that pose estimation reads."""

    pixels: Array  # (64, 64), for the HMMs
    cells: Array  # (16, 16, 8), for the voter


def look_at(picture: Picture, place: Similarity) -> Look:
    to_view = place.inverse.then(Similarity(SIZE / _CROP_UNITS, (SIZE - 1) / 2 * (1 + 1j)))
    return Look(picture.view(to_view, SIZE, SIZE), face_cells(picture, place, _CELLS, _CELL_UNITS))


def observe(face: Array, *, rich: bool) -> Array:
    """(15, 15, d): the paper's four DCT terms and, if `rich`, eight gradient directions and the block's position."""
    pixels = (face - face.mean()) / (face.std() + 1)
    blocks = sliding_window_view(pixels, (_BLOCK, _BLOCK))[::_STEP, ::_STEP].reshape(_GRID, _GRID, -1)
    terms = blocks @ _DCT
    if not rich:
        return np.asarray(terms, np.float32)
    quarters = orientation_channels(np.ascontiguousarray(face), _STEP)
    gradients = quarters[:-1, :-1] + quarters[1:, :-1] + quarters[:-1, 1:] + quarters[1:, 1:]
    energy = gradients.sum(axis=-1, keepdims=True)
    directions = np.sqrt(gradients / (energy + 0.3 * energy.mean() + 1e-3))
    return np.concatenate([terms, directions, _POSITION], axis=-1, dtype=np.float32)
