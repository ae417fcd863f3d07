"""Finds the cuts between shots."""

import statistics
from collections import deque

import numpy as np

from markovface.core.arrays import Array

# Changes are mean differences of 8-bit colours between the thumbnails of two frames.
_CERTAIN, _LIKELY = 45.0, 20.0
_SUDDEN = 2.5  # times the usual change of the shot
_UNKNOWN = 11.0  # stands for that until something has moved


def change(before: Array, after: Array) -> float:
    """A flash or a lamp shifts all pixels alike, so half of any common shift is forgiven."""
    difference = after.astype(np.float32) - before
    return float(np.abs(difference - difference.mean() / 2).mean())


class CutDetector:
    def __init__(self) -> None:
        self._last: Array | None = None
        self._recent: deque[float] = deque(maxlen=7)

    def is_cut(self, thumbnail: Array) -> bool:
        """Call this for every frame, in order. A pan changes much all the time; a cut changes much at once."""
        last, self._last = self._last, thumbnail
        if last is None or (amount := change(last, thumbnail)) < 0.5:  # a repeated frame says nothing of the shot
            return False
        usual = statistics.median(self._recent or [_UNKNOWN])
        self._recent.append(amount)
        return amount > _CERTAIN or amount > max(_LIKELY, _SUDDEN * usual)
