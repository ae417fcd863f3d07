"""The convolutions in front of the detector's judge, and their training."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

from markovface.research.training import filters, perceptron
from markovface.vision.filters import filtered
from markovface.vision.perceptron import Layer


def plain(maps, first, first_bias, second, second_bias):
    def convolved(values, weights):
        windows = sliding_window_view(values, (3, 3), axis=(1, 2))
        return np.einsum("nyxcij,ijck->nyxk", windows, weights.reshape(3, 3, values.shape[-1], -1))

    values = np.maximum(convolved(maps, first) + first_bias, 0)
    values = values.reshape(len(maps), 4, 2, 4, 2, -1).max(axis=(2, 4))
    return np.maximum(convolved(values, second) + second_bias, 0).reshape(len(maps), -1)


def small_network():
    rng = np.random.default_rng(0)
    shapes = [(18, 3), (3,), (27, 4), (4,), (16, 5), (5,), (5, 2), (2,)]
    return rng.integers(0, 120, (6, 10, 10, 2), np.uint8), [rng.normal(0, 0.3, s).astype(np.float32) for s in shapes]


def test_the_filters_equal_the_plain_formula():
    maps, parameters = small_network()
    values = perceptron.standardised(maps)
    found = filtered(values, Layer(*parameters[:2]), Layer(*parameters[2:4]))
    assert_allclose(found, plain(values, *parameters[:4]), atol=1e-5)


def test_the_gradients_equal_finite_differences():
    maps, parameters = small_network()

    def loss(values):
        features = plain(perceptron.standardised(maps).astype(float), *values[:4])
        return np.square(np.maximum(features @ values[4] + values[5], 0) @ values[6] + values[7]).sum() / 2

    found = filters.gradients(parameters, maps, lambda outputs, _: outputs, np.arange(len(maps)))
    for number, gradient in enumerate(found):
        direction = np.random.default_rng(number).normal(size=gradient.shape)
        moved = [array + (1e-7 * direction if n == number else 0) for n, array in enumerate(parameters)]
        assert_allclose((gradient * direction).sum(), (loss(moved) - loss(parameters)) / 1e-7, rtol=1e-3)
