"""What training has learned about one kind of features: how good a face is, and what a likeness is worth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import expit, ndtri

from markovface.core.arrays import Array, Model, unit_rows
from markovface.vision.features.base import Embeddings
from markovface.vision.markov.mixture import Fusion
from markovface.vision.matching.cohort import Cohort
from markovface.vision.matching.records import FaceFeatures, PersonFeatures
from markovface.vision.matching.strangers import Comparisons, StrangerModel, best_of, mean_of_rivals
from markovface.vision.perceptron import Perceptron
from markovface.vision.quality import Assessment

RATES = (0.1, 0.01, 0.001)  # the false match rates at which thresholds are measured
RATE_SCORES = -ndtri(RATES)  # the significance of each
_RATE_STEPS = np.diff(RATE_SCORES)
# A group such as babies is known from some 60 training persons. Others may crowd closer by one standard error.
_GROUP_ERROR = 60**-0.5


@dataclass(frozen=True, eq=False)
class Scores:
    """One face against some persons of a gallery."""

    values: Array  # (n,) standard deviations above what a stranger gets with that person
    terms: Array  # (n, c) what each value was worked out from


class Scorer(Protocol):
    """Puts a number on faces and on their likeness to persons. Threads may share one."""

    @property
    def fusion(self) -> Fusion: ...

    @property
    def sharpness(self) -> float:
        """Log odds of the right name for each unit of distance."""

    def describe(self, assessment: Assessment, embeddings: Embeddings) -> FaceFeatures:
        """Of one face."""

    def scores(self, face: FaceFeatures, persons: Sequence[PersonFeatures], size: int) -> Scores:
        """`persons` are the nearest in a gallery of `size`, nearest first. With a size of one, each is alone in it."""

    def significance(self, scores: Array, size: int) -> Array:
        """x such that at most the share Φ(-x) of strangers get each score from anybody in a gallery of `size`."""

    def log_odds(self, significance: Array) -> Array:
        """That the name is right, if half of all photos show strangers."""

    def is_outsider(self, face: FaceFeatures, person: PersonFeatures) -> bool:
        """Whether the face is less like the person than all but a few in a thousand of a person's own photos."""


@dataclass(frozen=True, eq=False)
class Calibration(Model):
    """The `Scorer` that `markovface train` fits."""

    cohort: Cohort
    quality: Perceptron  # from a face's traits to the log odds that it is told from strangers
    strangers: StrangerModel
    thresholds: Array  # for RATES, on the best score of a search. They allow for the errors of the stranger model
    confidence: Array  # slope and bias of the log odds, on the significance
    outsider_limit: Array  # takes `outsider_terms` to the least cosine of a person's own photos
    sharpness: float
    fusion: Fusion
    second_looks: tuple[Fusion, ...] = ()  # for each kind of poor face, if the features look at those again

    def describe(self, assessment: Assessment, embeddings: Embeddings) -> FaceFeatures:
        (traits,) = self.cohort.traits(assessment, embeddings)
        return FaceFeatures(embeddings.vectors[0], traits, assessment.look, float(expit(self.quality(traits)[0])))

    def scores(self, face: FaceFeatures, persons: Sequence[PersonFeatures], size: int) -> Scores:
        templates = unit_rows(np.array([person.nearest_template(face.vector) for person in persons]))
        cosines = templates @ unit_rows(face.vector)
        comparisons = Comparisons(
            cosines,
            face.traits[None],
            face.look[None],
            self.cohort.crowding(templates),
            np.array([person.traits for person in persons], np.float32),
            np.array([person.look for person in persons], np.float32),
            np.array([person.spread for person in persons]),
            np.array([person.samples for person in persons]),
            mean_of_rivals(cosines) if size > 1 else np.zeros(len(cosines)),
            size,
            len(self.cohort.groups),
        )
        inputs = comparisons.inputs(self.strangers.deviation)
        allowance = _GROUP_ERROR * comparisons.shared_group / self.strangers.deviation
        return Scores(self.strangers.scores(cosines, inputs) - allowance, np.column_stack([cosines, inputs]))

    def significance(self, scores: Array, size: int) -> Array:
        return significance_at(best_of(scores, size), self.thresholds, least_stride=1)

    def log_odds(self, significance: Array) -> Array:
        return np.asarray(self.confidence[0] * significance + self.confidence[1])

    def is_outsider(self, face: FaceFeatures, person: PersonFeatures) -> bool:
        cosine = unit_rows(person.nearest_template(face.vector)) @ unit_rows(face.vector)
        return bool(cosine < outsider_terms(face, person, self.quality) @ self.outsider_limit)


def outsider_terms(face: FaceFeatures, person: PersonFeatures, quality: Perceptron) -> Array:
    """A person's own photo is less like them if it is poor, or if their samples are poor or few."""
    return np.array([1, face.quality, expit(quality(person.traits.astype(np.float32))[0]), 1 / person.samples])


def significance_at(scores: Array, thresholds: Array, *, least_stride: float = 0) -> Array:
    """Interpolates between the thresholds for RATES. Outside them it goes on as between the nearest two.

    There a unit of significance takes at least `least_stride` of score, so a tail is never assumed to get thinner.
    """
    first, last = np.maximum((thresholds[1:] - thresholds[:-1]) / _RATE_STEPS, least_stride)
    outside = np.minimum(scores - thresholds[0], 0) / first + np.maximum(scores - thresholds[-1], 0) / last
    return np.asarray(np.interp(scores, thresholds, RATE_SCORES) + outside)
