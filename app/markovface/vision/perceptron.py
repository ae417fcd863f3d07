"""A small multi-layer perceptron."""

from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array, Model


@dataclass(frozen=True, eq=False)
class Layer(Model):
    """One fully connected layer: inputs @ weights + bias."""

    weights: Array  # (inputs, outputs)
    bias: Array


@dataclass(frozen=True, eq=False)
class Perceptron(Model):
    """ReLU hidden layers, then a linear one. Maps (n, inputs) to (n, outputs)."""

    layers: tuple[Layer, ...]

    def __call__(self, inputs: Array) -> Array:
        for layer in self.layers[:-1]:
            inputs = inputs @ layer.weights
            np.maximum(np.add(inputs, layer.bias, out=inputs), 0, out=inputs)
        return np.asarray(inputs @ self.layers[-1].weights + self.layers[-1].bias)
