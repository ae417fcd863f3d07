"""Viterbi and forward-backward for left-right HMMs, alone and embedded in one another. All values are logs.

A path starts in the first state, stays or moves on by one, and ends by leaving the last state.
`moves[s]` holds the log probabilities of staying in state s and of leaving it, except where said otherwise.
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
def viterbi(emissions: Array, moves: Array) -> Array:
    """(n,) the log probability of the best path in each of n HMMs, which run side by side in vector registers.

    `emissions` are (t, m, s, n), and a path takes the best of each state's m. `moves` are (2, s, n).
    """
    length, components, states, count = emissions.shape
    values, stay, leave = emissions.reshape(length, components, -1), moves[0].reshape(-1), moves[1].reshape(-1)
    best, ahead = np.zeros(states * count, emissions.dtype), np.full((states + 1) * count, -np.inf, emissions.dtype)
    best[count:] = -np.inf  # the paths that are in each state before it emits; `ahead` has those that move on
    emitted, left = np.empty_like(best), ahead[count:]
    for t in range(length):
        first = values[t, 0]
        for k in range(len(best)):
            emitted[k] = first[k]
        for component in range(1, components):
            other = values[t, component]
            for k in range(len(best)):
                emitted[k] = max(emitted[k], other[k])
        for k in range(len(best)):
            left[k] = best[k] + emitted[k] + leave[k]
        for k in range(len(best)):
            best[k] = max(best[k] + emitted[k] + stay[k], ahead[k])
    return ahead[-count:]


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
def embedded_viterbi(observed: Array, coefficients: Array, across: Array, down: Array) -> Array:
    """(n,) the log probability of the best path through an image in each of n models.

    The emissions are the products of (rows, columns, d) `observed` with (superstates, d, m, states, n) `coefficients`.
    `across` is (superstates, 2, states, n), and `down` (2, superstates, n).
    """
    (rows, columns, size), (superstates, _, components, states, count) = observed.shape, coefficients.shape
    lines = np.full((rows, 1, superstates, count), -np.inf, observed.dtype)
    reach = rows - superstates + 1  # the lines that a path can spend in one superstate
    for s in range(superstates):
        products = observed[s : s + reach].reshape(-1, size) @ coefficients[s].reshape(size, -1)
        emissions = products.reshape(reach, columns, components, states, count)
        for y in range(reach):
            lines[s + y, 0, s] = viterbi(emissions[y], across[s])
    return viterbi(lines, down)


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
