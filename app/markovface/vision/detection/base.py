"""What a detector reports."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.picture import Picture

FACE_HEIGHT = 2.6  # face units (pupil distances), from forehead to chin
_OUTLINE = np.array([[-1.05, -0.5], [1.05, -0.5], [0, -1.25], [0, 1.35]])  # sides, forehead and chin, in face units


@dataclass(frozen=True, eq=False)
class Detection:
    """A detector's hit: a face's position, size and roll, before any shape is fitted."""

    place: Similarity  # from the mean face's units to the picture's pixels
    log_odds: float  # that this is a face
    points: Array | None = None  # (76, 2) in pixels, NaN except for the landmarks that the detector gives

    @cached_property
    def box(self) -> Box:
        return Box.around(self.place(_OUTLINE))


class Detector(Protocol):
    """Anything that finds faces in a picture. Threads may share one."""

    def detect(self, picture: Picture, min_face_height: float, roll: float = 0) -> list[Detection]:
        """One detection for each face, most confident first.

        It seeks faces at least `min_face_height` pixels high, within about 45° of a clockwise `roll` in degrees.
        """
