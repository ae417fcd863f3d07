"""YuNet's graph, for images of any size or of one."""

from collections.abc import Sequence

import numpy as np

from markovface.core.arrays import Array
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

_STAGES = ((0, 1), (1, 2), (2, 2), (3, 2), (4, 2), (5, 2))  # the backbone's: each one's number, and how many units
_POOLED = (1, 3, 4, 5)  # stages that start by halving the size
_HEADS = ("cls", "obj", "bbox", "kps")


def yunet_networks(file: bytes, threads: int, sides: Sequence[int]) -> list[Network]:
    """One for each of `sides`: that of its square input, or -1 for any size."""
    weights = read_weights(file)
    return [_network(weights, threads, side) for side in sides]


def _network(weights: dict[str, Array], threads: int, side: int) -> Network:
    """From RGB, with sides that are multiples of 32, to (rows, columns, 16) at strides of 8, 16 and 32 pixels.

    The channels are two logits, a box and five points. The file has a head for each of them. Joined into one they
    fill a vector register, which makes the whole network a third faster.
    """
    names = list(weights)

    def unit(prefix: str) -> list[Array]:
        """The weights and biases of a 1x1 convolution, and of the depthwise one, whose names are mere numbers."""
        first = names.index(f"{prefix}.conv1.weight")
        return [weights[name] for name in names[first : first + 4]]

    def separable(inputs: ov.Node, mixing: Array, mixing_bias: Array, spatial: Array, bias: Array) -> ov.Node:
        mixed = biased(convolution(inputs, constant(mixing)), mixing_bias)
        return biased(convolution(mixed, constant(spatial[:, None])), bias)

    image, values = image_input(side)
    values = ops.relu(biased(convolution(values, constant(weights["420"][:, ::-1]), 2), weights["421"]))  # was BGR
    levels = []
    for stage, units in _STAGES:
        if stage in _POOLED:
            values = ops.max_pool(values, [2, 2], [1, 1], [0, 0], [0, 0], [2, 2]).output(0)
        for number in range(3 - units, 3):
            values = ops.relu(separable(values, *unit(f"backbone.model{stage}.conv{number}")))
        levels.append(values)

    outputs: list[ov.Node] = []
    for level in (2, 1, 0):
        values = ops.add(levels[3 + level], _doubled(values)) if outputs else values
        values = ops.relu(separable(values, *unit(f"neck.lateral_convs.{level}")))
        heads = zip(*(unit(f"bbox_head.multi_level_{head}.{level}") for head in _HEADS), strict=True)
        outputs.insert(0, ops.transpose(separable(values, *map(np.concatenate, heads)), np.array([0, 2, 3, 1])))
    return Network(image, outputs, threads, exact=False)


def _doubled(values: ov.Node) -> ov.Node:
    return ops.interpolate(
        values,
        constant(np.array([1, 1, 2, 2])),
        "nearest",
        "scales",
        coordinate_transformation_mode="asymmetric",
        nearest_mode="floor",
    )
