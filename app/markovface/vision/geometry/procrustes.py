"""Generalised Procrustes analysis."""

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.similarity import Similarity

_ROUNDS = 4  # iterations of aligning all shapes and averaging them


def to_tangent(shape: Array, reference: Array) -> Array:
    """Take position, size and rotation out of a shape: what is left lies in the tangent space at `reference`."""
    return Similarity.between(reference, shape).inverse(shape)


def mean_shape(shapes: Array) -> Array:
    """The Procrustes mean of (n, 76, 2) shapes: centred, with level pupils one unit apart."""
    mean = shapes[landmarks.known(shapes).sum(axis=1).argmax()]
    for _ in range(_ROUNDS):
        mean = np.nanmean([to_tangent(shape, mean) for shape in shapes], axis=0)
        mean = Similarity.between(mean[landmarks.PUPILS], np.array([[0.0, 0.0], [1.0, 0.0]]))(mean)
        mean -= mean.mean(axis=0)
    return np.asarray(mean)
