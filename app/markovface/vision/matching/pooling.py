"""From a person's samples to their templates: one for each view, frontal and profile, in which they have any."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from markovface.core.arrays import Array, Model, half_precision, unit_rows
from markovface.vision.matching.records import FaceFeatures, PersonFeatures
from markovface.vision.quality import is_profile

_LEAST_WEIGHT = 0.05  # so that a person with only poor samples still has a template
# A profile is more like a person's frontal photos than like another profile of theirs, which is as noisy as itself. So
# each view's template has all samples, and its own only count more. Both figures were chosen on CFP's training persons.
_OWN_VIEW = 2.5  # times as much
_MOST_OTHER_VIEW = 5.0  # the weight of the others together


@dataclass(frozen=True, eq=False)
class FeatureSums(Model):
    """Sums over some samples of one person, each weighted by its quality. One more sample is one more addition."""

    count: int
    weights: Array  # (2,) of the frontal samples, and of the profiles
    squared_weight: float
    vectors: Array  # (2, d) the same
    squares: float  # of the vectors' lengths
    traits: Array  # (t,)
    look: Array  # (l,)
    unpooled: Array  # (count, d) for features that keep a template for each sample; otherwise (0, d)

    @classmethod
    def of(cls, face: FaceFeatures, *, pooled: bool) -> "FeatureSums":
        weight, vector = _LEAST_WEIGHT + face.quality, face.vector.astype(np.float64)
        unpooled = half_precision(face.vector[None][: 0 if pooled else 1])
        weights = weight * np.eye(2)[int(is_profile(face.traits))]
        sums = np.outer(weights, vector), weight * float(vector @ vector), weight * face.traits, weight * face.look
        return cls(1, weights, weight**2, *sums, unpooled)

    def __add__(self, other: "FeatureSums") -> "FeatureSums":
        return FeatureSums(
            self.count + other.count,
            self.weights + other.weights,
            self.squared_weight + other.squared_weight,
            self.vectors + other.vectors,
            self.squares + other.squares,
            self.traits + other.traits,
            self.look + other.look,
            np.concatenate([self.unpooled, other.unpooled]),
        )

    def features(self) -> PersonFeatures:
        weight, total = self.weights.sum(), self.vectors.sum(axis=0)
        pairs = weight**2 - self.squared_weight  # the total weight of the pairs of different samples
        squared = 2 * (weight * self.squares - total @ total) / pairs if self.count > 1 else 0
        traits, look = (half_precision(sums / weight) for sums in (self.traits, self.look))
        templates = self.unpooled if len(self.unpooled) else self._views()
        return PersonFeatures(templates, traits, look, float(np.sqrt(max(squared, 0))), self.count)

    def _views(self) -> Array:
        others = self.vectors / np.maximum(self.weights / _MOST_OTHER_VIEW, 1)[:, None]
        return half_precision(unit_rows((_OWN_VIEW * self.vectors + others[::-1])[self.weights > 0]))


def summed(faces: Iterable[FaceFeatures], *, pooled: bool) -> FeatureSums:
    return reduce(FeatureSums.__add__, (FeatureSums.of(face, pooled=pooled) for face in faces))


def pool(faces: Iterable[FaceFeatures], *, pooled: bool) -> PersonFeatures:
    return summed(faces, pooled=pooled).features()
