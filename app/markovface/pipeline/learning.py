"""From a person's samples to their templates and their D-ASM."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from markovface.core.arrays import Array, Model, half_precision, unit_rows
from markovface.vision.asm.discriminative import PersonalParts, PersonPrior, ShapeSums
from markovface.vision.asm.general import Alignment
from markovface.vision.markov.judge import FitJudge, local_appearance
from markovface.vision.matching.pooling import FeatureSums
from markovface.vision.matching.records import FaceFeatures, PersonFeatures
from markovface.vision.quality import is_profile


@dataclass(frozen=True, eq=False)
class Contribution(Model):
    """What one sample adds to its person. It is stored, so that no photo is looked at twice."""

    features: FaceFeatures
    shape: Array  # (76, 2). This and the next are empty for a profile, which teaches the D-ASM nothing
    seen: Array  # (levels * 76, 128) the local appearance at its landmarks
    code: Array  # that appearance under the judge's metric


@dataclass(frozen=True, eq=False)
class Totals(Model):
    """The sum of some samples' contributions. With pooled features its size does not grow with their number."""

    features: FeatureSums
    shapes: ShapeSums
    codes: Array

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(self.features + other.features, self.shapes + other.shapes, self.codes + other.codes)


@dataclass(frozen=True, eq=False)
class PersonModel(Model):
    """A person's D-ASM, and what its fit is judged against. It is only needed once the person is shortlisted."""

    parts: PersonalParts
    signature: Array

    @property
    def is_personal(self) -> bool:
        """False with only profiles. The D-ASM is then anybody's, and its fit says nothing."""
        return bool(self.signature.any())


@dataclass(frozen=True, eq=False)
class Trained:
    """All that is derived from a person's samples."""

    totals: Totals
    features: PersonFeatures
    model: PersonModel


@dataclass(frozen=True, eq=False)
class Learner:
    """Trains persons. Threads may share one."""

    prior: PersonPrior
    judge: FitJudge
    pooled: bool  # see Embedder.pools_samples

    def contribution(self, face: Alignment, features: FaceFeatures) -> Contribution:
        seen = None if face.partial else half_precision(local_appearance(face, self.prior))
        return self.contribution_of(features, face.shape, seen)

    def contribution_of(self, features: FaceFeatures, shape: Array, seen: Array | None) -> Contribution:
        """From the `local_appearance`, if the face has a shape."""
        if seen is None or is_profile(features.traits):
            code = np.zeros(self.judge.metric.basis.shape[1], np.float32)
            return Contribution(features, np.empty((0, 2)), np.empty((0, 0)), code)
        return Contribution(features, shape, seen, self.judge.codes(seen[None])[0])

    def total(self, contributions: Iterable[Contribution], before: Totals | None = None) -> Totals | None:
        """None for no samples at all. They are added in order, so sums made in steps equal those made at once."""
        parts = map(self._totals_of, contributions)
        first = before or next(parts, None)
        return first and reduce(Totals.__add__, parts, first)

    def learn(self, totals: Totals) -> Trained:
        model = PersonModel(self.prior.train(totals.shapes), half_precision(unit_rows(totals.codes)))
        return Trained(totals, totals.features.features(), model)

    def learn_from(self, first: Contribution, *others: Contribution) -> Trained:
        return self.learn(reduce(Totals.__add__, map(self._totals_of, (first, *others))))

    def _totals_of(self, one: Contribution) -> Totals:
        prior, points = self.prior, len(one.shape)
        shapes = prior.sums(one.shape, one.seen.reshape(len(prior.levels), points, -1)) if points else prior.no_sums()
        return Totals(FeatureSums.of(one.features, pooled=self.pooled), shapes, one.code)
