"""Similarity transforms of the plane: scale, rotation and shift."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.kernels import kernel


def as_complex(points: Array) -> Array:
    """(..., 2) coordinates as (...) complex numbers."""
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[..., 0]


def as_points(numbers: Array) -> Array:
    """The inverse of `as_complex`."""
    return np.ascontiguousarray(numbers[..., None]).view(np.float64)


@kernel
def _least_squares(source: Array, target: Array) -> tuple[complex, complex]:
    """The factor and the shift. They are NaN unless two different points are known."""
    known = ~(np.isnan(source) | np.isnan(target))  # reordered arithmetic folds np.isfinite away
    z, w, share = source[known], target[known], 1 / np.float64(known.sum())
    z_mean, w_mean = z.sum() * share, w.sum() * share
    z = z - z_mean
    factor = (z.conjugate() * (w - w_mean)).sum() * (1 / (z.real**2 + z.imag**2).sum())
    return factor, w_mean - factor * z_mean


@dataclass(frozen=True)
class Similarity:
    """z -> factor * z + shift, with the point (x, y) written x + iy.

    A face's "place" is the Similarity from face units to pixels. One unit is the distance between the mean face's
    pupils, and the origin is the centre of its landmarks.
    """

    factor: complex = 1
    shift: complex = 0

    @classmethod
    def between(cls, source: Array, target: Array) -> "Similarity":
        """The least-squares map of (n, 2) `source` onto `target`. Pairs with a NaN are left out."""
        return cls(*_least_squares(as_complex(source), as_complex(target)))

    def __call__(self, points: Array) -> Array:
        return as_points(self.factor * as_complex(points) + self.shift)

    def then(self, other: "Similarity") -> "Similarity":
        """The transform that applies this one first, and `other` second."""
        return Similarity(other.factor * self.factor, other.factor * self.shift + other.shift)

    @property
    def inverse(self) -> "Similarity":
        return Similarity(1 / self.factor, -self.shift / self.factor)

    @property
    def scale(self) -> float:
        return abs(self.factor)

    @property
    def degrees(self) -> float:
        """The rotation, clockwise on a screen."""
        return math.degrees(cmath.phase(self.factor))

    @property
    def matrix(self) -> Array:
        """The 2x3 form that OpenCV takes."""
        a, b = self.factor, self.shift
        return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]], np.float64)


def as_arrays(places: Sequence[Similarity]) -> tuple[Array, Array]:
    """Their (n,) factors and their (n,) shifts."""
    return np.array([place.factor for place in places], complex), np.array([place.shift for place in places], complex)
