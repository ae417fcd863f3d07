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


def pooled(channels: Array, cell: int) -> Array:
    """Smooth a channel map with a triangular filter of radius `cell` samples."""
    taps = (cell - np.abs(np.arange(1 - cell, cell, dtype=np.float32))) / cell**2
    return np.asarray(cv2.sepFilter2D(channels, -1, taps, taps, borderType=cv2.BORDER_REPLICATE))


@kernel
def orientation_channels(grey: Array, step: int) -> Array:
    """(h, w) bytes -> (h/step, w/step, 8) gradient strength by direction, summed over squares of 2 or 4 pixels.

    Each gradient is written as a sum of its two neighbouring compass directions, which needs no arctangent.
    """
    height, width = grey.shape
    image = np.empty((height, width), np.float32)
    levels, tones = grey.reshape(-1), image.reshape(-1)
    for k in range(len(levels)):  # a square root evens out the gradients on the lit and the shaded side of a face
        tones[k] = math.sqrt(np.float32(levels[k]) + np.float32(4))
    out = np.empty((height // step, width // step, ORIENTATIONS), np.float32)
    sums, zero, root_two = np.empty((ORIENTATIONS, width), np.float32), np.float32(0), np.float32(math.sqrt(2))
    for row in range(len(out)):
        sums[:] = 0
        for y in range(max(row * step, 1), min((row + 1) * step, height - 1)):
            above, below, before, after = image[y - 1, 1:], image[y + 1, 1:], image[y], image[y, 2:]
            # Two loops, since one with eight targets does not vectorise.
            east, south, west, north = sums[0, 1:], sums[2, 1:], sums[4, 1:], sums[6, 1:]
            for x in range(width - 2):
                dx, dy = after[x] - before[x], below[x] - above[x]
                east[x] += max(dx - abs(dy), zero)
                south[x] += max(dy - abs(dx), zero)
                west[x] += max(-dx - abs(dy), zero)
                north[x] += max(-dy - abs(dx), zero)
            south_east, south_west, north_west, north_east = sums[1, 1:], sums[3, 1:], sums[5, 1:], sums[7, 1:]
            for x in range(width - 2):
                dx, dy = root_two * (after[x] - before[x]), root_two * (below[x] - above[x])
                south_east[x] += max(min(dx, dy), zero)
                south_west[x] += max(min(-dx, dy), zero)
                north_west[x] += max(min(-dx, -dy), zero)
                north_east[x] += max(min(dx, -dy), zero)
        target = out[row].reshape(-1)
        for k in range(ORIENTATIONS):
            line = sums[k]
            for x in range(width // step):
                total = line[np.uint64(step * x)] + line[np.uint64(step * x + 1)]
                if step == 4:
                    total += line[np.uint64(4 * x + 2)] + line[np.uint64(4 * x + 3)]
                target[np.uint64(ORIENTATIONS * x + k)] = total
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
