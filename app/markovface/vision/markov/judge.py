"""How well a person's D-ASM explains a face: the evidence of the top-down pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array, Model, unit_rows
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.asm.general import Alignment, GeneralModel
from markovface.vision.asm.model import ActiveShapeModel
from markovface.vision.features.patch_metric import PatchMetric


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

    def measures(
        self,
        general: GeneralModel,
        prior: PersonPrior,
        start: Alignment,
        fits: Sequence[tuple[ActiveShapeModel, Array, Array]],
    ) -> Array:
        """(n, 4) for each D-ASM, its signature and the shape that it found from GP-ASM's `start`.

        1. How like the person's the local appearance is, under the learned metric.
        2. The same without the metric. What is alike only here is light, pose and camera, so it counts against.
        3. How much more usual the shape is for this person than GP-ASM's is for anybody.
        4. How little the D-ASM had to move the points.
        """
        models, signatures, shapes = zip(*fits, strict=True)
        seen = np.array([local_appearance(Alignment(start.frame, shape), prior) for shape in shapes])
        learned = (self.codes(seen) * signatures).sum(axis=1)

        common = np.concatenate([level.templates for level in prior.levels])
        own = np.array([np.concatenate([level.templates for level in model.levels]) for model in models])
        raw = np.einsum("ij,ij->i", *(unit_rows((x - common).reshape(len(fits), -1)) for x in (seen, own)))

        oddness = [np.square(model.shape.parameters(shape)).sum() for model, shape in zip(models, shapes, strict=True)]
        usual = np.log1p(np.square(general.asm.shape.parameters(start.shape)).sum()) - np.log1p(oddness)
        moves = np.linalg.norm(np.array(shapes) - start.shape, axis=2).mean(axis=1)
        return np.column_stack([learned, raw, usual, -np.log(moves + 1e-3)])
