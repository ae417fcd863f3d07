"""Head orientation from nine pseudo-2D HMMs, and a small network that also tells the pitch."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from markovface.core.arrays import Array, Model
from markovface.core.domain import ORIENTATION_STEP
from markovface.vision.filters import filtered
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.hmm.mixtures import moments
from markovface.vision.imaging.cells import mirrored_cells
from markovface.vision.imaging.picture import Picture
from markovface.vision.perceptron import Layer, Perceptron
from markovface.vision.pose.observations import Look, look_at, observe
from markovface.vision.pose.p2dhmm import P2DHMM, Panel
from markovface.vision.pose.segmenter import Segmenter, without_background

STEP = ORIENTATION_STEP  # degrees of yaw between neighbouring orientations
ORIENTATIONS = range(-4, 5)
ANGLES = STEP * np.array(ORIENTATIONS)  # each orientation's yaw, in degrees
PITCH_UNIT = 15  # degrees, of the network's output
_TO_CANVAS = Similarity(24, 55.5 + 55.5j)  # from face units to the image in which the background is removed
_CANVAS_SIZE = 112  # pixels along its side


@dataclass(frozen=True)
class Pose:
    """Which way a head is turned."""

    yaw: float  # degrees, positive when the nose points to the image's right
    orientation: int  # the nearest of ORIENTATIONS
    roll: float  # degrees, clockwise
    confidence: float  # the probability that `orientation` is exactly right
    pitch: float | None = None  # degrees, positive when the nose points up. None in a sighting kept without one


def orientation_of(yaw: float) -> int:
    return min(max(round(yaw / STEP), ORIENTATIONS[0]), ORIENTATIONS[-1])


def pitch_of_roll(yaw: Array | float, roll: Array | float) -> Array:
    """What a crop's roll adds to the pitch that is seen in it. A profile that nods turns in the picture's plane.

    Whole quarter turns are the photo's, and not the head's.
    """
    return np.asarray(np.sin(np.radians(yaw)) ** 3 * ((roll + 45) % 90 - 45))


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
    """A network that scores the nine orientations from gradient cells, as a second opinion beside the HMMs.

    Each HMM models one orientation alone, whereas this is trained to tell them apart. A tenth output, if
    training had any, is the pitch.
    """

    perceptron: Perceptron
    readout: Readout  # of the HMMs' scores and then its own
    filters: tuple[Layer, ...] = ()  # two convolutions in front of the perceptron. Model folder format 2 has none

    def outputs(self, cells: Array) -> Array:
        """The mean over the crop and its mirror image."""
        both = np.array([cells, mirrored_cells(cells)])
        straight, mirror = self.perceptron(filtered(both, *self.filters) if self.filters else both.reshape(2, -1))
        mirror[: len(ANGLES)] = mirror[len(ANGLES) - 1 :: -1]
        return np.asarray((straight + mirror) / 2)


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
    borrowed: tuple[Voter, ...] = ()  # one, for the pitch alone, if no voter of its own tells that

    @property
    def tells_pitch(self) -> bool:
        return any(len(voter.perceptron.layers[-1].bias) > len(ANGLES) for voter in (*self.voters, *self.borrowed))

    def outputs(self, look: Look) -> Array:
        """The nine log-likelihoods less their mean, then the voter's outputs."""
        scores = self._panel.scores(moments(observe(look.pixels, rich=self.rich)))
        return np.concatenate([scores - scores.mean(), *(voter.outputs(look.cells) for voter in self.voters)])

    def estimate(self, picture: Picture, place: Similarity) -> Pose:
        look = self._look(picture, place)
        readout, outputs = self.voters[0].readout if self.voters else self.readout, self.outputs(look)
        pose = readout.pose(outputs[: len(readout.weights)], place.degrees)
        if not self.tells_pitch:
            return pose
        if self.borrowed:  # it has learned from faces with their background
            outputs = self.borrowed[0].outputs((look_at(picture, place) if self.segmenters else look).cells)
        seen = PITCH_UNIT * outputs[-1]
        return replace(pose, pitch=float(np.clip(seen - pitch_of_roll(pose.yaw, pose.roll), -90, 90)))

    def _look(self, picture: Picture, place: Similarity) -> Look:
        if not self.segmenters:
            return look_at(picture, place)
        canvas = picture.view(place.inverse.then(_TO_CANVAS), _CANVAS_SIZE, _CANVAS_SIZE)
        canvas = without_background(canvas, _TO_CANVAS, self.segmenters[0].face_share(picture, place))
        return look_at(Picture(canvas), _TO_CANVAS)

    @cached_property
    def _panel(self) -> Panel:
        return Panel(self.models)
