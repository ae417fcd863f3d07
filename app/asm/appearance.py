"""Local appearance models: how each landmark looks, and where to move when it looks otherwise."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Array, Model
from app.imaging.frame import Frame, Scale


@dataclass(frozen=True, eq=False)
class Appearance(Model):
    """One level of the search.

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
        residuals = frame.describe(shape, self.scale) - self.templates
        return np.asarray(shape + (self.weights @ residuals[:, :, None])[:, :, 0])
