"""From searches to error rates with intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest

from markovface.core.arrays import Array
from markovface.research.evaluation.experiment import Search
from markovface.research.evaluation.results import Rate

Trial = tuple[str, bool]  # whose photo was tried, and whether the event happened

_RESAMPLES = 1000


def rate(trials: Sequence[Trial]) -> Rate | None:
    """One person's photos are not independent, so the interval resamples persons.

    That interval collapses when events are very few, so it is widened to Wilson's where that is wider.
    """
    if not trials:
        return None
    events = np.array([event for _, event in trials])
    low, high = ratio_interval([person for person, _ in trials], events, np.ones(len(events)))
    wilson = binomtest(int(events.sum()), len(events)).proportion_ci(method="wilson")
    value, low, high = (round(100 * float(x), 2) for x in (events.mean(), min(low, wilson.low), max(high, wilson.high)))
    return Rate(percent=value, low=low, high=high, events=int(events.sum()), searches=len(events))


def ratio_interval(persons: Sequence[str], above: Array, below: Array) -> tuple[float, float]:
    """The 95% interval of sum(above) / sum(below), from resampling persons. All three have an entry for each photo."""
    owners = np.unique(persons, return_inverse=True)[1]
    tops, bottoms = np.bincount(owners, above), np.bincount(owners, below)
    draws = np.random.default_rng(0).integers(len(tops), size=(_RESAMPLES, len(tops)))
    low, high = np.quantile(tops[draws].sum(axis=1) / bottoms[draws].sum(axis=1), [0.025, 0.975])
    return float(low), float(high)


def errors(searches: Sequence[Search]) -> dict[str, Any]:
    """The fields of `results.Errors`."""
    mates = [search for search in searches if search.mated]
    return {
        "fpir": rate([(s.person, s.accepted) for s in searches if not s.mated]),
        "fnir": rate([(s.person, not s.named_rightly) for s in mates]),
        "wrong_name": rate([(s.person, s.accepted and not s.right) for s in mates]),
        "rank_1": round(100 * sum(s.right for s in mates) / len(mates), 1) if mates else None,
    }
