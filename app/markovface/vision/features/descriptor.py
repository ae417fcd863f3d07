"""The built-in features: gradient descriptors around the landmarks, under a learned metric."""

from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array, Model
from markovface.vision.features.base import Embedder, Embeddings
from markovface.vision.features.patch_metric import PatchMetric
from markovface.vision.geometry import landmarks
from markovface.vision.imaging.cells import mirrored_cells
from markovface.vision.imaging.channels import CELLS, DESCRIPTOR_SIZE
from markovface.vision.imaging.frame import Frame, Scale

SCALES = (Scale(16, 2), Scale(24, 2), Scale(32, 2), Scale(48, 2), Scale(64, 2))

# Sites on the left half and the midline of the face, as weighted sums of landmarks.
# fmt: off
_SITES: list[dict[int, float]] = [
    *({point: 1.0} for point in (21, 22, 23, 24, 27, 29, 31, 37, 38, 39, 41, 67, 48, 50, 51, 57, 1, 3, 5, 7)),
    {23: 1.5, 30: -0.5}, {22: 1.6, 39: -0.6}, {24: 0.8, 18: 0.8, 41: -0.6}, {24: 0.5, 18: 0.5},  # forehead
    {31: 0.5, 48: 0.5}, {27: 0.5, 3: 0.5}, {30: 0.6, 39: 0.4}, {27: 0.5, 0: 0.5}, {48: 0.5, 5: 0.5},  # cheek
    {37: 0.25, 45: 0.25, 67: 0.5}, {41: 0.5, 51: 0.5}, {57: 0.5, 7: 0.5},  # midline
]
# fmt: on
_LEFT = np.array([[site.get(point, 0) for point in range(landmarks.COUNT)] for site in _SITES])
_BOTH_SIDES = np.array([_LEFT, _LEFT[:, landmarks.MIRROR]])
# The order of a descriptor's entries in the mirror image.
_FLIP = mirrored_cells(np.arange(DESCRIPTOR_SIZE).reshape(CELLS, CELLS, -1)).ravel()


@dataclass(frozen=True, eq=False)
class DescriptorFeatures(Model, Embedder):
    """The `descriptor` embedder: from aligned faces to vectors of length one, at distance sqrt(2 - 2 cosine)."""

    metric: PatchMetric

    @property
    def dimensions(self) -> int:
        return int(self.metric.basis.shape[1])

    @staticmethod
    def measure(frame: Frame, shapes: Array) -> Array:
        """(k, patches, 128). Each site is averaged with its mirror image, which cancels much of the pose."""
        points = (_BOTH_SIDES[:, None] @ shapes).reshape(-1, 2)
        described = [frame.describe(points, scale).reshape(2, len(shapes), len(_SITES), -1) for scale in SCALES]
        left, right = np.concatenate(described, axis=2)
        return np.asarray((left + right[..., _FLIP]) / 2)

    def project(self, values: Array) -> Embeddings:
        return self.metric.project(values)
