"""Head orientation from nine pseudo-2D HMMs."""

from dataclasses import dataclass
from functools import cached_property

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
from markovface.vision.pose.p2dhmm import P2DHMM, Panel
from markovface.vision.pose.segmenter import Segmenter, without_background

STEP = ORIENTATION_STEP  # degrees of yaw between neighbouring orientations
ORIENTATIONS = range(-4, 5)
ANGLES = STEP * np.array(ORIENTATIONS)  # each orientation's yaw, in degrees
_TO_CANVAS = Similarity(24, 55.5 + 55.5j)  # from face units to the image in which the background is removed
_CANVAS_SIZE = 112  # pixels along its side


@dataclass(frozen=True)
class Pose:
    """Which way a head is turned."""

    yaw: float  # degrees, positive when the nose points to the image's right
    orientation: int  # the nearest of ORIENTATIONS
    roll: float  # degrees, clockwise
    confidence: float  # the probability that `orientation` is exactly right


def orientation_of(yaw: float) -> int:
    return min(max(round(yaw / STEP), ORIENTATIONS[0]), ORIENTATIONS[-1])


@dataclass(frozen=True, eq=False)
class Readout(Model):
    """Turns the models' scores into a `Pose`, by the multinomial regression softmax(scores @ weights).

    An HMM takes overlapping blocks as independent, so its raw likelihoods are overconfident. The regression's scale is
    set on persons whom the models have not seen.
    """

    weights: Array  # (scores, 9)
    confidence: Array  # slope and bias, on the log odds of the chosen orientation

    def pose(self, scores: Array, roll: float = 0) -> Pose:
        """The yaw is the posterior mean, as the paper suggests: continuous, and closer than its best model's angle."""
        logits = scores @ self.weights
        posterior = np.exp(logits - np.logaddexp.reduce(logits))
        yaw = float(posterior @ ANGLES)
        orientation = orientation_of(yaw)
        log_odds = logit(posterior[ORIENTATIONS.index(orientation)].clip(1e-6, 1 - 1e-6))
        return Pose(yaw, orientation, roll, float(expit(self.confidence @ [log_odds, 1])))


@dataclass(frozen=True, eq=False)
class Voter(Model):
    """A perceptron that scores the nine orientations from gradient cells, as a second opinion beside the HMMs.

    Each HMM models one orientation alone, whereas this is trained to tell them apart.
    """

    perceptron: Perceptron
    readout: Readout  # of the HMMs' scores and then its own

    def scores(self, cells: Array) -> Array:
        straight, mirror = self.perceptron(np.array([cells.ravel(), mirrored_cells(cells).ravel()]))
        return np.asarray((straight + mirror[::-1]) / 2)


@dataclass(frozen=True, eq=False)
class PoseEstimator(Model):
    """Gives the `Pose` of the face at a place in a picture (Marchand-Maillet and Mérialdo, section 3.2).

    Threads may share it.
    """

    models: tuple[P2DHMM, ...]  # one for each of ORIENTATIONS
    rich: bool  # whether observations have gradient directions and position besides the paper's DCT terms
    readout: Readout  # of the HMMs alone
    voters: tuple[Voter, ...] = ()  # none or one
    segmenters: tuple[Segmenter, ...] = ()  # one, if the background is removed first

    def scores(self, look: Look) -> Array:
        """The nine log-likelihoods less their mean, then the voter's nine."""
        observed = moments(observe(look.pixels, rich=self.rich))
        scores = self._panel.scores(observed)
        return np.concatenate([scores - scores.mean(), *(voter.scores(look.cells) for voter in self.voters)])

    def estimate(self, picture: Picture, place: Similarity) -> Pose:
        roll = place.degrees
        for segmenter in self.segmenters:
            canvas = picture.view(place.inverse.then(_TO_CANVAS), _CANVAS_SIZE, _CANVAS_SIZE)
            picture, place = (
                Picture(without_background(canvas, _TO_CANVAS, segmenter.face_share(picture, place))),
                _TO_CANVAS,
            )
        readout = self.voters[0].readout if self.voters else self.readout
        return readout.pose(self.scores(look_at(picture, place)), roll)

    @cached_property
    def _panel(self) -> Panel:
        return Panel(self.models)
