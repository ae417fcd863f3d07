"""The `mixture` mode: the paper's chain with calibrated transitions, and a learned ranking for equation 15."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from markovface.core.arrays import Array, Model
from markovface.vision.markov.chain import Chain, limit_distribution
from markovface.vision.markov.decision import RATES, Decision

# Each step returns to π0 with this probability. It keeps every entry of P positive, so that π is
# unique even when two persons' D-ASMs each recognise only themselves.
RESTART = 0.05
_FLOOR = 0.01  # keeps the log of a hopeless state's π from outweighing everything else


def mixture_chain(first_distances: Array, distances: Array, sharpness: float) -> Chain:
    """A row of P is the posterior over persons under one alignment; `sharpness` is log odds per unit of distance."""
    initial = softmax(-sharpness * first_distances)
    transition = (1 - RESTART) * softmax(-sharpness * distances, axis=1) + RESTART * initial.clip(min=1e-9)
    transition /= transition.sum(axis=1, keepdims=True)
    return Chain(initial, distances, transition, limit_distribution(transition))


def top_down_evidence(first_distances: Array, chain: Chain, fits: Array) -> Array:
    """(n, k) for each state: how much nearer its own D-ASM brings it, log π, and the measures of that D-ASM's fit."""
    return np.column_stack([first_distances - chain.distances.diagonal(), np.log(chain.limit + _FLOOR), fits])


@dataclass(frozen=True, eq=False)
class Fusion(Model):
    """A logistic regression on a state's bottom-up margin and its top-down evidence, in units of the margin."""

    trust: float  # the weight of the bottom-up margin
    weights: Array  # (k,)
    spread: float  # what the spread of the person's photos counts, beyond its part in the margin
    offsets: Array  # for each of Decision.sizes: so low that strangers pass no more often than without the evidence

    def ranking(self, first_distances: Array, evidence: Array) -> Array:
        return np.argsort(self.trust * first_distances - evidence @ self.weights, kind="stable")

    def scores(self, margins: Array, evidence: Array, spreads: Array) -> Array:
        return np.asarray(self.trust * margins + evidence @ self.weights + self.spread * spreads)

    def margins(self, first: Array, evidence: Array, spreads: Array, decision: Decision, size: int) -> Array:
        """The evidence may lift only those who pass at the loosest rate: they are the ones it was measured on."""
        lifted = self.scores(first, evidence, spreads) + decision.at(size, self.offsets[:, None])
        return np.asarray(np.minimum(lifted, first - decision.required_margin(size, RATES[0])))
