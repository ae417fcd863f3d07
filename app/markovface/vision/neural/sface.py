"""SFace's graph: 27 convolutions with PReLU and one matrix product, in floats or in 8-bit integers."""

from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.neural.ranges import ActivationRanges
from markovface.vision.neural.runtime import (
    Network,
    biased,
    constant,
    convolution,
    image_input,
    ops,
    ov,
    read_weights,
)

_SIDE = 112  # pixels
_LAYERS = ("conv_1", *(f"conv_{number}{kind}" for number in range(2, 15) for kind in ("_dw", "")))
_HALVING = ("conv_3_dw", "conv_5_dw", "conv_7_dw", "conv_13_dw")
_ZERO = 72  # the byte that stands for zero: PReLU's outputs are mostly positive
# A channel's step is folded into the next layer's weights. Fully fitted to its range, it would spread those too far.
_STEP_POWER = 0.8


@dataclass(frozen=True, eq=False)
class _Layer:
    """A convolution with its batch normalisation folded in."""

    weights: Array  # (outputs, inputs, k, k), or (channels, 1, 1, k, k) if it is depthwise
    bias: Array
    slopes: Array | None = None  # of PReLU
    stride: int = 1

    def __call__(self, inputs: ov.Node, weights: ov.Node | None = None) -> ov.Node:
        values = biased(convolution(inputs, weights or constant(self.weights), self.stride), self.bias)
        return values if self.slopes is None else ops.prelu(values, constant(self.slopes.reshape(1, -1, 1, 1)))


def sface_network(file: bytes, threads: int, ranges: ActivationRanges | None = None) -> Network:
    """From 112x112 RGB to (128, 1, 1). With `ranges` it computes in integers."""
    image, values = _input()
    layers = _read_layers(file)
    if ranges:
        return Network(image, [_in_integers(values, layers, ranges)], threads, exact=True)
    for layer in layers:
        values = layer(values)
    return Network(image, [values], threads, exact=False)


def activation_network(file: bytes, threads: int) -> Network:
    """From 112x112 RGB to the lowest, the highest and the mean value of each channel, over all 27 layers."""
    image, values = _input()
    layers = [values := layer(values) for layer in _read_layers(file)[:-1]]
    reductions = (ops.reduce_min, ops.reduce_max, ops.reduce_mean)
    outputs = [ops.concat([reduce(layer, np.array([2, 3])) for layer in layers], 1) for reduce in reductions]
    return Network(image, outputs, threads, exact=True)


def _input() -> tuple[ov.op.Parameter, ov.Node]:
    image, values = image_input(_SIDE)
    return image, ops.multiply(ops.subtract(values, constant(127.5)), constant(1 / 128))


def _read_layers(file: bytes) -> list[_Layer]:
    """The matrix product comes last, as a convolution that covers its whole input. That runs four times as fast."""
    stored = read_weights(file)

    def expanded(name: str) -> Array:
        """The file has its weights in bytes, with a scale and a zero for each block."""
        values, zeros, scales = (stored[f"{name}_{part}"] for part in ("quantized", "zero_point", "scales"))
        blocks = values.reshape(*scales.shape, -1).astype(np.float32)
        return np.asarray((blocks - zeros[..., None]) * scales[..., None]).reshape(values.shape)

    def normalisation(name: str, epsilon: float = 1e-3) -> tuple[Array, Array]:
        gain = stored[f"{name}_gamma"] / np.sqrt(stored[f"{name}_moving_var"] + epsilon)
        return gain, stored[f"{name}_beta"] - gain * stored[f"{name}_moving_mean"]

    layers = []
    for name in _LAYERS:
        gain, bias = normalisation(f"{name}_batchnorm")
        weights: Array = (expanded(f"{name}_conv2d_weight") * gain[:, None]).reshape(
            stored[f"{name}_conv2d_weight_shape"]
        )
        weights = weights[:, None] if name.endswith("_dw") else weights
        layers.append(_Layer(weights, bias, stored[f"{name}_relu_gamma"], 2 if name in _HALVING else 1))
    (gain_before, shift), (gain, bias) = normalisation("bn1"), normalisation("fc1", 2e-5)
    weights = expanded("pre_fc1_weight").reshape(len(gain), len(shift), 7, 7)
    bias += gain * (expanded("pre_fc1_bias") + weights.sum(axis=(2, 3)) @ shift)
    weights *= np.outer(gain, gain_before)[..., None, None]
    return [*layers, _Layer(weights, bias)]


def _in_integers(values: ov.Node, layers: list[_Layer], ranges: ActivationRanges) -> ov.Node:
    """Each channel is divided by its own step, and rounded. PReLU commutes with that, and the next layer undoes it."""
    splits = np.cumsum([len(layer.bias) for layer in layers[:-2]])
    all_steps = np.maximum(ranges.highest / (255 - _ZERO), -ranges.lowest / _ZERO).clip(min=1e-5)
    steps = [*np.split(all_steps, splits), np.ones_like(layers[-1].bias)]
    means, limits = np.split(ranges.means, splits), [constant(-_ZERO), constant(255 - _ZERO)] * 2
    for number, layer in enumerate(layers):
        depthwise = layer.weights.ndim == 5
        if depthwise:
            steps[number] = steps[number] ** _STEP_POWER * steps[number].max() ** (1 - _STEP_POWER)
        weights, bias = (layer.weights.T / steps[number]).T, layer.bias / steps[number]
        node = None  # the first layer has three inputs, which gain nothing from integers
        if number:
            before = steps[number - 1]
            weights *= before[:, None, None, None, None] if depthwise else before[:, None, None]
            integers, scales = _rounded(weights)
            if not depthwise:  # rounding must not shift a channel's mean
                bias += (weights - integers * scales).sum(axis=(2, 3)) @ (means[number - 1] / before)
            node = ops.multiply(ops.convert(ops.constant(integers), "f32"), constant(scales))
            values = ops.fake_quantize(values, *limits, 256)
        values = _Layer(weights, bias, layer.slopes, layer.stride)(values, node)
    return values


def _rounded(weights: Array) -> tuple[Array, Array]:
    """Signed bytes, and a scale for each output.

    AVX2 adds the products of two neighbouring inputs in 16 bits. With such a pair's sum within 127 that cannot
    saturate, so every processor gives the same result.
    """
    largest = np.abs(weights)
    if weights.ndim == 4:
        largest = np.maximum(largest[:, ::2], largest[:, 1::2]).clip(min=np.abs(weights[:, ::2] + weights[:, 1::2]))
    scales = largest.max(axis=tuple(range(1, weights.ndim)), keepdims=True).clip(min=1e-12) / 127
    return np.rint(weights / scales).astype(np.int8, order="C"), scales
