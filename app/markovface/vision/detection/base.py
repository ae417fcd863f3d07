"""What a detector reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.picture import Picture
from markovface.vision.kernels import kernel

FACE_HEIGHT = 2.6  # face units (pupil distances), from forehead to chin
_OUTLINE = np.array([[-1.05, -0.5], [1.05, -0.5], [0, -1.25], [0, 1.35]])  # sides, forehead and chin, in face units
_MAX_CANDIDATES = 2000  # kept by non-maximum suppression; bounds the work on a pattern full of false alarms


@dataclass(frozen=True, eq=False)
class Detection:
    """A detector's hit: a face's position, size and roll, before any shape is fitted."""

    place: Similarity  # from the mean face's units to the picture's pixels
    log_odds: float  # that this is a face
    points: Array | None = None  # (76, 2) in pixels, NaN except for the landmarks that the detector gives

    @property
    def height(self) -> float:
        """From forehead to chin, in pixels."""
        return self.place.scale * FACE_HEIGHT

    @cached_property
    def box(self) -> Box:
        return Box.around(self.place(_OUTLINE))


class Detector(Protocol):
    """Anything that finds faces in a picture. Threads may share one."""

    def detect(self, picture: Picture, min_face_height: float, roll: float = 0) -> list[Detection]:
        """One detection for each face, most confident first.

        It seeks faces at least `min_face_height` pixels high, within about 45° of a clockwise `roll` of 0, ±90 or 180°.
        """

    def refine_boxes(self, picture: Picture, starts: Sequence[Similarity], min_log_odds: float) -> list[Detection]:
        """The same for faces near rough places, from a close look at each."""


def non_maximum_suppression(
    factors: Array, shifts: Array, log_odds: Array, max_distance: float, max_log_size: float
) -> Array:
    """Indices by falling log odds, without the duplicates of a better window.

    Each window is z -> factor * z + shift. A duplicate lies within `max_distance` face units of it, and within
    `max_log_size` in the log of its size.
    """
    order = np.argsort(-log_odds, kind="stable")
    return np.asarray(order[_unsuppressed(np.abs(factors[order]), shifts[order], max_distance, np.exp(max_log_size))])


@kernel
def _unsuppressed(sizes: Array, centres: Array, max_distance: float, max_ratio: float) -> Array:
    chosen, count = np.empty(min(len(sizes), _MAX_CANDIDATES), np.int64), 0
    for n in range(len(sizes)):
        is_new = count < len(chosen)
        for better in chosen[: count if is_new else 0]:
            larger, smaller = max(sizes[n], sizes[better]), min(sizes[n], sizes[better])
            offset = centres[n] - centres[better]
            if offset.real**2 + offset.imag**2 <= (max_distance * larger) ** 2 and larger <= max_ratio * smaller:
                is_new = False
                break
        if is_new:
            chosen[count] = n
            count += 1
    return chosen[:count]
