"""Assigns the faces of a frame to the tracks of earlier frames."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from markovface.vision.geometry.similarity import Similarity

_BASE_DISTANCE = 1.6  # face units that a head may be from its last place, however little time has passed
_MAX_SPEED = 3.0  # further face units for each second
_MAX_DISTANCE = 4.0  # face units, however much time has passed
_MAX_LOG_GROWTH = 0.5  # change in the log of a face's size


def link(last: Sequence[tuple[Similarity, float]], now: Sequence[Similarity]) -> dict[int, int]:
    """From each track's last place and the seconds since then: {index of a face: index of its track}."""
    costs = np.array([[movement(place, *track) for track in last] for place in now]).reshape(len(now), len(last))
    pairs = zip(*linear_sum_assignment(costs.clip(max=1)), strict=True)
    return {int(face): int(track) for face, track in pairs if costs[face, track] < 1}


def movement(place: Similarity, before: Similarity, seconds: float) -> float:
    """How badly a face continues a track. At 1 or more they cannot be linked."""
    moved = abs(place.shift - before.shift) / max(place.scale, before.scale)
    grown = abs(math.log(place.scale / before.scale)) / _MAX_LOG_GROWTH
    return math.inf if grown > 1 else moved / min(_BASE_DISTANCE + _MAX_SPEED * seconds, _MAX_DISTANCE) + grown / 4
