"""Which face of one frame is which of the frames before."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from markovface.vision.geometry.similarity import Similarity

# A head may be this far from where it was, in its own units: at once, and more for each second that has passed.
_REACH, _SPEED, _FURTHEST = 1.6, 3.0, 4.0
_GROWTH = 0.5  # in log size


def link(last: Sequence[tuple[Similarity, float]], now: Sequence[Similarity]) -> dict[int, int]:
    """From each track's last place and the seconds since then: {index of a face: index of its track}."""
    costs = np.array([[_cost(place, *track) for track in last] for place in now]).reshape(len(now), len(last))
    pairs = zip(*linear_sum_assignment(costs.clip(max=1)), strict=True)
    return {int(face): int(track) for face, track in pairs if costs[face, track] < 1}


def _cost(place: Similarity, before: Similarity, seconds: float) -> float:
    moved = abs(place.shift - before.shift) / max(place.scale, before.scale)
    grown = abs(math.log(place.scale / before.scale)) / _GROWTH
    return math.inf if grown > 1 else moved / min(_REACH + _SPEED * seconds, _FURTHEST) + grown / 4
