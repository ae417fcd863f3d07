"""What a detector reports."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.picture import Picture

FACE_HEIGHT = 2.6  # units, from forehead to chin
_OUTLINE = np.array([[-1.05, -0.5], [1.05, -0.5], [0, -1.25], [0, 1.35]])


@dataclass(frozen=True, eq=False)
class Detection:
    place: Similarity  # where the mean face would lie
    log_odds: float  # log odds of a face
    points: Array | None = None  # (76, 2) in pixels, NaN except for the landmarks that the detector gives

    @cached_property
    def box(self) -> Box:
        return Box.around(self.place(_OUTLINE))


class Detector(Protocol):
    def detect(self, picture: Picture, least: float, roll: float = 0) -> list[Detection]:
        """Faces at least `least` pixels high, within about 45° of a clockwise `roll`. Surest first, one for each."""
