"""The `mixture` mode: the paper's chain with calibrated transitions, and a learned ranking for equation 15."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from markovface.core.arrays import Array, Model
from markovface.vision.markov.chain import Chain, limit_distribution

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


def top_down_evidence(gains: Array, chain: Chain, fits: Array) -> Array:
    """(n, k) for each state: what it gains under its own D-ASM, log π, and the measures of that D-ASM's fit."""
    return np.column_stack([gains, np.log(chain.limit + _FLOOR), fits])


@dataclass(frozen=True, eq=False)
class Fusion(Model):
    """Adds the top-down evidence to a state's bottom-up score, in place of equation 15.

    Only what is new counts: the evidence less what a stranger with the same bottom-up comparison would show. For
    strangers that is about standard normal and independent of the score, so their weighted sum is a score again.
    """

    trust: float  # the weight of the bottom-up score
    weights: Array  # (k,) of the evidence
    expected: Array  # (c,) takes the terms of a comparison to the weighted evidence of a stranger
    offset: float
    limit: float = np.inf  # the most that the evidence can add or take away
    most_lift: float = np.inf  # how far the result can lie above the bottom-up score
    decides: bool = True  # False if the result only ranks the states, and the bottom-up score accepts or rejects

    def scores(self, first_scores: Array, evidence: Array, terms: Array) -> Array:
        news = evidence @ self.weights - (terms @ self.expected if len(self.expected) else 0)
        fused = self.trust * first_scores + (news + self.offset).clip(-self.limit, self.limit)
        return np.asarray(np.minimum(fused, first_scores + self.most_lift))
