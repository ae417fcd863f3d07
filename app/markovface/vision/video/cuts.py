"""Finds the cuts between shots."""

import statistics
from collections import deque

import numpy as np

from markovface.core.arrays import Array

# Changes are mean differences of 8-bit colours between the thumbnails of two frames.
_CERTAIN_CUT = 45.0  # a larger change is always a cut
_LIKELY_CUT = 20.0  # a larger change is a cut if it is also sudden
_SUDDEN_RATIO = 2.5  # a change is sudden above this multiple of the recent median
_DEFAULT_CHANGE = 11.0  # stands in for that median until something has moved


def change(before: Array, after: Array) -> float:
    """The mean absolute difference of two thumbnails, less half of their common shift, as from a flash or a lamp."""
    difference = after.astype(np.float32) - before
    return float(np.abs(difference - difference.mean() / 2).mean())


class CutDetector:
    """Tells from each frame's thumbnail whether a new shot starts. It keeps state: use one for each video."""

    def __init__(self) -> None:
        self._last: Array | None = None
        self._recent: deque[float] = deque(maxlen=7)

    def is_cut(self, thumbnail: Array) -> bool:
        """Call this for every frame, in order. A cut is a sudden change, unlike the steady change of a pan."""
        last, self._last = self._last, thumbnail
        if last is None or (amount := change(last, thumbnail)) < 0.5:  # a repeated frame says nothing of the shot
            return False
        usual = statistics.median(self._recent or [_DEFAULT_CHANGE])
        self._recent.append(amount)
        return amount > _CERTAIN_CUT or amount > max(_LIKELY_CUT, _SUDDEN_RATIO * usual)
