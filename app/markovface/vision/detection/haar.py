"""OpenCV's frontal AdaBoost cascade of Haar features.

It needs no training, so it finds the unlabelled faces that train our own models. Serving does not use it.
"""

import cmath
import math
import threading
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from markovface.core.arrays import Array
from markovface.vision.detection.base import Detection
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.picture import Picture

_WINDOW = 20  # pixels along the side of the cascade's window
_FILE = "haarcascade_frontalface_alt2.xml"
_SCALE_STEP = 1.2  # size ratio of neighbouring pyramid levels
_LARGE_FACE = 0.5  # of the shorter side. Larger faces may run off the photo, so they are sought in a padded copy.
_PADDING = 0.25  # of the shorter side, added at each edge of that copy
_MAX_SCAN_PIXELS = 4_000_000  # bounds the work on a panorama or a strip
# Measured on MUCT and LFW: a frontal window is 2.65 units wide, and 0.2 units above the centre of the landmarks.
_WINDOW_UNITS = 2.65
_WINDOW_DROP = 0.2j

_local = threading.local()


@dataclass(frozen=True)
class Proposal:
    """A cluster of windows that the cascade accepted."""

    centre: complex
    size: float  # pixels
    roll: float  # degrees, clockwise
    votes: int  # windows in the cluster

    @property
    def start(self) -> Similarity:
        """Where the mean face would lie in the picture."""
        factor = cmath.rect(self.size / _WINDOW_UNITS, math.radians(self.roll))
        return Similarity(factor, self.centre + factor * _WINDOW_DROP)


class ViolaJones:
    """Finds frontal faces with OpenCV's Haar cascade. Threads may share it."""

    def detect(self, picture: Picture, min_face_height: float) -> list[Detection]:
        """Votes are weak evidence, so the log odds are capped: such a face only counts if a shape fits it well."""
        proposals = frontal(picture, min_face_height / min(picture.width, picture.height))
        return [Detection(proposal.start, min(math.log(proposal.votes) - 1, 1.5)) for proposal in proposals]


def frontal(picture: Picture, smallest: float, roll: float = 0) -> list[Proposal]:
    """Faces rolled by about `roll` degrees, from `smallest` times the shorter side up. Best supported first."""
    return _proposals(_scan(picture, smallest, roll), roll)


def _scan(picture: Picture, smallest: float, roll: float) -> Array:
    """(n, 3) centre x, centre y and size of each accepted window."""
    side = min(picture.width, picture.height)
    min_window = max(_WINDOW, _WINDOW * math.sqrt(picture.width * picture.height / _MAX_SCAN_PIXELS))
    small, large = max(smallest * side, min_window), max(_LARGE_FACE * side, min_window)
    windows = _scan_range(picture, roll, large, (1 + 2 * _PADDING) * side, _PADDING * side)
    return np.vstack([windows, _scan_range(picture, roll, small, large, 0)])


def _scan_range(picture: Picture, roll: float, min_size: float, max_size: float, padding: float) -> Array:
    if min_size >= max_size:
        return np.empty((0, 3))
    turn = Similarity(cmath.rect(_WINDOW / min_size, -math.radians(roll)))
    extent = Box.around(turn(picture.bounds.corners)).grown(padding * turn.scale)
    if extent.area > 4 * _MAX_SCAN_PIXELS:  # a long strip, turned
        return np.empty((0, 3))
    to_view = Similarity(turn.factor, -complex(extent.x, extent.y))
    view = picture.view(to_view, math.ceil(extent.width), math.ceil(extent.height))
    limit = math.ceil(max_size * turn.scale)
    found = np.reshape(_classifier().detectMultiScale(view, _SCALE_STEP, 0, maxSize=(limit, limit)), (-1, 4))
    found = found[np.lexsort(found.T)]  # OpenCV's threads report in the order in which they finish
    return np.column_stack([to_view.inverse(found[:, :2] + (found[:, 2:] - 1) / 2), found[:, 2] / turn.scale])


def _proposals(windows: Array, roll: float) -> list[Proposal]:
    """Cluster windows of similar position and size, starting with those that have most neighbours."""
    centres, sizes = windows[:, 0] + 1j * windows[:, 1], windows[:, 2]
    near = (np.abs(centres - centres[:, None]) < 0.3 * np.minimum.outer(sizes, sizes)) & (
        np.abs(np.log(sizes / sizes[:, None])) < 0.45
    )
    free, proposals = np.ones(len(windows), bool), []
    for seed in np.argsort(-near.sum(axis=1), kind="stable"):
        if free[seed]:
            members = near[seed] & free
            free &= ~members
            centre, size = complex(centres[members].mean()), float(sizes[members].mean())
            proposals.append(Proposal(centre, size, roll, int(members.sum())))
    return proposals


def _classifier() -> cv2.CascadeClassifier:
    """A classifier keeps buffers between calls, so each thread has its own."""
    loaded: dict[str, cv2.CascadeClassifier] = vars(_local)
    if not loaded:
        loaded["frontal"] = cv2.CascadeClassifier(str(Path(cv2.__file__).parent / "data" / _FILE))
    return loaded["frontal"]
