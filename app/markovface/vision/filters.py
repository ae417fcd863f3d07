"""Two small convolutions, which a perceptron can have in front of it."""

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.kernels import kernel
from markovface.vision.perceptron import Layer


def filtered(maps: Array, first: Layer, second: Layer) -> Array:
    """(n, h, w, c) -> (n, k): a 3x3 convolution, the maximum of each 2x2, another 3x3, and ReLU after both."""
    pooled = pooled_relu(convolved(patches(maps), first.weights), first.bias)
    return np.asarray(np.maximum(convolved(patches(pooled), second.weights) + second.bias, 0)).reshape(len(maps), -1)


def convolved(patches: Array, weights: Array) -> Array:
    """As one matrix product, since NumPy would make one for each row of each map."""
    return np.asarray(patches.reshape(-1, len(weights)) @ weights).reshape(*patches.shape[:-1], -1)


@kernel
def patches(maps: Array) -> Array:
    """(n, h, w, c) -> (n, h - 2, w - 2, 9c): the 3x3 neighbourhood of each place, row by row."""
    count, height, width, depth = maps.shape
    out = np.empty((count, height - 2, width - 2, 9 * depth), np.float32)
    source, target, at = maps.reshape(-1), out.reshape(-1), np.uint64(0)
    for n in range(count):
        for y in range(height - 2):
            for x in range(width - 2):
                for row in range(3):
                    start = np.uint64(((n * height + y + row) * width + x) * depth)
                    for k in range(np.uint64(3 * depth)):
                        target[at + k] = source[start + k]
                    at += np.uint64(3 * depth)
    return out


@kernel
def pooled_relu(maps: Array, bias: Array) -> Array:
    """(n, h, w, c) -> (n, h/2, w/2, c): the largest of each 2x2 plus the bias, or zero."""
    count, height, width, depth = maps.shape
    out = np.empty((count, height // 2, width // 2, depth), np.float32)
    for n in range(count):
        for y in range(height // 2):
            for x in range(width // 2):
                for k in range(depth):
                    upper = max(maps[n, 2 * y, 2 * x, k], maps[n, 2 * y, 2 * x + 1, k])
                    lower = max(maps[n, 2 * y + 1, 2 * x, k], maps[n, 2 * y + 1, 2 * x + 1, k])
                    out[n, y, x, k] = max(max(upper, lower) + bias[k], np.float32(0))
    return out
