"""Equations 9 to 15 of Zhao and Chua. A state is a person; a step aligns with their D-ASM and recognises again."""

from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Chain:
    """The Markov chain over n shortlisted persons for one face (Zhao and Chua, section 3.3)."""

    initial: Array  # (n,) π0, the initial distribution
    distances: Array  # (n, n): to person j under person i's alignment
    transition: Array  # (n, n) P, whose rows sum to one
    limit: Array  # (n,) π, the limit distribution

    @property
    def combined_distances(self) -> Array:
        """Equation 15: d_ii (1 - π(i))."""
        return np.asarray(self.distances.diagonal() * (1 - self.limit))


def paper_chain(first_distances: Array, distances: Array) -> Chain:
    """The chain exactly as the paper defines it, from (n,) distances under GP-ASM and (n, n) under the D-ASMs."""
    transition = recognition_probabilities(distances)
    return Chain(recognition_probabilities(first_distances), distances, transition, limit_distribution(transition))


def recognition_probabilities(distances: Array) -> Array:
    """Equations 9-10 for a vector, and 11-12 for each row of a matrix.

    The sums run over j, although the paper prints i. It leaves two cases open: a single state
    gets probability one, and distances that are all zero give equal probabilities.
    """
    if distances.shape[-1] == 1:
        return np.ones_like(distances)
    total = distances.sum(axis=-1, keepdims=True)
    weights = 1 - distances / np.where(total > 0, total, 1)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def limit_distribution(transition: Array) -> Array:
    """Equations 13-14, solved directly: π (I - P + 1) = 1, where 1 is all ones.

    Zero distances can put zeros in P. If the chain then has several closed classes, π is not
    unique, and the solution of least norm shares it out between them.
    """
    count = len(transition)
    system, ones = (np.eye(count) - transition + 1).T, np.ones(count)
    limit = np.linalg.solve(system, ones) if transition.min() > 1e-12 else np.linalg.lstsq(system, ones)[0]
    limit = limit.clip(min=0)
    return np.asarray(limit / limit.sum())
