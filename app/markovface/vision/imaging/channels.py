"""Dense gradient-orientation channels, and the 4x4x8 descriptors that are read from them."""

import math

import cv2
import numpy as np

from markovface.core.arrays import Array
from markovface.vision.kernels import kernel

ORIENTATIONS = 8  # gradient directions, 45° apart
CELLS = 4  # along the side of a descriptor
DESCRIPTOR_SIZE = CELLS * CELLS * ORIENTATIONS
STRIDE = 2  # pixels between the samples of a channel map

# A square-root tone curve evens out the gradients on the lit and the shaded side of a face.
_TONE = np.sqrt(np.arange(256, dtype=np.float32) + 4)


def pooled(channels: Array, cell: int) -> Array:
    """Smooth a channel map with a triangular filter of radius `cell` samples."""
    taps = (cell - np.abs(np.arange(1 - cell, cell, dtype=np.float32))) / cell**2
    return np.asarray(cv2.sepFilter2D(channels, -1, taps, taps, borderType=cv2.BORDER_REPLICATE))


@kernel
def orientation_channels(grey: Array) -> Array:
    """(h, w) bytes -> (h/2, w/2, 8) gradient strength by direction, summed over 2x2 pixels.

    Each gradient is written as a sum of its two neighbouring compass directions, which needs no arctangent.
    """
    height, width = grey.shape
    image = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            image[y, x] = _TONE[grey[y, x]]
    out = np.zeros((height // STRIDE, width // STRIDE, ORIENTATIONS), np.float32)
    root_two = np.float32(math.sqrt(2))
    # Each line takes two loops, so that the arithmetic vectorises and only the scattered additions do not.
    strengths, slots = np.empty((2, width), np.float32), np.empty((2, width), np.uint32)
    for y in range(1, height - 1):
        above, here, below, row = image[y - 1, 1:], image[y], image[y + 1, 1:], out[y // STRIDE].reshape(-1)
        ahead = here[2:]
        for x in range(width - 2):
            dx, dy = ahead[x] - here[x], below[x] - above[x]
            across, down = abs(dx), abs(dy)
            left, up, cell = int(dx < 0), int(dy < 0), (x + 1) // STRIDE * ORIENTATIONS
            slots[0, x] = cell + (4 * left if across > down else 2 + 4 * up)
            slots[1, x] = cell + 1 + 2 * (left ^ up) + 4 * up
            strengths[0, x], strengths[1, x] = abs(across - down), root_two * min(across, down)
        for x in range(width - 2):
            row[slots[0, x]] += strengths[0, x]
            row[slots[1, x]] += strengths[1, x]
    return out


@kernel
def descriptors(channels: Array, centres: Array, cell: int) -> Array:
    """(n, 2) positions in a pooled map -> (n, 128) square roots of the normalised 4x4 cells around them."""
    height, width = channels.shape[:2]
    flat = channels.reshape(-1)
    out = np.empty((len(centres), DESCRIPTOR_SIZE), np.float32)
    one = np.float32(1)
    for n in range(len(centres)):
        left = centres[n, 0] - cell * (CELLS - 1) / 2
        top = centres[n, 1] - cell * (CELLS - 1) / 2
        x0, y0 = math.floor(left), math.floor(top)
        fx, fy = np.float32(left - x0), np.float32(top - y0)
        w00, w01, w10, w11 = (one - fx) * (one - fy), fx * (one - fy), (one - fx) * fy, fx * fy
        row = out[n]
        for i in range(CELLS):
            y = min(max(y0 + i * cell, 0), height - 2)
            for j in range(CELLS):
                x = min(max(x0 + j * cell, 0), width - 2)
                upper = flat[(y * width + x) * ORIENTATIONS :]
                lower = flat[((y + 1) * width + x) * ORIENTATIONS :]
                target = row[(i * CELLS + j) * ORIENTATIONS :]
                for k in range(ORIENTATIONS):
                    target[k] = (
                        w00 * upper[k] + w01 * upper[k + ORIENTATIONS] + w10 * lower[k] + w11 * lower[k + ORIENTATIONS]
                    )
        total = np.float32(0.5)  # keeps the noise of a flat patch from being stretched to full contrast
        for k in range(DESCRIPTOR_SIZE):
            total += row[k]
        for k in range(DESCRIPTOR_SIZE):
            row[k] = math.sqrt(row[k] / total)
    return out
