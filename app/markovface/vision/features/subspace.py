"""Eigenfaces and Fisherfaces on the preprocessing of Zhao and Chua's section 4."""

from dataclasses import dataclass

import cv2
import numpy as np

from markovface.core.arrays import Array, Model, unit_rows
from markovface.vision.features.base import Extractor
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.frame import Frame

_WIDTH, _HEIGHT = 65, 75
_EYES = np.array([[14.5, 22.0], [49.5, 22.0]])
_MASK = np.hypot((np.arange(_WIDTH) - 32) / 32.5, (np.arange(_HEIGHT)[:, None] - 25) / 50) <= 1


def normalised_face(frame: Frame, shape: Array) -> Array:
    """The pixels inside an ellipse, registered by the eyes, histogram-equalised, and scaled to ±0.5."""
    to_view = Similarity.between(frame.to_image(shape[landmarks.PUPILS]), _EYES)
    pixels = frame.picture.view(to_view, _WIDTH, _HEIGHT)[_MASK]
    return np.asarray(cv2.equalizeHist(pixels[None]).ravel() / np.float32(255) - np.float32(0.5))


@dataclass(frozen=True, eq=False)
class SubspaceFeatures(Model, Extractor):
    """A linear projection of the pixels. With eigenfaces as its basis this is `pca`."""

    mean: Array  # (pixels,)
    basis: Array  # (pixels, d)

    @staticmethod
    def measure(frame: Frame, shapes: Array) -> Array:
        return np.array([normalised_face(frame, shape) for shape in shapes])

    def project(self, values: Array) -> Array:
        return np.asarray((values - self.mean) @ self.basis)

    def templates(self, vectors: Array) -> Array:
        return vectors


@dataclass(frozen=True, eq=False)
class FisherFeatures(SubspaceFeatures):
    """`lda`. Its vectors are scaled to length one, since their length mostly tells how noisy the photo is."""

    def project(self, values: Array) -> Array:
        return unit_rows(super().project(values))
