"""From a person's samples to their templates."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from markovface.core.arrays import Array, Model, half_precision, unit_rows
from markovface.vision.matching.records import FaceFeatures, PersonFeatures

_LEAST_WEIGHT = 0.05  # so that a person with only poor samples still has a template


@dataclass(frozen=True, eq=False)
class FeatureSums(Model):
    """Sums over some samples of one person, each weighted by its quality. One more sample is one more addition."""

    count: int
    weight: float
    squared_weight: float
    vectors: Array  # (d,)
    squares: float  # of the vectors' lengths
    traits: Array  # (t,)
    look: Array  # (l,)
    unpooled: Array  # (count, d) for features that keep a template for each sample; otherwise (0, d)

    @classmethod
    def of(cls, face: FaceFeatures, *, pooled: bool) -> "FeatureSums":
        weight, vector = _LEAST_WEIGHT + face.quality, face.vector.astype(np.float64)
        unpooled = half_precision(face.vector[None][: 0 if pooled else 1])
        sums = weight * vector, weight * float(vector @ vector), weight * face.traits, weight * face.look
        return cls(1, weight, weight**2, *sums, unpooled)

    def __add__(self, other: "FeatureSums") -> "FeatureSums":
        return FeatureSums(
            self.count + other.count,
            self.weight + other.weight,
            self.squared_weight + other.squared_weight,
            self.vectors + other.vectors,
            self.squares + other.squares,
            self.traits + other.traits,
            self.look + other.look,
            np.concatenate([self.unpooled, other.unpooled]),
        )

    def features(self) -> PersonFeatures:
        templates = self.unpooled if len(self.unpooled) else half_precision(unit_rows(self.vectors[None]))
        pairs = self.weight**2 - self.squared_weight  # the total weight of the pairs of different samples
        squared = 2 * (self.weight * self.squares - self.vectors @ self.vectors) / pairs if self.count > 1 else 0
        traits, look = (half_precision(total / self.weight) for total in (self.traits, self.look))
        return PersonFeatures(templates, traits, look, float(np.sqrt(max(squared, 0))), self.count)


def summed(faces: Iterable[FaceFeatures], *, pooled: bool) -> FeatureSums:
    return reduce(FeatureSums.__add__, (FeatureSums.of(face, pooled=pooled) for face in faces))


def pool(faces: Iterable[FaceFeatures], *, pooled: bool) -> PersonFeatures:
    return summed(faces, pooled=pooled).features()
