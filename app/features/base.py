"""What every kind of feature provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from app.arrays import Array, Model
from app.imaging.frame import Frame


@dataclass(frozen=True, eq=False)
class Extractor(Model, ABC):
    """The distance from a face to a person is Euclidean, from its vector to the nearest of their templates."""

    def extract(self, frame: Frame, shapes: Array) -> Array:
        """(k, 76, 2) alignments of one face -> (k, d) float32 vectors."""
        return self.project(self.measure(frame, shapes))

    @staticmethod
    @abstractmethod
    def measure(frame: Frame, shapes: Array) -> Array:
        """The step that needs no training: (k, ...) values read from the image."""

    @abstractmethod
    def project(self, values: Array) -> Array:
        """The trained step."""

    @abstractmethod
    def templates(self, vectors: Array) -> Array:
        """(n, d) vectors of a person's samples -> the (m, d) rows that stand for the person."""
