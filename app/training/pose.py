"""Trains the nine orientation models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from app.arrays import Array
from app.datasets import Row
from app.geometry import landmarks
from app.geometry.similarity import Similarity
from app.imaging.picture import Picture
from app.parallel import each, each_seeded
from app.pipeline.finder import FaceFinder
from app.pose import p2dhmm
from app.pose.estimator import ORIENTATIONS, PoseEstimator, orientation_of
from app.pose.observations import crop, observe, place_of
from app.training import augment
from app.training.examples import Example, jitter
from app.training.linear import ridge

_COMPONENTS = 4
_CROPS = 800  # for each orientation and source of labels
_ALIGNED_YAW = 45  # up to here GP-ASM's shapes are good enough to learn yaw from
_YAW_MODES = 6


@dataclass(frozen=True, eq=False)
class View:
    person: str
    image: Array
    yaw: float
    box_place: Similarity | None  # from the data set's box
    fit_place: Similarity | None  # from landmarks


def measured_views(rows: Sequence[Row], finder: FaceFinder) -> list[tuple[View, Array | None]]:
    """The rows with a yaw and a box, each with GP-ASM's shape where it fits."""

    def view(row: Row) -> tuple[View, Array | None] | None:
        if row.yaw is None or row.box is None:
            return None
        picture = row.load()
        fit = finder.in_box(picture, row.box).alignment
        found = View(row.person, picture.grey, row.yaw, place_of(row.box), fit.frame.to_image if fit else None)
        return found, fit.shape if fit else None

    return [pair for pair in each(view, rows) if pair]


def derived_views(
    measured: Sequence[tuple[View, Array | None]], faces: Sequence[Example], finder: FaceFinder
) -> list[View]:
    """Many more people and scenes, whose yaw is derived from their shape by a regression on the measured views."""
    model = finder.general.asm.shape

    def turn(shape: Array) -> Array:
        """The part of the shape that a mirror reverses."""
        return (model.parameters(shape) - model.parameters(landmarks.mirrored(shape)))[:_YAW_MODES]

    pairs = [(turn(s), view.yaw) for view, s in measured if s is not None and abs(view.yaw) <= _ALIGNED_YAW]
    turns, yaws = map(np.array, zip(*pairs, strict=True))
    weights = ridge(np.r_[turns, -turns], np.r_[yaws, -yaws], 0.05)[0]
    return [
        View(f.row.person, f.image, float(turn(f.points) @ weights), None, Similarity.between(model.mean, f.points))
        for f in faces
    ]


def train_pose(
    sources: Sequence[Sequence[View]], scenes: Sequence[Array], rng: np.random.Generator, *, rich: bool
) -> PoseEstimator:
    """First without a third of the persons, on whom the posterior is fitted; then with everybody."""
    held_out = {person for views in sources for person in sorted({v.person for v in views})[::3]}
    trial = _train([[v for v in views if v.person not in held_out] for views in sources], scenes, rng, rich)
    others = [[v for v in views if v.person in held_out] for views in sources]
    crops = [_crops(others, orientation, _CROPS // 4, scenes, rng) for orientation in ORIENTATIONS]
    posterior = _fit_posterior([np.array(each(trial.log_likelihoods, faces)) for faces in crops])
    return replace(_train(sources, scenes, rng, rich), posterior=posterior)


def _train(
    sources: Sequence[Sequence[View]], scenes: Sequence[Array], rng: np.random.Generator, rich: bool
) -> PoseEstimator:
    """A model for one side learns from the mirror images of the other's faces, so the two agree."""
    right = [_crops(sources, orientation, _CROPS, scenes, rng) for orientation in ORIENTATIONS if orientation >= 0]
    left = [[cv2.flip(face, 1) for face in faces] for faces in right]
    sets = [*left[:0:-1], left[0][::2] + right[0][::2], *right[1:]]
    models = each(lambda faces: p2dhmm.train(np.array([observe(f, rich=rich) for f in faces]), _COMPONENTS), sets)
    return PoseEstimator(tuple(models), rich, np.eye(len(models)))


def _crops(
    sources: Sequence[Sequence[View]], orientation: int, count: int, scenes: Sequence[Array], rng: np.random.Generator
) -> list[Array]:
    def cut(view: View, rng: np.random.Generator) -> Array:
        if view.fit_place and (view.box_place is None or rng.random() < 0.3):
            place = jitter(rng, 0.07, 0.04, 0.07).then(view.fit_place)
        else:
            place = jitter(rng, 0.12, 0.1, 0.12).then(view.box_place or Similarity())
        face = crop(Picture(view.image), place)
        if rng.random() < 0.6:
            face = augment.relit(face, scenes, rng)
        return cv2.flip(face, 1) if view.yaw * (orientation or rng.choice([-1, 1])) < 0 else face

    chosen = []
    for views in sources:
        fitting = [view for view in views if abs(orientation_of(view.yaw)) == abs(orientation)]
        chosen += [fitting[i] for i in rng.integers(len(fitting) or 1, size=min(count, 8 * len(fitting)))]
    return each_seeded(cut, chosen, rng)


def _fit_posterior(scores: Sequence[Array]) -> Array:
    """Multinomial regression from the nine log-likelihoods, with equal priors and mirror symmetry."""
    inputs, count = np.concatenate(scores), len(scores)
    spread = inputs.std()
    inputs = inputs / spread
    labels = np.repeat(np.eye(count), [len(s) for s in scores], axis=0)
    weight = labels @ (1 / labels.sum(axis=0))[:, None] / count

    def loss(flat: Array) -> tuple[float, Array]:
        logs = log_softmax(inputs @ flat.reshape(count, count), axis=1)
        gradient = inputs.T @ (weight * (np.exp(logs) - labels))
        return float(-(weight * labels * logs).sum() + 1e-4 * flat @ flat / 2), gradient.ravel() + 1e-4 * flat

    found = minimize(loss, np.eye(count).ravel(), jac=True, method="L-BFGS-B").x.reshape(count, count)
    return np.asarray((found + found[::-1, ::-1]) / 2 / spread)
