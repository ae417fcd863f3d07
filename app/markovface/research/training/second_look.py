"""Learns what the second look at a poor face is worth: the fusion that names most, and no more strangers than before.

A regression would weigh the evidence for all searches alike. But the second look spreads strangers' scores far wider
for some faces than for others, so the weights are chosen by what they do at the thresholds.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit

from markovface.core.arrays import Array
from markovface.pipeline.second_look import DOUBTFUL, Trouble
from markovface.research.training.fusion import Run, Sampling, all_states
from markovface.research.training.linear import ridge
from markovface.vision.markov.mixture import Fusion
from markovface.vision.matching.calibration import RATE_SCORES, Calibration

SAMPLING = Sampling(galleries=0.4, hard_strangers=0.9, easy_strangers=0.012, mates=0.3, clear=DOUBTFUL[1])

_JUDGED = np.array([False, False, True, True])  # of the evidence: the gain of score, log π, and the judge's two
_BOUNDS = ((0, 1.5), (0, 1.5), (0, 1.5), (-1.5, 1.5))  # of their weights, in score for a stranger's deviation
_PENALTY = 0.03
_RATE_WEIGHTS = np.array([1, 3])  # of strangers who pass at the rates 0.01 and 0.001
_SHARE = 0.85  # of those who pass without the second look. Other searches than the fitted ones let a few more through
# Scores near a threshold count in part, which makes the counts smooth.
_STRANGER_WIDTH, _MATE_WIDTH = 0.12, 0.25
_LEAST_STATES = 100  # of right persons and of strangers, to learn anything
_SCORES = np.linspace(-5, 15, 401)


def fit_second_look(runs: Sequence[Run], calibration: Calibration) -> tuple[Fusion, ...]:
    """One for each `Trouble`. Persons with only profiles, to whom the judge gives zero, are not fused."""
    runs = [run for run in runs if run.evidence[:, _JUDGED].all()]
    return tuple(_fit([run for run in runs if Trouble.of(run.face) is kind], calibration) for kind in Trouble)


def _fit(runs: Sequence[Run], calibration: Calibration) -> Fusion:
    if min(sum(run.stranger for run in runs), sum(run.right.any() for run in runs)) < _LEAST_STATES:
        return Fusion(1, np.zeros(len(_JUDGED)), np.empty(0), 0)
    scores, terms, evidence, right = all_states(runs)
    states = [run for run in runs for _ in run.scores]
    stranger, stands_for = np.array([run.stranger for run in states]), np.array([run.weight for run in states])
    thresholds = {
        size: np.interp(RATE_SCORES[1:], calibration.significance(_SCORES, size), _SCORES)
        for size in {run.size for run in runs}
    }
    least = np.array([thresholds[run.size] for run in states])

    # The judge counts only as far as a stranger with the same comparison would not do as well. The gain is in
    # calibrated scores already.
    scale = terms.std(axis=0) + 1e-3
    usual, bias = ridge(terms[stranger] / scale, evidence[stranger], 1e-2)
    usual, bias = usual * _JUDGED, np.where(_JUDGED, bias, evidence[stranger].mean(axis=0))
    news = evidence - terms / scale @ usual - bias
    spread = news[stranger].std(axis=0) + 1e-6

    def passing(fused: Array) -> float:
        shares = expit((fused[stranger, None] - least[stranger]) / _STRANGER_WIDTH)
        return float(stands_for[stranger] @ shares @ _RATE_WEIGHTS)

    allowed = _SHARE * passing(scores)

    def offset(lifts: Array) -> float:
        reach = np.abs(lifts).max() + 1
        return float(brentq(lambda shift: passing(scores + lifts + shift) - allowed, -reach, reach))

    def loss(weights: Array) -> float:
        lifts = news @ (weights / spread)
        named = expit(((scores + lifts + offset(lifts))[right] - least[right, -1]) / _MATE_WIDTH)
        return float(_PENALTY * weights @ weights - named.mean())

    weights = minimize(loss, [0.2, 0, 0.1, 0], method="L-BFGS-B", bounds=_BOUNDS, options={"eps": 1e-3}).x / spread
    return Fusion(1, weights, usual @ weights / scale, offset(news @ weights) - bias @ weights)
