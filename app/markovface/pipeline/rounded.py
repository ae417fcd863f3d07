"""Vectors rounded to a byte a value: a search of them is as fast as memory can be read."""

from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.kernels import kernel


@dataclass(frozen=True, eq=False)
class RoundedVectors:
    """They only preselect, since rounding can swap two that are about as near."""

    codes: Array  # (n, d) int8
    scales: Array  # (n,)
    norms: Array  # (n,) squared

    @classmethod
    def of(cls, vectors: Array) -> "RoundedVectors":
        vectors = vectors.astype(np.float32)
        scales = np.abs(vectors).max(axis=1) / 127 + np.float32(1e-20)
        return cls(np.rint(vectors / scales[:, None]).astype(np.int8), scales, np.vecdot(vectors, vectors))

    def __add__(self, other: "RoundedVectors") -> "RoundedVectors":
        return RoundedVectors(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def __getitem__(self, rows: Array) -> "RoundedVectors":
        return RoundedVectors(self.codes[rows], self.scales[rows], self.norms[rows])

    def lower(self, vector: Array, places: Array, squares: Array) -> None:
        """Lowers each one's place in `squares` to about its squared distance, less the float32 vector's own square."""
        _lower(self.codes, self.scales, self.norms, places, vector, squares)


@kernel
def _lower(codes: Array, scales: Array, norms: Array, places: Array, vector: Array, squares: Array) -> None:
    for row in range(len(codes)):
        product = np.float32(0)
        for k in range(codes.shape[1]):
            product += np.float32(codes[row, k]) * vector[k]
        squares[places[row]] = min(squares[places[row]], norms[row] - 2 * scales[row] * product)
