"""An immutable snapshot of the enrolled persons' features."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist, pdist

from app.arrays import Array, Model, half_precision
from app.features.base import Extractor


@dataclass(frozen=True, eq=False)
class PersonFeatures(Model):
    templates: Array  # (m, d)
    spread: float  # the mean distance between the person's samples; zero for one
    samples: int

    @classmethod
    def of(cls, vectors: Array, extractor: Extractor) -> "PersonFeatures":
        spread = float(pdist(vectors).mean()) if len(vectors) > 1 else 0.0
        return cls(half_precision(extractor.templates(vectors)), spread, len(vectors))

    def distances(self, vectors: Array) -> Array:
        """(k, d) -> (k,) to the nearest template."""
        return np.asarray(cdist(vectors, self.templates).min(axis=1))


@dataclass(frozen=True, eq=False)
class Entry:
    id: str
    name: str
    features: PersonFeatures


class Gallery:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries = tuple(entries)
        blocks = [entry.features.templates for entry in self.entries]
        self._matrix = np.concatenate(blocks) if blocks else np.empty((0, 0), np.float32)
        self._norms = np.einsum("ij,ij->i", self._matrix, self._matrix)
        self._starts = np.cumsum([0, *map(len, blocks)])[:-1]

    def __len__(self) -> int:
        return len(self.entries)

    def distances(self, vectors: Array) -> Array:
        """(k, d) -> (k, persons), each to the person's nearest template."""
        squares = np.minimum.reduceat(self._norms - 2 * (vectors @ self._matrix.T), self._starts, axis=1)
        squares += np.square(vectors).sum(axis=1, keepdims=True)
        return np.asarray(np.sqrt(squares.clip(min=0)), np.float64)

    def nearest(self, vector: Array, count: int) -> tuple[list[Entry], Array]:
        """Up to `count` persons, nearest first, and their distances.

        The matrix product only preselects: its rounding would depend on who else is enrolled.
        """
        chosen: Sequence[Entry] = self.entries
        if count < len(self):
            chosen = [self.entries[i] for i in np.argpartition(self.distances(vector[None])[0], count)[:count]]
        ranked = sorted(((float(e.features.distances(vector[None])[0]), e.id, e) for e in chosen), key=lambda r: r[:2])
        return [entry for *_, entry in ranked], np.array([distance for distance, *_ in ranked])
