"""From a rough box to a start shape that is close enough for the local search."""

from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array, Model
from markovface.vision.imaging.frame import Frame, Scale

# Jaw, brows, eyes, nose and mouth; symmetric, and spaced so that coarse descriptors overlap little.
POINTS = [0, 2, 4, 7, 10, 12, 14, 15, 21, 18, 24, 27, 32, 29, 34, 39, 43, 67, 48, 54, 51, 57]


@dataclass(frozen=True, eq=False)
class LocatorStep(Model):
    """A linear regression from the descriptors of the whole face to a change of pose and of the main modes."""

    scale: Scale
    weights: Array  # (22 * 128, k)
    bias: Array  # (k,)
    basis: Array  # (k, 152)

    def improved(self, frame: Frame, shape: Array) -> Array:
        """The (76, 2) shape after this step, in the frame's units."""
        change = (frame.describe(shape[POINTS], self.scale).ravel() @ self.weights + self.bias) @ self.basis
        return np.asarray(shape + change.reshape(-1, 2))
