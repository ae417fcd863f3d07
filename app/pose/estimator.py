"""Head orientation from nine pseudo-2D HMMs."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from app.arrays import Array, Model
from app.geometry.similarity import Similarity
from app.hmm.mixtures import moments
from app.imaging.picture import Picture
from app.pose.observations import crop, observe
from app.pose.p2dhmm import P2DHMM

STEP = 22.5
ORIENTATIONS = range(-4, 5)


@dataclass(frozen=True)
class Pose:
    yaw: float  # degrees, positive when the nose points to the image's right
    orientation: int
    roll: float  # degrees, clockwise
    confidence: float  # that `orientation` is exactly right


def orientation_of(yaw: float) -> int:
    return int(np.clip(round(yaw / STEP), ORIENTATIONS[0], ORIENTATIONS[-1]))


@dataclass(frozen=True, eq=False)
class PoseEstimator(Model):
    models: tuple[P2DHMM, ...]  # one for each of ORIENTATIONS
    rich: bool
    # An HMM takes overlapping blocks as independent, so its likelihoods are far too sure. This (9, 9)
    # map from log-likelihoods to log posteriors is fitted on persons whom the HMMs have not seen.
    posterior: Array

    def log_likelihoods(self, face: Array) -> Array:
        """(9,) scores of a 64x64 crop, less their mean."""
        observed = moments(observe(face, rich=self.rich))
        scores = np.array([model.score(observed) for model in self.models])
        return np.asarray(scores - scores.mean())

    def estimate(self, picture: Picture, place: Similarity) -> Pose:
        """The paper takes the best model. The mean over all nine, which it suggests, is continuous and closer."""
        probabilities = softmax(self.log_likelihoods(crop(picture, place)) @ self.posterior)
        yaw = STEP * float(probabilities @ np.array(ORIENTATIONS))
        orientation = orientation_of(yaw)
        return Pose(yaw, orientation, place.degrees, float(probabilities[ORIENTATIONS.index(orientation)]))
