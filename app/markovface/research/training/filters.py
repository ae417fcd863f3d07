"""Trains a perceptron together with the two convolutions of `vision.filters` in front of it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from markovface.core.arrays import Array
from markovface.core.resources import available_cores
from markovface.research.training.perceptron import (
    Slopes,
    dense_gradients,
    descend,
    finished,
    random_parameters,
    standardised,
)
from markovface.vision.filters import convolved, patches, pooled_relu
from markovface.vision.kernels import kernel
from markovface.vision.perceptron import Layer, Perceptron

_PARTS = 4  # of a batch, which cores share. It is fixed, so that their number does not change the sums


def train_with_filters(
    maps: Array, depths: tuple[int, int], sizes: Sequence[int], slopes: Slopes, rng: np.random.Generator, *, epochs: int
) -> tuple[tuple[Layer, ...], Perceptron]:
    """`maps` are (n, side, side, c) and `packed`. `depths` are the convolutions' outputs, and `sizes` the others'."""
    side = (maps.shape[1] - 2) // 2 - 2
    parameters = [
        *random_parameters([9 * maps.shape[-1], depths[0]], rng),
        *random_parameters([9 * depths[0], depths[1]], rng),
        *random_parameters([side**2 * depths[1], *sizes], rng),
    ]
    with ThreadPoolExecutor(available_cores()) as pool:

        def of_batch(rows: Array) -> list[Array]:
            parts = pool.map(partial(gradients, parameters, maps, slopes), np.array_split(rows, _PARTS))
            return [sum(others, first) for first, *others in zip(*parts, strict=True)]

        descend(parameters, of_batch, len(maps), rng, epochs=epochs)
    first, second, *dense = finished(parameters)
    return (first, second), Perceptron(tuple(dense))


def gradients(parameters: Sequence[Array], maps: Array, slopes: Slopes, rows: Array) -> list[Array]:
    """Of the loss summed over some rows, for each of the `parameters`: weights and bias, layer by layer."""
    first, first_bias, second, second_bias, *dense = parameters
    seen = patches(standardised(maps[rows]))
    responses = convolved(seen, first)
    pooled = pooled_relu(responses, first_bias)
    pooled_patches = patches(pooled)
    features = np.maximum(convolved(pooled_patches, second) + second_bias, 0).reshape(len(rows), -1)

    of_dense, back = dense_gradients(dense, features, slopes, rows)
    back = (back @ dense[0].T * (features > 0)).reshape(-1, len(second_bias))
    of_second = [pooled_patches.reshape(len(back), -1).T @ back, back.sum(axis=0)]
    back = _unpatched((back @ second.T).reshape(pooled_patches.shape)) * (pooled > 0)
    of_first = seen.reshape(-1, len(first)).T @ _unpooled(back, responses).reshape(-1, len(first_bias))
    return [of_first, back.sum(axis=(0, 1, 2)), *of_second, *of_dense]


@kernel
def _unpatched(back: Array) -> Array:
    """The transpose of `patches`: each value is added to the place that it was read from."""
    count, height, width, depth = back.shape[0], back.shape[1] + 2, back.shape[2] + 2, back.shape[3] // 9
    out = np.zeros((count, height, width * depth), np.float32)
    for n in range(count):
        for y in range(height - 2):
            for x in range(width - 2):
                for row in range(3):
                    source, target = back[n, y, x, 3 * depth * row :], out[n, y + row, x * depth :]
                    for k in range(3 * depth):
                        target[k] += source[k]
    return out.reshape(count, height, width, depth)


@kernel
def _unpooled(back: Array, responses: Array) -> Array:
    """Each value goes to the first of the largest of its 2x2 responses."""
    out, zero = np.empty_like(responses), np.float32(0)
    for n in range(back.shape[0]):
        for y in range(back.shape[1]):
            for x in range(back.shape[2]):
                for k in range(back.shape[3]):
                    a, b = responses[n, 2 * y, 2 * x, k], responses[n, 2 * y, 2 * x + 1, k]
                    c, d = responses[n, 2 * y + 1, 2 * x, k], responses[n, 2 * y + 1, 2 * x + 1, k]
                    upper = back[n, y, x, k] if max(a, b) >= max(c, d) else zero
                    lower = back[n, y, x, k] - upper
                    out[n, 2 * y, 2 * x, k] = upper if a >= b else zero
                    out[n, 2 * y, 2 * x + 1, k] = zero if a >= b else upper
                    out[n, 2 * y + 1, 2 * x, k] = lower if c >= d else zero
                    out[n, 2 * y + 1, 2 * x + 1, k] = zero if c >= d else lower
    return out
