"""Head orientation from nine pseudo-2D HMMs."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from markovface.core.arrays import Array, Model
from markovface.core.domain import ORIENTATION_STEP
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.hmm.mixtures import moments
from markovface.vision.imaging.cells import mirrored_cells
from markovface.vision.imaging.picture import Picture
from markovface.vision.perceptron import Perceptron
from markovface.vision.pose.observations import Look, look_at, observe
from markovface.vision.pose.p2dhmm import P2DHMM
from markovface.vision.pose.segmenter import Segmenter, without_background

STEP = ORIENTATION_STEP
ORIENTATIONS = range(-4, 5)
ANGLES = STEP * np.array(ORIENTATIONS)
_CANVAS, _CANVAS_SIZE = Similarity(24, 55.5 + 55.5j), 112


@dataclass(frozen=True)
class Pose:
    yaw: float  # degrees, positive when the nose points to the image's right
    orientation: int
    roll: float  # degrees, clockwise
    confidence: float  # that `orientation` is exactly right


def orientation_of(yaw: float) -> int:
    return min(max(round(yaw / STEP), ORIENTATIONS[0]), ORIENTATIONS[-1])


@dataclass(frozen=True, eq=False)
class Readout(Model):
    """An HMM takes overlapping blocks as independent, so its likelihoods are far too sure.

    This regression makes probabilities of them. Its scale is set on persons whom the models have not seen.
    """

    weights: Array  # (scores, 9)
    confidence: Array  # slope and bias, on the log odds of the chosen orientation

    def pose(self, scores: Array, roll: float = 0) -> Pose:
        """The paper takes the best model. The mean over all nine, which it suggests, is continuous and closer."""
        logs = scores @ self.weights
        posterior = np.exp(logs - np.logaddexp.reduce(logs))
        yaw = float(posterior @ ANGLES)
        orientation = orientation_of(yaw)
        odds = logit(posterior[ORIENTATIONS.index(orientation)].clip(1e-6, 1 - 1e-6))
        return Pose(yaw, orientation, roll, float(expit(self.confidence @ [odds, 1])))


@dataclass(frozen=True, eq=False)
class Voter(Model):
    """A second opinion. The HMMs model each orientation alone; this has learned what tells them apart."""

    perceptron: Perceptron
    readout: Readout  # of the HMMs' scores and then its own

    def scores(self, cells: Array) -> Array:
        straight, mirror = self.perceptron(np.array([cells.ravel(), mirrored_cells(cells).ravel()]))
        return np.asarray((straight + mirror[::-1]) / 2)


@dataclass(frozen=True, eq=False)
class PoseEstimator(Model):
    models: tuple[P2DHMM, ...]  # one for each of ORIENTATIONS
    rich: bool
    readout: Readout  # of the HMMs alone
    voters: tuple[Voter, ...] = ()  # none or one
    segmenters: tuple[Segmenter, ...] = ()  # one, if the background is removed first

    def scores(self, look: Look) -> Array:
        """The nine log-likelihoods less their mean, then the voter's nine."""
        observed = moments(observe(look.pixels, rich=self.rich))
        scores = np.array([model.score(observed) for model in self.models])
        return np.concatenate([scores - scores.mean(), *(voter.scores(look.cells) for voter in self.voters)])

    def estimate(self, picture: Picture, place: Similarity) -> Pose:
        roll = place.degrees
        for segmenter in self.segmenters:
            canvas = picture.view(place.inverse.then(_CANVAS), _CANVAS_SIZE, _CANVAS_SIZE)
            picture, place = Picture(without_background(canvas, _CANVAS, segmenter.face_share(picture, place))), _CANVAS
        readout = self.voters[0].readout if self.voters else self.readout
        return readout.pose(self.scores(look_at(picture, place)), roll)
