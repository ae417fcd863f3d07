"""Trains the nine orientation models, and what turns their likelihoods into a pose."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logit, softmax

from markovface.core.arrays import Array
from markovface.core.parallel import each
from markovface.research.training.examples import Example
from markovface.research.training.filters import train_with_filters
from markovface.research.training.linear import logistic
from markovface.research.training.looks import Looks
from markovface.research.training.perceptron import unpacked
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.perceptron import Layer, Perceptron
from markovface.vision.pose import p2dhmm
from markovface.vision.pose.estimator import (
    ANGLES,
    ORIENTATIONS,
    PITCH_UNIT,
    STEP,
    PoseEstimator,
    Readout,
    Voter,
    orientation_of,
)
from markovface.vision.pose.observations import Look, look_at, observe

_COMPONENTS = 4  # Gaussians in each state
_CROPS = 500  # training crops for each orientation, from the studio and from elsewhere
_FILTERS, _HIDDEN = (32, 64), 128  # of the voter
_PROFILE_YAWS = (55, 85)  # degrees. CFP calls a face a profile from 60°
_SCORE_WEIGHTS = (0.3, 0.5, 0.75, 1, 1.25)  # factors that are tried on the HMMs' scores and on the voter's
_IDENTITY_CURVE = np.array([1.0, 0.0])  # slope and bias that leave a confidence unchanged
_UNFITTED = Readout(np.empty(0), _IDENTITY_CURVE)


def with_ranked_yaw(profiles: Sequence[Example], others: Looks, mean: Array, rng: np.random.Generator) -> list[Example]:
    """Profiles without a yaw, model-labelled by a network that learns from `others`.

    It has seen few real ones and falls short on them, so it only tells their side and their order.
    """
    voter = _train_voter(others.with_mirrors(), rng)
    cells = (look_at(face.picture, Similarity.between(mean, face.points)).cells for face in profiles)
    yaws = softmax([voter.outputs(one)[: len(ANGLES)] for one in cells], axis=1) @ ANGLES
    ranked = np.sign(yaws) * np.linspace(*_PROFILE_YAWS, len(yaws))[np.abs(yaws).argsort().argsort()]
    return [replace(face, row=replace(face.row, yaw=yaw)) for face, yaw in zip(profiles, ranked.tolist(), strict=True)]


def train_pose(looks: Looks, rng: np.random.Generator, *, rich: bool) -> PoseEstimator:
    """First without a third of the persons, on whom the readouts are fitted; then with everybody."""
    looks = looks.with_mirrors()
    held_out = np.isin(
        looks.persons, np.concatenate([np.unique(looks.persons[looks.studio == flag])[::3] for flag in (True, False)])
    )
    trial, others = _train(looks[~held_out], rng, rich), _sample(looks[held_out], rng)
    scores, final = _scores(trial, others), _train(looks, rng, rich)
    voters = tuple(
        replace(voter, readout=_calibrated_readout(final, trial, scores, others.yaws)) for voter in final.voters
    )
    readout = _calibrated_readout(final, trial, scores[:, : len(ANGLES)], others.yaws)
    if np.isnan(looks.pitches).all():  # that output has learned nothing
        voters = tuple(replace(voter, perceptron=_without_last_output(voter.perceptron)) for voter in voters)
    return replace(final, readout=readout, voters=voters)


def _train(looks: Looks, rng: np.random.Generator, rich: bool) -> PoseEstimator:
    """The HMMs, a readout and, if `rich`, a voter. Left-facing models train on mirrored right-facing crops."""
    right = [looks.pixels[looks.balanced(orientation, _CROPS, rng)] for orientation in ORIENTATIONS if orientation >= 0]
    sets = [*(faces[..., ::-1] for faces in right[:0:-1]), *right]
    models = each(lambda faces: p2dhmm.train(np.array([observe(f, rich=rich) for f in faces]), _COMPONENTS), sets)
    estimator, sample = PoseEstimator(tuple(models), rich, _UNFITTED), _sample(looks, rng)
    estimator = replace(
        estimator, readout=Readout(_regression(_scores(estimator, sample), sample.yaws), _IDENTITY_CURVE)
    )
    return replace(estimator, voters=(_train_voter(looks, rng),)) if rich else estimator


def _train_voter(looks: Looks, rng: np.random.Generator) -> Voter:
    """Cross-entropy for the orientations, and a Huber loss for the pitch where it is known."""
    wanted, pitches = _soft_labels(looks.yaws), looks.pitches / PITCH_UNIT

    def slopes(outputs: Array, rows: Array) -> Array:
        errors = np.nan_to_num(3 * (outputs[:, -1] - pitches[rows])).clip(-1, 1)
        return np.column_stack([softmax(outputs[:, :-1], axis=1) - wanted[rows], errors])

    cells = np.ascontiguousarray(looks.cells)
    filters, perceptron = train_with_filters(cells, _FILTERS, (_HIDDEN, len(ANGLES) + 1), slopes, rng, epochs=6)
    return Voter(perceptron, _UNFITTED, filters)


def _without_last_output(perceptron: Perceptron) -> Perceptron:
    *hidden, last = perceptron.layers
    return Perceptron((*hidden, Layer(last.weights[:, :-1], last.bias[:-1])))


def _sample(looks: Looks, rng: np.random.Generator) -> Looks:
    return looks[np.concatenate([looks.balanced(orientation, _CROPS // 2, rng) for orientation in ORIENTATIONS])]


def _scores(estimator: PoseEstimator, looks: Looks) -> Array:
    """The orientations' alone."""
    outputs = np.array(each(estimator.outputs, list(map(Look, looks.pixels, unpacked(looks.cells)))))
    return outputs[:, : 2 * len(ANGLES)]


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
