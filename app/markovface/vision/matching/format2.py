"""Reads the calibrations in a model folder of format 2, which have no model of strangers.

Their score is -distance + a * (mean distance of the rivals) + b * (spread of the person's samples), with a threshold
for each size of gallery. It was measured on clean photos of adults, and holds only for those.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from markovface.core.arrays import Array, Model
from markovface.vision.features.base import Embeddings
from markovface.vision.markov.mixture import Fusion
from markovface.vision.matching.calibration import RATE_SCORES, Scores, significance_at
from markovface.vision.matching.records import FaceFeatures, PersonFeatures
from markovface.vision.matching.strangers import mean_of_rivals
from markovface.vision.quality import BLURRED, COVERED, Assessment, problems

_GROWTH = 0.15  # log odds added to a threshold for each e-fold of persons past the largest size
_POOR = [BLURRED, COVERED]


@dataclass(frozen=True, eq=False)
class _Thresholds(Model):
    sizes: Array  # (s,) gallery sizes, rising
    weights: Array  # (s, 2) a and b
    thresholds: Array  # (s, 3) for RATES
    spread_range: Array  # (2,)
    slope: float  # log odds of the right name for each unit of score
    odds: Array  # (2, 2) slope and bias of the log odds, for persons with one sample and with several


@dataclass(frozen=True, eq=False)
class _Weights(Model):
    trust: float  # of the score above the threshold for a rate of 0.01
    weights: Array  # of the top-down evidence
    spread: float
    offsets: Array  # for each size; none if the evidence only ranks


@dataclass(frozen=True, eq=False)
class Format2File(Model):
    """A `*_calibration.npz` of format 2."""

    decision: _Thresholds
    fusion: _Weights
    own_limits: Array  # by number of samples, from one: a distance that a person's own photos seldom pass


class Format2Scorer:
    """A `Scorer` on such a file. It never matches a blurred or covered face with a person who is enrolled likewise."""

    def __init__(self, file: Format2File) -> None:
        self._rule, self._own_limits = file.decision, file.own_limits
        self._stride = float(np.ptp(self._rule.thresholds, axis=1).mean() / np.ptp(RATE_SCORES))  # distance a score
        self.sharpness = file.decision.slope
        self._weights = weights = file.fusion
        self.fusion = Fusion(
            weights.trust,
            weights.weights / self._stride,
            np.array([-1 / self._stride]),  # takes the one term, which is what the spread and the size add
            (1 - weights.trust) * RATE_SCORES[1],
            most_lift=RATE_SCORES[1] - RATE_SCORES[0],
            decides=len(weights.offsets) > 0,
        )

    def describe(self, assessment: Assessment, embeddings: Embeddings) -> FaceFeatures:
        return FaceFeatures(
            embeddings.vectors[0], assessment.values, assessment.look, 0.9 * 0.5 ** len(problems(assessment.values))
        )

    def scores(self, face: FaceFeatures, persons: Sequence[PersonFeatures], size: int) -> Scores:
        rule, distances = self._rule, np.concatenate([person.distances(face.vector[None]) for person in persons])
        a, b, *thresholds = (
            np.interp(math.log(size), np.log(rule.sizes), column) for column in np.c_[rule.weights, rule.thresholds].T
        )
        spreads = np.clip([person.spread for person in persons], *rule.spread_range)
        growth = max(0, math.log(size / rule.sizes[-1])) * _GROWTH / rule.slope
        rivals = mean_of_rivals(distances) if size > 1 else 0
        values = significance_at(a * rivals + b * spreads - distances - growth, np.array(thresholds))
        both_poor = np.array([min(face.traits[_POOR].max(), person.traits[_POOR].max()) > 0.5 for person in persons])
        offset = np.interp(math.log(size), np.log(rule.sizes), self._weights.offsets) if self.fusion.decides else 0
        return Scores(
            np.where(both_poor, values.clip(max=0), values), (self._weights.spread * spreads + offset)[:, None]
        )

    def significance(self, scores: Array, size: int) -> Array:
        return scores

    def log_odds(self, significance: Array) -> Array:
        slope, bias = self._rule.odds[1]  # on the score above the threshold for a rate of 0.01
        return np.asarray(slope * self._stride * (significance + ndtri(0.01)) + bias)

    def is_outsider(self, face: FaceFeatures, person: PersonFeatures) -> bool:
        limit = self._own_limits[min(person.samples, len(self._own_limits)) - 1]
        return bool(person.distances(face.vector[None])[0] > limit)
