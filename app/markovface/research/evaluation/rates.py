"""From searches to error rates with intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest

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
    persons = np.unique([person for person, _ in trials], return_inverse=True)[1]
    events = np.array([event for _, event in trials])
    hits, counts = np.bincount(persons, events), np.bincount(persons)
    draws = np.random.default_rng(0).integers(len(counts), size=(_RESAMPLES, len(counts)))
    low, high = np.quantile(hits[draws].sum(axis=1) / counts[draws].sum(axis=1), [0.025, 0.975])
    wilson = binomtest(int(events.sum()), len(events)).proportion_ci(method="wilson")
    value, low, high = (round(100 * float(x), 2) for x in (events.mean(), min(low, wilson.low), max(high, wilson.high)))
    return Rate(percent=value, low=low, high=high, events=int(events.sum()), searches=len(events))


def errors(searches: Sequence[Search]) -> dict[str, Any]:
    """The fields of `results.Errors`."""
    mates = [search for search in searches if search.mated]
    return {
        "fpir": rate([(s.person, s.accepted) for s in searches if not s.mated]),
        "fnir": rate([(s.person, not s.named_rightly) for s in mates]),
        "wrong_name": rate([(s.person, s.accepted and not s.right) for s in mates]),
        "rank_1": round(100 * sum(s.right for s in mates) / len(mates), 1) if mates else None,
    }
