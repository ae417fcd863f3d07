"""Local appearance models: how each landmark looks, and where to move when it looks otherwise."""

from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array, Model
from markovface.vision.imaging.frame import Frame, Scale
from markovface.vision.kernels import kernel


@dataclass(frozen=True, eq=False)
class Appearance(Model):
    """The local appearance of all landmarks, at one level of the search (Zhao and Chua, section 2.1).

    Near its landmark a descriptor is about template + J @ offset + noise. `weights` is the offset of least
    Mahalanobis distance under that model, so one descriptor replaces the scan of a window around each point.
    """

    scale: Scale
    templates: Array  # (76, 128)
    weights: Array  # (76, 2, 128)
    precision: Array  # (152, 152) inverse covariance of the errors of `targets`
    rounds: int  # search steps at this level

    def targets(self, frame: Frame, shape: Array) -> Array:
        """Where each landmark of a (76, 2) shape seems to be, judged on its own."""
        return _step_to_targets(shape, frame.describe(shape, self.scale), self.templates, self.weights)


@kernel
def _step_to_targets(shape: Array, descriptors: Array, templates: Array, weights: Array) -> Array:
    """For each point p: shape[p] + weights[p] @ (descriptors[p] - templates[p])."""
    out = np.empty(shape.shape)
    for point in range(len(shape)):
        dx = dy = np.float32(0)
        for k in range(descriptors.shape[1]):
            residual = descriptors[point, k] - templates[point, k]
            dx += weights[point, 0, k] * residual
            dy += weights[point, 1, k] * residual
        out[point, 0], out[point, 1] = shape[point, 0] + dx, shape[point, 1] + dy
    return out
