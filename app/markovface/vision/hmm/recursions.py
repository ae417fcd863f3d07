"""Viterbi and forward-backward for left-right HMMs, alone and embedded in one another. All values are logs.

A path starts in the first state, stays or moves on by one, and ends by leaving the last state.
`moves[s]` holds the log probabilities of staying in state s and of leaving it.
"""

import math

import numpy as np

from markovface.core.arrays import Array
from markovface.vision.kernels import kernel


@kernel
def _log_add(a: float, b: float) -> float:
    """log(exp(a) + exp(b))."""
    high, low = max(a, b), min(a, b)
    return high if low < high - 30 or low == -np.inf else high + math.log1p(math.exp(low - high))


@kernel
def viterbi(emissions: Array, moves: Array, best: Array) -> float:
    """The log probability of the best path through (t, s) emissions. `best` is (s,) scratch space."""
    length, states = emissions.shape
    best[:] = -np.inf
    best[0] = emissions[0, 0]
    for t in range(1, length):
        for s in range(min(t, states - 1), max(0, t - length + states - 1), -1):
            best[s] = max(best[s] + moves[s, 0], best[s - 1] + moves[s - 1, 1]) + emissions[t, s]
        best[0] += moves[0, 0] + emissions[t, 0]
    return float(best[-1] + moves[-1, 1])


@kernel
def forward_backward(emissions: Array, moves: Array, occupancy: Array) -> float:
    """The log probability of (t, s) emissions. Fills `occupancy` with P(state s at t), not as a log."""
    length, states = emissions.shape
    forward = np.full((length, states), -np.inf)
    forward[0, 0] = emissions[0, 0]
    for t in range(1, length):
        for s in range(states):
            entered = forward[t - 1, s - 1] + moves[s - 1, 1] if s else -np.inf
            forward[t, s] = _log_add(forward[t - 1, s] + moves[s, 0], entered) + emissions[t, s]
    total = forward[-1, -1] + moves[-1, 1]
    backward = np.full(states, -np.inf)
    backward[-1] = moves[-1, 1]
    for t in range(length - 1, -1, -1):
        for s in range(states):
            occupancy[t, s] = math.exp(forward[t, s] + backward[s] - total)
            backward[s] += emissions[t, s]
        for s in range(states):
            left = backward[s + 1] + moves[s, 1] if s + 1 < states else -np.inf
            backward[s] = _log_add(backward[s] + moves[s, 0], left)
    return float(total)


@kernel
def embedded_viterbi(emissions: Array, across: Array, down: Array) -> float:
    """The log probability of the best path through (rows, columns, superstates, states) emissions."""
    rows, _, superstates, states = emissions.shape
    lines, scratch = np.full((rows, superstates), -np.inf), np.empty(states)
    for y in range(rows):
        for s in range(max(0, y - rows + superstates), min(y + 1, superstates)):
            lines[y, s] = viterbi(emissions[y, :, s], across[s], scratch)
    return viterbi(lines, down, np.empty(superstates))


@kernel
def embedded_forward_backward(emissions: Array, across: Array, down: Array, occupancy: Array) -> float:
    """The log probability of an image. A line's probability under a superstate is the vertical model's emission.

    Fills `occupancy`, shaped like `emissions`, with the probability of each superstate and state at each block.
    """
    rows, _, superstates, _ = emissions.shape
    lines, vertical = np.full((rows, superstates), -np.inf), np.empty((rows, superstates))
    occupancy[:] = 0
    for y in range(rows):
        for s in range(max(0, y - rows + superstates), min(y + 1, superstates)):
            lines[y, s] = forward_backward(emissions[y, :, s], across[s], occupancy[y, :, s])
    total = forward_backward(lines, down, vertical)
    for y in range(rows):
        for s in range(superstates):
            occupancy[y, :, s] *= vertical[y, s]
    return total
