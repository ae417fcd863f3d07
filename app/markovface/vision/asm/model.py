"""The Active Shape Model and its search. GP-ASM and D-ASM are both of this type."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from markovface.core.arrays import Array, Model
from markovface.vision.asm.appearance import Appearance
from markovface.vision.asm.shape_model import ShapeModel
from markovface.vision.imaging.frame import Frame
from markovface.vision.kernels import kernel


@dataclass(frozen=True, eq=False)
class ActiveShapeModel(Model):
    """A shape model and its landmarks' local appearance (Zhao and Chua, section 2.1). Threads may share it."""

    shape: ShapeModel
    levels: tuple[Appearance, ...]  # coarse to fine

    def search(self, frame: Frame, start: Array, labels: Array | None = None) -> Array:
        """Move each point to its best match, then constrain the shape to the model, level by level.

        With `labels` this is constrained search (Cootes and Taylor, 2001): their known points stay fixed
        and pull the others along. All shapes are (76, 2) in the frame's coordinates.
        """
        shape = start
        for level, gain in zip(self.levels, self._gains, strict=True):
            for _ in range(level.rounds):
                targets = level.targets(frame, shape)
                if labels is None:
                    shape = _constrain_to_model(targets, self.shape.mean, gain, self.shape.basis)
                else:
                    shape = self.shape.most_likely(targets, level.precision, labels)
        return shape

    @cached_property
    def _gains(self) -> list[Array]:
        return [np.ascontiguousarray(self.shape.gain(level.precision), np.float32) for level in self.levels]


@kernel
def _constrain_to_model(targets: Array, mean: Array, gain: Array, basis: Array) -> Array:
    """mean + basis @ gain @ (targets - mean): `ShapeModel.most_likely` without labels, from a solved gain."""
    offsets, parameters = (targets - mean).ravel(), np.empty(len(gain))
    for mode in range(len(gain)):
        total = 0.0
        for k in range(len(offsets)):
            total += gain[mode, k] * offsets[k]
        parameters[mode] = total
    for k in range(len(offsets)):
        total = 0.0
        for mode in range(len(gain)):
            total += basis[k, mode] * parameters[mode]
        offsets[k] = total
    return np.asarray(mean + offsets.reshape(-1, 2))
