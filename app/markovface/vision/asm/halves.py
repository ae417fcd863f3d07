"""A search that looks at one half of a face, and lets the shape model say where the other half belongs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.asm.model import ActiveShapeModel
from markovface.vision.geometry import landmarks

UPPER = [0, 14, *range(15, 38), 45, *range(68, 76)]  # what a mask leaves: temples, brows, eyes and the nose's bridge
LOWER = [*range(2, 13), *range(39, 44), *range(46, 68)]  # what sunglasses leave: jaw, the nose's end and mouth


@dataclass(frozen=True, eq=False)
class Half:
    """Makes D-ASMs blind to all but some points. Threads may share one."""

    precisions: tuple[Array, ...]  # for each level of the search

    @classmethod
    def of(cls, prior: PersonPrior, points: list[int]) -> Self:
        seen = np.repeat(np.isin(np.arange(landmarks.COUNT), points), 2)
        block, precisions = np.ix_(seen, seen), tuple(np.zeros_like(level.precision) for level in prior.levels)
        for precision, level in zip(precisions, prior.levels, strict=True):
            precision[block] = np.linalg.inv(np.linalg.inv(level.precision)[block])
        return cls(precisions)

    def __call__(self, model: ActiveShapeModel) -> ActiveShapeModel:
        levels = zip(model.levels, self.precisions, strict=True)
        return replace(model, levels=tuple(replace(level, precision=precision) for level, precision in levels))
