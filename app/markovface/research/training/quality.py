"""Trains what tells blur, coverings and objects, and the quality score of each kind of features."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from markovface.core.arrays import Array, half_precision
from markovface.core.parallel import each
from markovface.research.training.perceptron import packed, train_on_measures, train_perceptron
from markovface.research.training.shots import Shot
from markovface.vision import quality
from markovface.vision.perceptron import Perceptron
from markovface.vision.pose.estimator import PoseEstimator
from markovface.vision.quality import Assessor

_BLURRING, _SOFTENING = {"blur", "motion"}, {"small", "pixelation", "compression", "night", "infrared", "haze"}
_COVERING, _HALF_COVERING = {"mask", "sunglasses", "obstruction"}, {"hood", "stripes", "crop"}
_OBJECT_REPEATS = 3
_SHRINKAGE = 0.05
_LEAST_STEPS = 600  # of the optimiser, however few the photos


def measure_shots(shots: Sequence[Shot], pose: PoseEstimator) -> Array:
    """A row of `quality.measure` for each."""

    def measured(shot: Shot) -> Array:
        face = shot.alignment()
        return quality.measure(face, pose.estimate(face.frame.picture, shot.place).yaw)

    return np.array(each(measured, shots))


def train_assessor(shots: Sequence[Shot], faces: Array, objects: Array, rng: np.random.Generator) -> Assessor:
    """`faces` are the shots' measures and `objects` those of false faces. The labels are the degradations applied."""
    targets = np.array([_labels(shot) for shot in shots] + [[np.nan, np.nan, 0]] * (_OBJECT_REPEATS * len(objects)))
    inputs = packed(np.concatenate([faces, *[objects.reshape(-1, faces.shape[1])] * _OBJECT_REPEATS]))

    def slopes(outputs: Array, rows: Array) -> Array:
        return np.asarray(np.nan_to_num(expit(outputs) - targets[rows]))

    perceptron = train_perceptron(inputs, (64, 32, 3), slopes, rng, epochs=epochs(12, len(inputs)), dropout=0.2)
    clean = quality.appearance(faces[[not shot.degradation for shot in shots]])
    variances, axes = np.linalg.eigh(np.cov(clean.T))
    whitening = axes / np.sqrt(variances + _SHRINKAGE * variances.mean())
    return Assessor(perceptron, half_precision(clean.mean(axis=0)), half_precision(whitening))


def train_quality_score(traits: Array, told_apart: Array, rng: np.random.Generator) -> Perceptron:
    """From faces' traits to the log odds that they are told from strangers."""

    def slopes(outputs: Array, rows: Array) -> Array:
        return np.asarray(expit(outputs) - told_apart[rows, None])

    return train_on_measures(traits, (16, 1), slopes, rng, epochs=epochs(30, len(traits)))


def epochs(usual: int, examples: int) -> int:
    return max(usual, _LEAST_STEPS * 256 // max(examples, 256))


def _labels(shot: Shot) -> list[float]:
    """Blurred, covered, a face. NaN where an effect leaves it open."""
    effects = set(shot.degradation.effects if shot.degradation else ())
    blurred = 1 if effects & _BLURRING else np.nan if effects & _SOFTENING else 0
    return [blurred, 1 if effects & _COVERING else np.nan if effects & _HALF_COVERING else 0, 1]
