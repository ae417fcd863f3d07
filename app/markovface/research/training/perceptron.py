"""Trains a perceptron with Adam."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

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
    parameters = random_parameters([inputs.shape[1], *sizes], rng)
    masks = ((rng.random((_MASKS + _BATCH, inputs.shape[1])) >= dropout) * _GAIN / (1 - dropout)).astype(np.float32)

    def gradients(rows: Array) -> list[Array]:
        return dense_gradients(parameters, _prepared(inputs, rows, masks[rng.integers(_MASKS) :]), slopes, rows)[0]

    descend(parameters, gradients, len(inputs), rng, epochs=epochs)
    return Perceptron(finished(parameters))


def random_parameters(sizes: Sequence[int], rng: np.random.Generator) -> list[Array]:
    """Weights and bias, layer by layer. `sizes` begin with that of the input."""
    layers = ((rng.standard_normal((n, m)) / math.sqrt(n), np.zeros(m)) for n, m in itertools.pairwise(sizes))
    return [array.astype(np.float32) for layer in layers for array in layer]


def standardised(inputs: Array) -> Array:
    """`packed` values as training feeds them in."""
    return np.asarray((unpacked(inputs) - _CENTRE) * _GAIN)


def dense_gradients(
    parameters: Sequence[Array], inputs: Array, slopes: Slopes, rows: Array
) -> tuple[list[Array], Array]:
    """Of the loss summed over some rows: for each of the `parameters`, and for the first layer's outputs."""
    weights, biases, values = parameters[::2], parameters[1::2], [inputs]
    for weight, bias in zip(weights[:-1], biases, strict=False):
        values.append(np.maximum(values[-1] @ weight + bias, 0))
    back = slopes(values[-1] @ weights[-1] + biases[-1], rows).astype(np.float32)
    gradients: list[Array] = []
    for n in reversed(range(len(weights))):
        gradients[:0] = [values[n].T @ back, back.sum(axis=0)]
        if n:
            back = (back @ weights[n].T) * (values[n] > 0)
    return gradients, back


def descend(
    parameters: Sequence[Array], gradients: Callable[[Array], list[Array]], count: int, rng: np.random.Generator, *,
    epochs: int,
) -> None:  # fmt: skip
    """Changes the `parameters` in place, batch by batch of the `count` rows."""
    moments = [np.zeros((2, array.size), np.float32) for array in parameters]
    batches = [rows for _ in range(epochs) for rows in np.array_split(rng.permutation(count), count // _BATCH + 1)]
    with threadpool_limits(1):  # the products are too small to share, and waiting threads would spin
        for step, rows in enumerate(batches, 1):
            rate = _RATE * min(1, step / 200) * (1 + math.cos(math.pi * step / len(batches))) / 2
            for array, gradient, own in zip(parameters, gradients(rows), moments, strict=True):
                _adam(array.ravel(), gradient.ravel(), len(rows), own, rate, _DECAY * (array.ndim > 1))


def finished(parameters: Sequence[Array]) -> tuple[Layer, ...]:
    """Layers that take their inputs from 0 to 1, as they are."""
    weights = [half_precision(array) for array in (parameters[0] * _GAIN, *parameters[2::2])]
    return tuple(map(Layer, weights, [parameters[1] - _CENTRE * weights[0].sum(axis=0), *parameters[3::2]]))


@kernel
def _prepared(inputs: Array, rows: Array, masks: Array) -> Array:
    out = np.empty((len(rows), inputs.shape[1]), np.float32)
    for n, row in enumerate(rows):
        for k in range(inputs.shape[1]):
            out[n, k] = (np.float32(inputs[row, k]) * np.float32(1 / 255) - _CENTRE) * masks[n, k]
    return out


@kernel
def _adam(values: Array, total: Array, count: int, moments: Array, rate: float, decay: float) -> None:
    mean, square, step, keep = moments[0], moments[1], np.float32(rate), np.float32(1 - rate * decay)
    share, tiny = np.float32(1 / count), np.float32(1e-12)  # a dead unit's moments would sink to slow, denormal numbers
    for k in range(len(values)):
        slope = total[k] * share + tiny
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
