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

from markovface.core.arrays import Array, Model

RIVALS = 8
RATES = (0.1, 0.01, 0.001)
REFERENCE_RATE = 0.01
# Log odds added for each e-fold of persons past the largest simulated gallery. The rivals take back most of a larger
# gallery's effect: from 25 to 400 training persons, strangers' top scores rose by half of this.
_GROWTH = 0.15


@dataclass(frozen=True, eq=False)
class Decision(Model):
    sizes: Array  # (s,) gallery sizes, rising
    weights: Array  # (s, 2) a and b
    thresholds: Array  # (s, 3) scores that strangers pass at no more than RATES, in the worst conditions seen
    spread_range: Array  # (2,) from photos of one sitting to photos of different years
    slope: float  # log odds of the right name for each unit of margin, over all searches
    # (2, 2) that slope and its bias, for a person with one photo and with several. The threshold is hard on
    # a single photo, so there a low margin says less against the name.
    odds: Array

    def margins(self, size: int, distances: Array, rivals: Array, spreads: Array) -> Array:
        """How far candidates' scores lie above the threshold for REFERENCE_RATE, in a gallery of `size` persons."""
        a, b = self.at(size, self.weights)
        scores = -distances + a * rivals + b * spreads.clip(*self.spread_range)
        return np.asarray(scores - self._threshold(size, REFERENCE_RATE))

    def required_margin(self, size: int, rate: float) -> float:
        return self._threshold(size, rate) - self._threshold(size, REFERENCE_RATE)

    def confidences(self, margins: Array, several: Array) -> Array:
        """For ranked candidates: the probability of each, against the leading others and "a stranger".

        None is surer than one ranked above it.
        """
        slopes, biases = self.odds[several.astype(int)].T
        odds = np.minimum.accumulate(slopes * margins + biases)
        return np.asarray(np.exp(odds - np.logaddexp.reduce(np.r_[odds[: RIVALS + 1], 0])))

    def _threshold(self, size: int, rate: float) -> float:
        """Below the last measured rate the tail is taken as exponential, which is heavier than a Gaussian's."""
        thresholds, decades = self.at(size, self.thresholds), -math.log10(rate)
        measured = -np.log10(RATES)
        beyond = max(0, decades - measured[-1]) * (thresholds[-1] - thresholds[-2])
        growth = max(0, math.log(size / self.sizes[-1])) * _GROWTH / self.slope
        return float(np.interp(decades, measured, thresholds) + beyond + growth)

    def at(self, size: int, table: Array) -> Array:
        """The row for a gallery size, interpolated from a table with a row for each of `sizes`."""
        return np.array([np.interp(math.log(size), np.log(self.sizes), column) for column in table.T])


def rival_distances(nearest: Array) -> Array:
    """For each of (..., n) rising distances: the mean over the RIVALS nearest other persons."""
    rivals = min(RIVALS, nearest.shape[-1] - 1)
    total = nearest[..., : rivals + 1].sum(axis=-1, keepdims=True)
    return np.asarray((total - np.minimum(nearest, nearest[..., rivals, None])) / max(rivals, 1))
