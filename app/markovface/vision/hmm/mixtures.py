"""Mixtures of Gaussians with diagonal covariance."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from markovface.core.arrays import Array, Model

_KMEANS_ROUNDS = 8  # k-means iterations after each LBG split


@dataclass(frozen=True, eq=False)
class Mixtures(Model):
    """The output densities of an HMM: for each of s states, a mixture of m Gaussians in d dimensions."""

    weights: Array  # (m, s)
    means: Array  # (m, s, d)
    variances: Array  # (m, s, d)

    @cached_property
    def coefficients(self) -> Array:
        """A weighted log density is linear in the moments [1, v, v²]."""
        spread = np.log(2 * np.pi * self.variances) + self.means**2 / self.variances
        constant = np.log(self.weights) - spread.sum(axis=-1) / 2
        terms = np.concatenate([constant[..., None], self.means / self.variances, -0.5 / self.variances], axis=-1)
        return np.ascontiguousarray(terms.reshape(self.weights.size, -1).T, np.float32)

    def log_components(self, observed: Array) -> Array:
        """(n, 1 + 2d) `moments` -> (n, m, s) log of weight times density."""
        return np.asarray(observed @ self.coefficients).reshape(len(observed), *self.weights.shape)

    @classmethod
    def from_statistics(cls, sums: Array, variance_floor: Array) -> "Mixtures":
        """The M step, from (m, s, 1 + 2d) sums of `moments` weighted by responsibility."""
        counts = sums[..., :1] + 1e-6
        means, squares = np.split(sums[..., 1:] / counts, 2, axis=-1)
        return cls(counts[..., 0] / counts[..., 0].sum(axis=0), means, np.maximum(squares - means**2, variance_floor))


def moments(vectors: Array) -> Array:
    """(..., d) -> (..., 1 + 2d): one, the values, their squares."""
    return np.concatenate([np.ones_like(vectors[..., :1]), vectors, vectors**2], axis=-1, dtype=np.float32)


def lbg(vectors: Array, count: int) -> Array:
    """Linde-Buzo-Gray clustering of (n, d) vectors: split the cluster of largest error, run k-means, repeat.

    Returns each vector's cluster.
    """
    centres, cells = vectors.mean(axis=0, keepdims=True), np.zeros(len(vectors), int)
    while len(centres) < count:
        worst = int(np.bincount(cells, np.square(vectors - centres[cells]).sum(axis=1)).argmax())
        members = vectors[cells == worst] - centres[worst]
        nudge = 0.01 * np.linalg.eigh(members.T @ members)[1][:, -1]
        centres = np.r_[centres, [centres[worst] + nudge]]
        centres[worst] -= nudge
        for _ in range(_KMEANS_ROUNDS):
            cells = (np.square(centres).sum(axis=1) - 2 * vectors @ centres.T).argmin(axis=1)
            for cell in np.unique(cells):
                centres[cell] = vectors[cells == cell].mean(axis=0)
    return cells
