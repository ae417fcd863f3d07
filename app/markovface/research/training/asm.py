"""Trains GP-ASM, and the statistics that every D-ASM borrows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array, half_precision
from markovface.research.datasets import indices_by
from markovface.research.training.examples import Example, jitter
from markovface.research.training.linear import ridge, scatter_matrices
from markovface.vision.asm.appearance import Appearance
from markovface.vision.asm.discriminative import PersonPrior, shrunk_template
from markovface.vision.asm.locator import POINTS, LocatorStep
from markovface.vision.asm.shape_model import ShapeModel
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.procrustes import mean_shape, to_tangent
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.frame import Frame, Scale

_MODES = 60  # shape modes; 30 fitted held-out MUCT persons worse, and 100 no better
# Scale, and how many shape modes the step may change.
_LOCATOR_STEPS = ((Scale(12, 2), 4), (Scale(12, 2), 8), (Scale(16, 2), 16), (Scale(24, 2), 24))
_NOISE_INFLATION = 1.5  # factor on the error covariance: errors on new persons exceed those on the training set


@dataclass(frozen=True)
class Level:
    """How one level of a search is trained."""

    scale: Scale
    offset_deviation: float  # face units, of the offsets that the level learns to undo
    rounds: int  # search steps
    min_offsets: int = 1  # for each landmark. If there are fewer examples, each is tried at several


GENERAL_LEVELS = (Level(Scale(32, 2), 0.045, 1), Level(Scale(48, 2), 0.035, 1), Level(Scale(64, 2), 0.025, 2))
PERSONAL_LEVELS = GENERAL_LEVELS[1:]  # a D-ASM starts from GP-ASM's result


def train_shape_model(labels: Array) -> ShapeModel:
    """PCA of (n, 76, 2) shapes and their mirror images. Hidden points are filled in by the model, in rounds."""
    labels = np.r_[labels, landmarks.mirrored(labels)]
    mean = mean_shape(labels)
    tangent = np.array([to_tangent(shape, mean) for shape in labels])
    filled = np.where(np.isnan(tangent), mean, tangent)
    for _ in range(3):
        model = ShapeModel.from_moments(mean, np.cov(filled.reshape(len(filled), -1).T), _MODES)
        filled = np.array([model.completed(shape) if np.isnan(shape).any() else shape for shape in tangent])
    return model


def train_locator(examples: Sequence[Example], shapes: ShapeModel, rng: np.random.Generator) -> tuple[LocatorStep, ...]:
    """A cascade of regressions. Each learns the error that those before it leave.

    The starts are as far off as a detector's box on a tilted head.
    """
    mean = shapes.mean
    current = [jitter(rng, 0.15, 0.27, 0.19).then(Similarity.between(mean, e.points))(mean) for e in examples]
    steps = []
    for scale, modes in _LOCATOR_STEPS:
        basis = np.linalg.qr(shapes.basis[:, : 4 + modes])[0].T
        places = [Similarity.between(mean, points) for points in current]
        inputs = np.empty((len(examples), len(POINTS) * 128), np.float32)
        targets = np.empty((len(examples), len(basis)))
        for n, (example, place, points) in enumerate(zip(examples, places, current, strict=True)):
            shape = place.inverse(points)
            inputs[n] = example.frame(place).describe(shape[POINTS], scale).ravel()
            targets[n] = basis @ (place.inverse(example.points) - shape).ravel()
        weights, bias = ridge(inputs, targets, 1e-3)
        steps.append(LocatorStep(scale, half_precision(weights), bias, basis))
        moves = (inputs @ weights.astype(np.float32) + targets.mean(axis=0)) @ basis
        # A little fresh error stands in for the larger errors on persons whom the step has not seen.
        current = [
            jitter(rng, 0.02, 0.02, 0.02).then(place)(place.inverse(points) + move.reshape(-1, 2))
            for place, points, move in zip(places, current, moves, strict=True)
        ]
    return tuple(steps)


def train_general_levels(
    examples: Sequence[Example], mean: Array, rng: np.random.Generator, levels: Sequence[Level] = GENERAL_LEVELS
) -> tuple[Appearance, ...]:
    return tuple(_train_level(examples, mean, level, rng, _general_templates) for level in levels)


def train_person_prior(
    examples: Sequence[Example], mean: Array, rng: np.random.Generator, levels: Sequence[Level] = PERSONAL_LEVELS
) -> PersonPrior:
    """The prior of all D-ASMs. `examples` must not be stretched, since a person's proportions are what it learns."""
    subjects = indices_by(example.subject for example in examples)
    shapes = np.array([to_tangent(example.points, mean).ravel() for example in examples])
    between, within = scatter_matrices(shapes, list(subjects.values()))
    floor = 1e-6 * np.eye(len(within))  # the tangent space has four dimensions fewer than a shape

    def own_templates(index: int, at_landmarks: Array, general: Array) -> Array:
        """As if the person had enrolled one to five other photos."""
        example = examples[index]
        others = [i for i in subjects[example.subject] if examples[i].row is not example.row]
        own = at_landmarks[rng.permutation(others).astype(int)[: rng.integers(1, 6)]]
        return shrunk_template(general, own.sum(axis=0), len(own))

    trained = tuple(_train_level(examples, mean, level, rng, own_templates) for level in levels)
    return PersonPrior(mean, between, within + floor, trained)


def _general_templates(_index: int, _at_landmarks: Array, general: Array) -> Array:
    return general


def _train_level(
    examples: Sequence[Example],
    mean: Array,
    level: Level,
    rng: np.random.Generator,
    templates: Callable[[int, Array, Array], Array],
) -> Appearance:
    """For each landmark, regress a random offset on the difference between the descriptor there and the template.

    `templates(index, at_landmarks, general)` gives the templates that an example is compared with.
    """
    scale, tries = level.scale, math.ceil(level.min_offsets / len(examples))
    count = tries * len(examples)
    offsets = rng.normal(0, level.offset_deviation, (count, landmarks.COUNT, 2))
    at_landmarks = np.empty((len(examples), landmarks.COUNT, 128), np.float32)
    residuals = np.empty((landmarks.COUNT, count, 128), np.float32)
    for n, example in enumerate(examples):
        frame: Frame = example.frame(jitter(rng, 0.02, 0.02, 0.02).then(Similarity.between(mean, example.points)))
        shape = frame.to_image.inverse(example.points)
        at_landmarks[n] = frame.describe(shape, scale)
        for k in range(n * tries, (n + 1) * tries):
            residuals[:, k] = frame.describe(shape - offsets[k], scale)
    general = half_precision(at_landmarks.mean(axis=0))
    for k in range(count):
        residuals[:, k] -= templates(k // tries, at_landmarks, general)

    weights, errors = np.empty((landmarks.COUNT, 2, 128)), np.empty_like(offsets)
    for point, inputs in enumerate(residuals):
        wanted = offsets[:, point]
        shrunk = ridge(inputs.copy(), wanted, 3e-4)[0]
        # Regression shrinks uncertain offsets toward zero. Undo that, since the shape model weighs the uncertainty.
        unbiased = shrunk @ np.linalg.inv(np.linalg.lstsq(wanted, inputs @ shrunk)[0])
        weights[point], errors[:, point] = unbiased.T, inputs @ unbiased - wanted
    noise = _NOISE_INFLATION * np.cov(errors.reshape(count, -1).T)
    return Appearance(scale, general, half_precision(weights), np.linalg.inv(noise), level.rounds)
