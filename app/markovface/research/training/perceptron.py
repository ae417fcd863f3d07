"""Trains a perceptron with Adam."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from markovface.core.arrays import Array, half_precision
from markovface.vision.kernels import kernel
from markovface.vision.perceptron import Layer, Perceptron

_BATCH = 256
_RATE, _DECAY = 2e-3, 0.05
_CENTRE, _GAIN = np.float32(0.15), np.float32(5)  # bring cell values to about zero mean and unit variance
_MASKS = 4096

Slopes = Callable[[Array, Array], Array]  # a batch's outputs and row numbers -> the derivative of its loss


def packed(values: Array) -> Array:
    """Values from 0 to 1 as bytes, so that a training set fits in memory."""
    return np.asarray(np.rint(values.clip(0, 1) * 255), np.uint8)


def unpacked(inputs: Array) -> Array:
    return np.asarray(inputs * np.float32(1 / 255))


def train_perceptron(
    inputs: Array, sizes: Sequence[int], slopes: Slopes, rng: np.random.Generator, *, epochs: int, dropout: float = 0
) -> Perceptron:
    """`inputs` are `packed`, and `sizes` those of the layers. `dropout` hides a share of the inputs."""
    shapes = list(itertools.pairwise([inputs.shape[1], *sizes]))
    weights = [(rng.standard_normal(shape) / math.sqrt(shape[0])).astype(np.float32) for shape in shapes]
    biases = [np.zeros(shape[1], np.float32) for shape in shapes]
    moments = [np.zeros((2, array.size), np.float32) for array in (*weights, *biases)]
    masks = ((rng.random((_MASKS + _BATCH, inputs.shape[1])) >= dropout) * _GAIN / (1 - dropout)).astype(np.float32)
    batches = [
        rows for _ in range(epochs) for rows in np.array_split(rng.permutation(len(inputs)), len(inputs) // _BATCH + 1)
    ]
    for step, rows in enumerate(batches, 1):
        values = [_prepared(inputs, rows, masks[rng.integers(_MASKS) :])]
        for weight, bias in zip(weights[:-1], biases, strict=False):
            values.append(np.maximum(values[-1] @ weight + bias, 0))
        back = (slopes(values[-1] @ weights[-1] + biases[-1], rows) / len(rows)).astype(np.float32)
        rate = _RATE * min(1, step / 200) * (1 + math.cos(math.pi * step / len(batches))) / 2
        for n in reversed(range(len(weights))):
            gradient, total = values[n].T @ back, back.sum(axis=0)
            if n:
                back = (back @ weights[n].T) * (values[n] > 0)
            _adam(weights[n].ravel(), gradient.ravel(), moments[n], rate, _DECAY)
            _adam(biases[n], total, moments[len(weights) + n], rate, 0.0)
    weights[0] *= _GAIN
    rounded = [half_precision(weight) for weight in weights]
    biases[0] -= _CENTRE * rounded[0].sum(axis=0)
    return Perceptron(tuple(map(Layer, rounded, biases)))


@kernel
def _prepared(inputs: Array, rows: Array, masks: Array) -> Array:
    out = np.empty((len(rows), inputs.shape[1]), np.float32)
    for n, row in enumerate(rows):
        for k in range(inputs.shape[1]):
            out[n, k] = (np.float32(inputs[row, k]) * np.float32(1 / 255) - _CENTRE) * masks[n, k]
    return out


@kernel
def _adam(values: Array, gradient: Array, moments: Array, rate: float, decay: float) -> None:
    mean, square, step, keep = moments[0], moments[1], np.float32(rate), np.float32(1 - rate * decay)
    for k in range(len(values)):
        slope = gradient[k] + np.float32(1e-12)  # a dead unit's moments would sink to slow, denormal numbers
        mean[k] += np.float32(0.1) * (slope - mean[k])
        square[k] += np.float32(0.01) * (slope * slope - square[k])
        values[k] = keep * values[k] - step * mean[k] / (math.sqrt(square[k]) + np.float32(1e-7))


def train_on_measures(
    inputs: Array, sizes: Sequence[int], slopes: Slopes, rng: np.random.Generator, *, epochs: int
) -> Perceptron:
    """The same for inputs of any range. They are standardised for training, and the result takes them as they are."""
    centre, gain = inputs.mean(axis=0, dtype=np.float64), 1 / (_GAIN * (inputs.std(axis=0, dtype=np.float64) + 1e-3))
    scaled = ((inputs - centre.astype(np.float32)) * gain.astype(np.float32) + _CENTRE) * np.float32(255)
    first, *others = train_perceptron(scaled, sizes, slopes, rng, epochs=epochs).layers
    weights, bias = first.weights * gain[:, None], first.bias + (_CENTRE - centre * gain) @ first.weights
    return Perceptron((Layer(weights.astype(np.float32), bias.astype(np.float32)), *others))
