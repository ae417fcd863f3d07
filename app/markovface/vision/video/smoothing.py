"""The upper-level 1D HMM that the conclusion of Marchand-Maillet and Mérialdo proposes.

Its observations are a track's frame-by-frame yaws. With the nine orientations alone as states it would lag behind
every turn, so a state is a yaw and a speed of turning. Each track gets the agility under which it is most likely:
a slow sweep is smoothed a lot, and a shake of the head hardly at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.pose.estimator import ANGLES, STEP, orientation_of

_YAWS = np.arange(-100, 101, 5.0)  # the states' yaws, in degrees
_SPEEDS = np.arange(-25, 26, 5.0)  # the states' speeds, in degrees an observation
_AGILITIES = (1.8, 3.5, 7.0, 14.0)  # standard deviations of the change of speed, in the same unit
_YAW_NOISE = 6.0  # standard deviation of an observed yaw, in degrees
_OUTLIER_RATE = 0.02  # share of the observations that are unrelated to the true yaw
_JUMP_RATE = 1e-3  # probability of a step to an arbitrary state
_SAME_YAW = 1.5  # degrees. Frames this close repeat one error, so they count as one observation
_CHUNK = 500  # observations that are smoothed at a time
_MARGIN = 25  # observations of context on each side of a chunk
_HYSTERESIS = 2.0  # degrees past its edge that an orientation is kept


@dataclass(frozen=True)
class Segment:
    """A stretch of a track with one orientation. Times are seconds from the start of the video."""

    start: float
    end: float
    orientation: int


def smoothed(yaws: Sequence[float]) -> Array:
    """The posterior mean yaw of each frame. A head nods much as it turns, so pitches are smoothed alike."""
    runs = [[yaws[0]]]
    for yaw in yaws[1:]:
        if abs(yaw - runs[-1][0]) < _SAME_YAW:
            runs[-1].append(yaw)
        else:
            runs.append([yaw])
    observed, parts = np.array([np.mean(run) for run in runs]), []
    for start in range(0, len(runs), _CHUNK):
        lead = min(start, _MARGIN)
        window = observed[start - lead : start + _CHUNK + _MARGIN]
        means = max((_forward_backward(window, agility) for agility in _AGILITIES), key=lambda found: found[0])[1]
        parts.append(means[lead : lead + _CHUNK])
    return np.asarray(np.repeat(np.concatenate(parts), list(map(len, runs))).clip(ANGLES[0], ANGLES[-1]))


def steadied(yaws: Array) -> list[float]:
    """Yaws with hysteresis, so that a head on the border between two orientations stays in one segment."""
    steady, current = [], orientation_of(yaws[0])
    for yaw in yaws.tolist():
        if abs(yaw - STEP * current) > STEP / 2 + _HYSTERESIS:
            current = orientation_of(yaw)
        steady.append(min(max(yaw, STEP * (current - 0.49)), STEP * (current + 0.49)))
    return steady


def segments(times: Sequence[float], orientations: Sequence[int], end: float) -> list[Segment]:
    firsts = [i for i in range(len(times)) if i == 0 or orientations[i] != orientations[i - 1]]
    ends = [*(times[i] for i in firsts[1:]), end]
    return [Segment(times[i], until, orientations[i]) for i, until in zip(firsts, ends, strict=True)]


def _forward_backward(observed: Array, agility: float) -> tuple[float, Array]:
    """The log-likelihood, and the posterior mean yaws."""
    transition, states = _transition(agility), np.repeat(_YAWS, len(_SPEEDS))
    emissions = np.exp(-0.5 * ((observed[:, None] - states) / _YAW_NOISE) ** 2) + _OUTLIER_RATE * _YAW_NOISE / 72
    forward, belief, likelihood = np.empty_like(emissions), np.full(len(states), 1 / len(states)), 0.0
    for t, emission in enumerate(emissions):
        total = belief @ emission
        forward[t] = belief * emission / total
        belief, likelihood = forward[t] @ transition, likelihood + np.log(total)
    backward, means = np.ones(len(states)), np.empty(len(observed))
    for t in reversed(range(len(observed))):
        posterior = forward[t] * backward
        means[t] = posterior @ states / posterior.sum()
        backward = transition @ (backward * emissions[t])
        backward /= backward.max()
    return float(likelihood), means


@cache
def _transition(agility: float) -> Array:
    """From yaw and speed to yaw and speed: the speed drifts, and the yaw moves by it."""
    yaw, speed, next_yaw, next_speed = np.meshgrid(_YAWS, _SPEEDS, _YAWS, _SPEEDS, indexing="ij", sparse=True)
    reached = (yaw + next_speed).clip(_YAWS[0], _YAWS[-1])
    weights = np.exp(-0.5 * (((next_speed - speed) / agility) ** 2 + ((next_yaw - reached) / (1.5 + agility / 3)) ** 2))
    weights = weights.reshape(len(_YAWS) * len(_SPEEDS), -1)
    return np.asarray((1 - _JUMP_RATE) * weights / weights.sum(axis=1, keepdims=True) + _JUMP_RATE / len(weights))
