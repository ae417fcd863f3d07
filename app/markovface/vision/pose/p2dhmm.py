"""The pseudo-2D hidden Markov model of Marchand-Maillet and Mérialdo (sections 2.2 and 3)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array, Model
from markovface.vision.hmm.mixtures import Mixtures, lbg, moments
from markovface.vision.hmm.recursions import embedded_forward_backward, embedded_viterbi

GRID = 7  # superstates in a model, and states in a superstate
_VARIANCE_FLOOR = 0.02  # of each observation's variance over the whole training set
_CONVERGED = 0.0005  # the paper stops below this relative gain in log-likelihood
_MAX_ROUNDS = 15  # Baum-Welch iterations


@dataclass(frozen=True, eq=False)
class P2DHMM(Model):
    """A pseudo-2D HMM: seven superstates from top to bottom, each an HMM of seven states from left to right.

    It scores a grid of block observations (section 2.2). Threads may share it.
    """

    outputs: Mixtures  # 49 states, row by row
    across: Array  # (7, 7, 2) log probabilities of staying and leaving
    down: Array  # (7, 2) the same for the superstates

    def score(self, observed: Array) -> float:
        """As `Panel.scores` gives it."""
        return float(Panel([self]).scores(observed)[0])

    def occupancy(self, observed: Array) -> Array:
        """(rows, columns, 7, 7) the probability of each state at each block."""
        rows, columns, _ = observed.shape
        emissions = np.logaddexp.reduce(self.outputs.log_components(observed.reshape(rows * columns, -1)), axis=1)
        occupancy = np.empty((rows, columns, GRID, GRID), np.float32)
        embedded_forward_backward(emissions.reshape(occupancy.shape), self.across, self.down, occupancy)
        return occupancy


class Panel:
    """Some pseudo-2D HMMs of one size, laid out to score an image all at once. Threads may share it."""

    def __init__(self, models: Sequence[P2DHMM]) -> None:
        def side_by_side(arrays: Iterable[Array]) -> Array:
            return np.ascontiguousarray(np.stack(list(arrays), axis=-1), np.float32)

        by_state = (m.outputs.coefficients.reshape(-1, len(m.outputs.weights), GRID, GRID) for m in models)
        self._coefficients = side_by_side(terms.transpose(2, 0, 1, 3) for terms in by_state)
        self._across = side_by_side(model.across.transpose(0, 2, 1) for model in models)
        self._down = side_by_side(model.down.T for model in models)

    def scores(self, observed: Array) -> Array:
        """Each model's log probability of the best path through (rows, columns, 1 + 2d) `moments`.

        The path also chooses each state's best Gaussian, which spares an exponential for every component.
        """
        observed = np.ascontiguousarray(observed, np.float32)
        return embedded_viterbi(observed, self._coefficients, self._across, self._down).astype(np.float64)


def train(images: Array, components: int) -> P2DHMM:
    """Baum-Welch on (n, rows, columns, d) observations, until the likelihood settles."""
    previous = -np.inf
    for round_, (model, likelihood) in enumerate(baum_welch(images, components), 1):
        if likelihood - previous < _CONVERGED * abs(likelihood) or round_ == _MAX_ROUNDS:
            return model
        previous = likelihood
    raise AssertionError


def baum_welch(images: Array, components: int) -> Iterator[tuple[P2DHMM, float]]:
    """Yields the model of each iteration and its log-likelihood, without end. The first is from a grid and LBG."""
    row, column = ((np.arange(count) + 0.5) * GRID // count for count in images.shape[1:3])
    model = from_states(images, np.broadcast_to(row[:, None] * GRID + column, images.shape[:3]), components)
    floor = _variance_floor(images)
    while True:
        sums, likelihood = _expect(model, images)
        yield model, likelihood
        model = _maximise(sums, floor, len(images), images.shape[2])


def from_states(images: Array, states: Array, components: int) -> P2DHMM:
    """The model for a known (n, rows, columns) state of each block, with its Gaussians from LBG."""
    spread = images.std(axis=(0, 1, 2), dtype=np.float64)
    sums = np.zeros((components, GRID * GRID, 1 + 2 * images.shape[-1]))
    for state in range(GRID * GRID):
        vectors = images[states == state]
        np.add.at(sums[:, state], lbg(vectors / spread, components), moments(vectors))
    return _maximise(sums, _variance_floor(images), len(images), images.shape[2])


def _variance_floor(images: Array) -> Array:
    return np.asarray(_VARIANCE_FLOOR * images.var(axis=(0, 1, 2), dtype=np.float64))


def _expect(model: P2DHMM, images: Array) -> tuple[Array, float]:
    """The E step: (m, 49, 1 + 2d) `moments` summed by responsibility, and the total log-likelihood."""
    _, rows, columns, size = images.shape
    sums, total = np.zeros((model.outputs.weights.size, 1 + 2 * size)), 0.0
    occupancy = np.empty((rows, columns, GRID, GRID), np.float32)
    for image in images:
        observed = moments(image.reshape(-1, size))
        logs = model.outputs.log_components(observed)
        peak = logs.max(axis=1, keepdims=True)
        shares = np.exp(np.maximum(logs - peak, -30))
        density = shares.sum(axis=1, keepdims=True)
        emissions = (peak + np.log(density)).reshape(occupancy.shape)
        total += embedded_forward_backward(emissions, model.across, model.down, occupancy)
        occupancy[occupancy < 1e-12] = 0  # denormal numbers would slow the product below many times over
        shares *= occupancy.reshape(density.shape) / density
        sums += shares.reshape(len(observed), -1).T @ observed
    return sums.reshape(*model.outputs.weights.shape, -1), total


def _maximise(sums: Array, variance_floor: Array, image_count: int, columns: int) -> P2DHMM:
    """The M step. A path leaves every state exactly once, so the time spent in a state gives its transitions."""
    blocks = sums[..., 0].sum(axis=0).reshape(GRID, GRID)
    lines = blocks.sum(axis=1) / columns
    return P2DHMM(
        Mixtures.from_statistics(sums, variance_floor),
        _log_transitions(lines[:, None] / blocks),
        _log_transitions(image_count / lines),
    )


def _log_transitions(leave: Array) -> Array:
    leave = leave.clip(1e-4, 1 - 1e-4)
    return np.asarray(np.log(np.stack([1 - leave, leave], axis=-1)))
