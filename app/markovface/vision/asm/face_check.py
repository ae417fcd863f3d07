"""Tells a shape that sits on a face from one that does not."""

from dataclasses import dataclass

from markovface.core.arrays import Array, Model
from markovface.vision.asm.general import Alignment
from markovface.vision.asm.locator import POINTS
from markovface.vision.imaging.frame import Scale

_SCALE = Scale(32, 2)  # GP-ASM's first level, so an accepted face costs no extra map


def appearance_of(alignment: Alignment) -> Array:
    """(22 * 128,) the descriptors at the locator's points: the input of `FaceCheck`."""
    return alignment.frame.describe(alignment.shape[POINTS], _SCALE).ravel()


@dataclass(frozen=True, eq=False)
class FaceCheck(Model):
    """Gives the log odds that an alignment sits on a face, by logistic regression on the descriptors under it."""

    weights: Array
    bias: float

    def log_odds(self, alignment: Alignment) -> float:
        return float(appearance_of(alignment) @ self.weights + self.bias)
