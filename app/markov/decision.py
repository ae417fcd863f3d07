"""Whether the nearest person is the one in the photo, or the photo shows a stranger.

No fixed distance is safe, because photos from one camera look alike. A candidate's score is

    -distance + a * (mean distance of the nearest other persons) + b * (spread of the person's own photos).

A stranger before the gallery's own camera is near to everybody, which the second term takes back. Photos
from a single sitting carry their camera with them, so the third term asks more of a match with those.
The weights and thresholds depend on the size of the gallery.
"""

import math
from dataclasses import dataclass

import numpy as np

from app.arrays import Array, Model

RIVALS = 8
RATES = (0.1, 0.01, 0.001)
REFERENCE_RATE = 0.01


@dataclass(frozen=True, eq=False)
class Decision(Model):
    sizes: Array  # (s,) gallery sizes, rising
    weights: Array  # (s, 2) a and b
    thresholds: Array  # (s, 3) scores that strangers pass at no more than RATES, in the worst conditions seen
    spread_range: Array  # (2,) from photos of one sitting to photos of different years
    slope: float  # log odds of the right name = slope * margin + bias
    bias: float

    def margins(self, size: int, distances: Array, rivals: Array, spreads: Array) -> Array:
        """How far candidates' scores lie above the threshold for REFERENCE_RATE, in a gallery of `size` persons."""
        a, b = self.at(size, self.weights)
        scores = -distances + a * rivals + b * spreads.clip(*self.spread_range)
        return np.asarray(scores - self._threshold(size, REFERENCE_RATE))

    def required_margin(self, size: int, rate: float) -> float:
        return self._threshold(size, rate) - self._threshold(size, REFERENCE_RATE)

    def confidences(self, margins: Array) -> Array:
        """For falling margins: the probability of each candidate, against the leading others and "a stranger"."""
        odds = self.slope * margins + self.bias
        return np.asarray(np.exp(odds - np.logaddexp.reduce(np.r_[odds[: RIVALS + 1], 0])))

    def _threshold(self, size: int, rate: float) -> float:
        """Below the last measured rate the tail is taken as exponential, which is heavier than a Gaussian's."""
        thresholds, decades = self.at(size, self.thresholds), -math.log10(rate)
        measured = -np.log10(RATES)
        beyond = max(0, decades - measured[-1]) * (thresholds[-1] - thresholds[-2])
        # Past the largest simulated gallery, keep rising as between the two largest.
        growth = max(0, math.log(size / self.sizes[-1])) * self._growth
        return float(np.interp(decades, measured, thresholds) + beyond + growth)

    @property
    def _growth(self) -> float:
        rise = (self.thresholds[-1] - self.thresholds[-2]).mean()
        return float(max(0, rise) / math.log(self.sizes[-1] / self.sizes[-2]))

    def at(self, size: int, table: Array) -> Array:
        """The row for a gallery size, interpolated from a table with a row for each of `sizes`."""
        return np.array([np.interp(math.log(size), np.log(self.sizes), column) for column in table.T])


def rival_distances(nearest: Array) -> Array:
    """For each of (..., n) rising distances: the mean over the RIVALS nearest other persons."""
    rivals = min(RIVALS, nearest.shape[-1] - 1)
    total = nearest[..., : rivals + 1].sum(axis=-1, keepdims=True)
    return np.asarray((total - np.minimum(nearest, nearest[..., rivals, None])) / max(rivals, 1))
