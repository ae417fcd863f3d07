"""What every kind of features provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from markovface.core.arrays import Array, unit_rows
from markovface.vision.imaging.frame import Frame


@dataclass(frozen=True, eq=False)
class Embeddings:
    """Feature vectors, with what is lost by scaling them to length one."""

    vectors: Array  # (k, d) float32
    strengths: Array  # (k,) the log of each one's length before. A face with little to recognise gives a short vector

    @classmethod
    def normalised(cls, vectors: Array) -> "Embeddings":
        return cls(unit_rows(vectors), log_lengths(vectors))


def log_lengths(vectors: Array) -> Array:
    return np.asarray(np.log(np.linalg.norm(vectors, axis=-1) + 1e-9))


class Embedder(ABC):
    """Turns an aligned face into a vector. Threads may share one.

    The distance from a face to a person is Euclidean, from its vector to the nearest of their templates.
    """

    version: ClassVar[int] = 1  # raise it when `measure` changes, so that stored vectors are derived again
    needs_shape: ClassVar[bool] = True  # False if five points will do, so that faces without a fitted shape are taken
    sees_colour: ClassVar[bool] = False
    pools_samples: ClassVar[bool] = True  # one template for each view; otherwise one for each sample

    @property
    @abstractmethod
    def dimensions(self) -> int:
        """Of a vector."""

    def embed(self, frame: Frame, shapes: Array) -> Embeddings:
        """For (k, 76, 2) alignments of one face."""
        return self.project(self.measure(frame, shapes))

    @abstractmethod
    def measure(self, frame: Frame, shapes: Array) -> Array:
        """The step that we do not train: (k, ...) values read from the image."""

    @abstractmethod
    def project(self, values: Array) -> Embeddings:
        """The trained step."""
