"""Eigenfaces and Fisherfaces on the preprocessing of Zhao and Chua's section 4."""

from dataclasses import dataclass

import cv2
import numpy as np

from markovface.core.arrays import Array, Model
from markovface.vision.features.base import Embedder, Embeddings, log_lengths
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.frame import Frame

_WIDTH = 65  # pixels of the normalised face
_HEIGHT = 75  # pixels
_EYES = np.array([[14.5, 22.0], [49.5, 22.0]])  # where the pupils lie in it
_MASK = np.hypot((np.arange(_WIDTH) - 32) / 32.5, (np.arange(_HEIGHT)[:, None] - 25) / 50) <= 1


def normalised_face(frame: Frame, shape: Array) -> Array:
    """The pixels inside an ellipse, registered by the eyes, histogram-equalised, and scaled to ±0.5."""
    to_view = Similarity.between(frame.to_image(shape[landmarks.PUPILS]), _EYES)
    pixels = frame.picture.view(to_view, _WIDTH, _HEIGHT)[_MASK]
    return np.asarray(cv2.equalizeHist(pixels[None]).ravel() / np.float32(255) - np.float32(0.5))


@dataclass(frozen=True, eq=False)
class SubspaceFeatures(Model, Embedder):
    """An embedder that projects the normalised face: (pixels - mean) @ basis. With eigenfaces it is `pca`."""

    mean: Array  # (pixels,)
    basis: Array  # (pixels, d)

    pools_samples = False

    @property
    def dimensions(self) -> int:
        return int(self.basis.shape[1])

    @staticmethod
    def measure(frame: Frame, shapes: Array) -> Array:
        return np.array([normalised_face(frame, shape) for shape in shapes])

    def project(self, values: Array) -> Embeddings:
        vectors = (values - self.mean) @ self.basis
        return Embeddings(vectors, log_lengths(vectors))


@dataclass(frozen=True, eq=False)
class FisherFeatures(SubspaceFeatures):
    """The `lda` embedder. Vectors are scaled to length one, since their length mostly tells the photo's noise."""

    def project(self, values: Array) -> Embeddings:
        return Embeddings.normalised(super().project(values).vectors)
