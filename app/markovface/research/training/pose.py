"""Trains the nine orientation models, and what turns their likelihoods into a pose."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logit, softmax

from markovface.core.arrays import Array
from markovface.core.parallel import each, each_seeded
from markovface.research.training.examples import Example, disguised, jitter
from markovface.research.training.linear import logistic
from markovface.research.training.perceptron import packed, train_perceptron, unpacked
from markovface.vision.detection.cascade import Cascade
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.cells import mirrored_cells
from markovface.vision.imaging.picture import Picture
from markovface.vision.pose import p2dhmm
from markovface.vision.pose.estimator import ANGLES, ORIENTATIONS, STEP, PoseEstimator, Readout, Voter, orientation_of
from markovface.vision.pose.observations import Look, look_at, observe
from markovface.vision.pose.segmenter import Segmenter, without_background

_COMPONENTS = 4  # Gaussians in each state
_CROPS = 500  # training crops for each orientation and source of labels
_POSED_COPIES = 10  # augmented copies of each face with a measured yaw
_SCORE_WEIGHTS = (0.3, 0.5, 0.75, 1, 1.25)  # factors that are tried on the HMMs' scores and on the voter's
_IDENTITY_CURVE = np.array([1.0, 0.0])  # slope and bias that leave a confidence unchanged
_UNFITTED = Readout(np.empty(0), _IDENTITY_CURVE)


@dataclass(frozen=True, eq=False)
class Looks:
    """The training set for pose, as parallel arrays with one row for each crop of a face."""

    pixels: Array
    cells: Array  # as `packed` stores them
    yaws: Array  # degrees
    persons: Array
    measured: Array  # flags of the yaws that a data set gave; the others are derived from landmarks

    def __getitem__(self, rows: Array) -> "Looks":
        return Looks(*(column[rows] for column in vars(self).values()))

    def with_mirrors(self) -> "Looks":
        mirror = replace(self, pixels=self.pixels[..., ::-1], cells=mirrored_cells(self.cells), yaws=-self.yaws)
        return Looks(*map(np.concatenate, zip(vars(self).values(), vars(mirror).values(), strict=True)))

    def balanced(self, orientation: int, count: int, rng: np.random.Generator) -> Array:
        """Up to `count` rows of an orientation from each source of labels."""
        wanted = np.rint(self.yaws / STEP).clip(ORIENTATIONS[0], ORIENTATIONS[-1]) == orientation
        sources = (np.flatnonzero(wanted & (self.measured == flag)) for flag in (True, False))
        return np.concatenate([rng.permutation(rows)[:count] for rows in sources])


def collect_looks(
    faces: Sequence[Example], mean: Array, detector: Cascade, scenes: Sequence[Array], rng: np.random.Generator,
    segmenter: Segmenter | None = None,
) -> Looks:  # fmt: skip
    """Each face, clean and disguised, cut out where the detector puts it and where it truly is."""

    def share(face: Example) -> Array | None:
        place = Similarity.between(mean, face.points).then(face.origin)
        return segmenter.face_share(face.row.load(), place) if segmenter else None

    def look(face: Example, rng: np.random.Generator) -> list[tuple[object, ...]]:
        picture, true = face.picture, Similarity.between(mean, face.points)
        found = detector.refine_boxes(picture, [jitter(rng, 0.06, 0.08, 0.08).then(true)], -np.inf)[0].place
        if (face_share := shares[face.row]) is not None:
            picture = Picture(without_background(face.image, true, face_share))
        places = (found if abs(found.shift - true.shift) < 0.4 * true.scale else true, true)
        seen = [look_at(picture, jitter(rng, 0.04, 0.04, 0.04).then(place)) for place in places]
        return [(x.pixels, packed(x.cells), face.row.yaw, face.row.person, face.row.box is not None) for x in seen]

    shares = dict(zip((face.row for face in faces), each(share, faces), strict=True))
    posed, others = ([face for face in faces if (face.row.box is not None) == flag] for flag in (True, False))
    # Frontal faces are disguised as often as turned ones, or the models would take clutter for a turned head.
    rows = each_seeded(look, [*posed, *others[::6]], rng)
    for batch in (others, *[posed] * _POSED_COPIES):
        rows += each_seeded(look, disguised(batch, scenes, rng, reshape=False), rng)
    return Looks(*map(np.array, zip(*(row for pair in rows for row in pair), strict=True)))


def train_pose(looks: Looks, rng: np.random.Generator, *, rich: bool) -> PoseEstimator:
    """First without a third of the persons, on whom the readouts are fitted; then with everybody."""
    looks = looks.with_mirrors()
    held_out = np.isin(
        looks.persons, np.concatenate([np.unique(looks.persons[looks.measured == flag])[::3] for flag in (True, False)])
    )
    trial, others = _train(looks[~held_out], rng, rich), _sample(looks[held_out], rng)
    scores, final = _scores(trial, others), _train(looks, rng, rich)
    voters = tuple(
        replace(voter, readout=_calibrated_readout(final, trial, scores, others.yaws)) for voter in final.voters
    )
    return replace(
        final, readout=_calibrated_readout(final, trial, scores[:, : len(ANGLES)], others.yaws), voters=voters
    )


def _train(looks: Looks, rng: np.random.Generator, rich: bool) -> PoseEstimator:
    """The HMMs, a readout and, if `rich`, a voter. Left-facing models train on mirrored right-facing crops."""
    right = [looks.pixels[looks.balanced(orientation, _CROPS, rng)] for orientation in ORIENTATIONS if orientation >= 0]
    sets = [*(faces[..., ::-1] for faces in right[:0:-1]), *right]
    models = each(lambda faces: p2dhmm.train(np.array([observe(f, rich=rich) for f in faces]), _COMPONENTS), sets)
    estimator, sample = PoseEstimator(tuple(models), rich, _UNFITTED), _sample(looks, rng)
    estimator = replace(
        estimator, readout=Readout(_regression(_scores(estimator, sample), sample.yaws), _IDENTITY_CURVE)
    )
    if not rich:
        return estimator
    wanted, inputs = _soft_labels(looks.yaws), np.ascontiguousarray(looks.cells.reshape(len(looks.cells), -1))
    perceptron = train_perceptron(
        inputs, [64, len(ANGLES)], lambda out, rows: softmax(out, axis=1) - wanted[rows], rng, epochs=4, dropout=0.3
    )
    return replace(estimator, voters=(Voter(perceptron, _UNFITTED),))


def _sample(looks: Looks, rng: np.random.Generator) -> Looks:
    return looks[np.concatenate([looks.balanced(orientation, _CROPS // 2, rng) for orientation in ORIENTATIONS])]


def _scores(estimator: PoseEstimator, looks: Looks) -> Array:
    return np.array(each(estimator.scores, list(map(Look, looks.pixels, unpacked(looks.cells)))))


def _soft_labels(yaws: Array) -> Array:
    """(n, 9) each yaw shared out between the two orientations around it."""
    return np.asarray(np.maximum(0, 1 - np.abs(yaws[:, None].clip(ANGLES[0], ANGLES[-1]) - ANGLES) / STEP))


def _regression(scores: Array, yaws: Array) -> Array:
    """(9, 9) multinomial regression from the log-likelihoods, with equal priors and mirror symmetry."""
    count, wanted, inputs = len(ANGLES), _soft_labels(yaws), scores / scores.std()
    weight = wanted @ (1 / wanted.sum(axis=0))[:, None] / count

    def loss(flat: Array) -> tuple[float, Array]:
        logs = log_softmax(inputs @ flat.reshape(-1, count), axis=1)
        gradient = inputs.T @ (weight * (np.exp(logs) - wanted))
        return float(-(weight * wanted * logs).sum() + 1e-4 * flat @ flat / 2), gradient.ravel() + 1e-4 * flat

    found = minimize(loss, np.zeros(count * count), jac=True, method="L-BFGS-B").x.reshape(count, count)
    return np.asarray((found + found[::-1, ::-1]) / 2 / scores.std())


def _calibrated_readout(final: PoseEstimator, trial: PoseEstimator, scores: Array, yaws: Array) -> Readout:
    """Weigh the HMMs against the voter, and fit the confidence, on persons whom `trial` has not seen.

    Only one factor each is fitted: a full regression on so few persons would learn how far just these turn their
    heads.
    """

    def weights(estimator: PoseEstimator, factors: Sequence[float]) -> Array:
        blocks = (estimator.readout.weights, np.eye(len(ANGLES)))
        return np.concatenate([factor * block for factor, block in zip(factors, blocks, strict=False)])

    options = itertools.product(_SCORE_WEIGHTS, repeat=scores.shape[1] // len(ANGLES))
    best = min(options, key=lambda t: np.abs(softmax(scores @ weights(trial, t), axis=1) @ ANGLES - yaws).mean())
    poses = list(map(Readout(weights(trial, best), _IDENTITY_CURVE).pose, scores))
    exact = np.array([pose.orientation == orientation_of(yaw) for pose, yaw in zip(poses, yaws, strict=True)])
    (slope,), bias = logistic(logit([[pose.confidence] for pose in poses]), exact, 1e-6)
    return Readout(weights(final, best), np.array([slope, bias]))
