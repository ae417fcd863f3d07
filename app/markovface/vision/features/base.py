"""What every kind of feature provides."""

from abc import ABC, abstractmethod
from typing import ClassVar

from markovface.core.arrays import Array
from markovface.vision.imaging.frame import Frame


class Extractor(ABC):
    """The distance from a face to a person is Euclidean, from its vector to the nearest of their templates."""

    # A network needs only five points, so it also takes faces that no shape model fits. But each pass is costly.
    neural: ClassVar[bool] = False

    def extract(self, frame: Frame, shapes: Array) -> Array:
        """(k, 76, 2) alignments of one face -> (k, d) float32 vectors."""
        return self.project(self.measure(frame, shapes))

    @abstractmethod
    def measure(self, frame: Frame, shapes: Array) -> Array:
        """The step that needs no training: (k, ...) values read from the image."""

    @abstractmethod
    def project(self, values: Array) -> Array:
        """The trained step."""

    @abstractmethod
    def templates(self, vectors: Array) -> Array:
        """(n, d) vectors of a person's samples -> the (m, d) rows that stand for the person."""
