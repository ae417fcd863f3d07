"""The Active Shape Model and its search. GP-ASM and D-ASM are both of this type."""

from dataclasses import dataclass

from app.arrays import Array, Model
from app.asm.appearance import Appearance
from app.asm.shape_model import ShapeModel
from app.imaging.frame import Frame


@dataclass(frozen=True, eq=False)
class ActiveShapeModel(Model):
    shape: ShapeModel
    levels: tuple[Appearance, ...]  # coarse to fine

    def search(self, frame: Frame, start: Array, labels: Array | None = None) -> Array:
        """Move each point to its best match, then hold the whole to the shape model, level by level.

        With `labels` this is constrained search (Cootes and Taylor, 2001): their known points stay fixed
        and pull the others along. All shapes are (76, 2) in the frame's coordinates.
        """
        shape = start
        for level in self.levels:
            for _ in range(level.rounds):
                shape = self.shape.most_likely(level.targets(frame, shape), level.precision, labels)
        return shape
