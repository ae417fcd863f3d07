"""Gradient directions in cells of 4x4 pixels, normalised for local contrast: the input of detection and pose."""

import math

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.channels import ORIENTATIONS, orientation_channels
from markovface.vision.imaging.picture import Picture
from markovface.vision.kernels import kernel

CELL = 4  # pixels along the side of a cell
_MIRRORED_DIRECTIONS = (4 - np.arange(ORIENTATIONS)) % ORIENTATIONS


def cell_map(grey: Array) -> Array:
    """(h, w) bytes -> (h/4 - 2, w/4 - 2, 8) values from 0 to 1. The outer ring only serves to normalise."""
    return _normalised(orientation_channels(np.ascontiguousarray(grey), CELL))


def face_cells(picture: Picture, place: Similarity, count: int, units: float) -> Array:
    """(count, count, 8) cells that cover a square of so many units around a face."""
    size = (count + 2) * CELL
    to_view = place.inverse.then(Similarity(count * CELL / units, (size - 1) / 2 * (1 + 1j)))
    return cell_map(picture.view(to_view, size, size))


def mirrored_cells(cells: Array) -> Array:
    """(..., rows, columns, 8) cells as they are in the mirror image."""
    return np.asarray(cells[..., ::-1, _MIRRORED_DIRECTIONS])


@kernel
def _normalised(channels: Array) -> Array:
    """sqrt(3 cell / (12 + 2 its energy + the energy of its 3x3 neighbourhood))."""
    height, width = channels.shape[:2]
    sums, energy = channels.reshape(height, -1), np.empty((height, width), np.float32)
    for y in range(height):
        row = sums[y]
        for x in range(width):
            total = np.float32(0)
            for k in range(ORIENTATIONS):
                total += row[np.uint64(x * ORIENTATIONS + k)]
            energy[y, x] = total
    out = np.empty((height - 2, (width - 2) * ORIENTATIONS), np.float32)
    for y in range(1, height - 1):
        row, target = sums[y][ORIENTATIONS:], out[y - 1]
        for x in range(1, width - 1):
            around = np.float32(12) + np.float32(2) * energy[y, x]  # the constant keeps noise from looking like detail
            for i in range(y - 1, y + 2):
                around += energy[i, x - 1] + energy[i, x] + energy[i, x + 1]
            gain = np.float32(3) / around
            for k in range(ORIENTATIONS):
                index = np.uint64((x - 1) * ORIENTATIONS + k)
                target[index] = row[index] * gain
        for k in range(len(target)):
            target[k] = math.sqrt(target[k])
    return out.reshape(height - 2, width - 2, ORIENTATIONS)
