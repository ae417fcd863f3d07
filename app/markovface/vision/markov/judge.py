"""How well a person's D-ASM explains a face: the evidence of the top-down pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array, Model, unit_rows
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.asm.general import Alignment, GeneralModel
from markovface.vision.asm.model import ActiveShapeModel
from markovface.vision.features.patch_metric import PatchMetric
from markovface.vision.imaging.frame import Frame

Fit = tuple[ActiveShapeModel, Array, Array]  # a D-ASM, its person's signature, and the shape that it found


def local_appearance(face: Alignment, prior: PersonPrior) -> Array:
    """(levels * 76, 128) what a D-ASM's local models see at the landmarks."""
    return np.concatenate([face.frame.describe(face.shape, level.scale) for level in prior.levels])


@dataclass(frozen=True, eq=False)
class FitJudge(Model):
    """Compares what a D-ASM sees at its landmarks with what it saw in the person's own samples."""

    metric: PatchMetric

    def codes(self, seen: Array) -> Array:
        """(n, d) local appearances under the metric. A person's signature is the mean direction of their samples'."""
        return self.metric.project(seen).vectors

    def likenesses(self, prior: PersonPrior, frame: Frame, fits: Sequence[Fit]) -> Array:
        """(n, 2) how like the person's the local appearance is.

        1. Under the learned metric.
        2. Without the metric. What is alike only here is light, pose and camera, so it counts against.
        """
        models, signatures, shapes = zip(*fits, strict=True)
        seen = np.array([local_appearance(Alignment(frame, shape), prior) for shape in shapes])
        learned = (self.codes(seen) * signatures).sum(axis=1)

        common = np.concatenate([level.templates for level in prior.levels])
        own = np.array([np.concatenate([level.templates for level in model.levels]) for model in models])
        raw = np.einsum("ij,ij->i", *(unit_rows((x - common).reshape(len(fits), -1)) for x in (seen, own)))
        return np.column_stack([learned, raw])

    def measures(self, general: GeneralModel, prior: PersonPrior, start: Alignment, fits: Sequence[Fit]) -> Array:
        """(n, 4) for fits from GP-ASM's `start`: the `likenesses`, and two measures of the shape.

        3. How much more usual the shape is for this person than GP-ASM's is for anybody.
        4. How little the D-ASM had to move the points.
        """
        oddness = [np.square(model.shape.parameters(shape)).sum() for model, _, shape in fits]
        usual = np.log1p(np.square(general.asm.shape.parameters(start.shape)).sum()) - np.log1p(oddness)
        moves = np.linalg.norm(np.array([shape for _, _, shape in fits]) - start.shape, axis=2).mean(axis=1)
        return np.column_stack([self.likenesses(prior, start.frame, fits), usual, -np.log(moves + 1e-3)])
