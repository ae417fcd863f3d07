"""Fits the accept-or-reject rule to simulated searches."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from markovface.core.arrays import Array
from markovface.pipeline.gallery import PersonFeatures
from markovface.research.datasets import indices_by_person
from markovface.research.training.linear import logistic
from markovface.research.training.searches import Condition, Searches, World, simulate
from markovface.vision.markov.decision import RATES, REFERENCE_RATE, Decision

SIZES = (1, 2, 3, 5, 10, 25, 100, 400)
# A threshold is set for half the rate that it promises: cameras, and single persons, differ from those seen here.
SAFETY = 0.5
_OWN_COUNTS = 4
_OWN_REFUSED = 0.0035  # below the promised 1 in 200, for the same reason

Trials = Mapping[int, Mapping[Condition, Sequence[Searches]]]  # by gallery size; one Searches for each fold


def run_trials(worlds: Mapping[int, Sequence[World]], main: str, rng: np.random.Generator) -> Trials:
    """`worlds` are by the number of photos that a person enrolls, and `main` is the group that hosts guests."""
    groups = sorted({str(group) for folds in worlds.values() for world in folds for group in np.unique(world.groups)})
    conditions = [Condition(group, limit) for limit in worlds for group in groups]
    conditions += [replace(c, host=main) for c in conditions if c.group != main]
    trials = {}
    for size in SIZES:
        searches = {c: [s for w in worlds[c.limit] if (s := simulate(w, c, size, rng))] for c in conditions}
        trials[size] = {condition: folds for condition, folds in searches.items() if folds}
    return {size: found for size, found in trials.items() if found}


def fit_decision(trials: Trials, worlds: Sequence[World]) -> Decision:
    spreads = [w.spreads[w.persons(group)] for w in worlds for group in np.unique(w.groups)]
    typical = [np.median(s[s > 0]) for s in spreads if (s > 0).any()]
    spread_range = np.array([min(typical), max(typical)])

    sizes = sorted(trials)
    weights: list[tuple[float, float]] = []
    thresholds: list[Array] = []
    for size in sizes:
        tables = [_Table(folds, spread_range) for folds in trials[size].values()]
        if size > 100:  # too few persons share a camera to choose weights here, so keep the last
            weights.append(weights[-1])
        else:
            weights.append(_best_weights(tables, rivals=size > 1))
        worst = np.max([table.thresholds(weights[-1], RATES) for table in tables], axis=0)
        thresholds.append(np.maximum(worst, thresholds[-1]) if size > 100 else worst)
    decision = Decision(np.array(sizes), np.array(weights), np.array(thresholds), spread_range, 1, np.empty(0))
    return _with_confidence(decision, trials)


def own_limits(worlds: Sequence[World]) -> Array:
    """For one to four samples: the distance that a person's further photos seldom pass, in the most varied group.

    The tail is too thin to read for each count alone, so the counts share it, in standard deviations.
    """
    own: defaultdict[str, list[list[float]]] = defaultdict(lambda: [[] for _ in range(_OWN_COUNTS)])
    for world in worlds:
        for photos in indices_by_person(photo.row.person for photo in world.photos).values():
            for turn, count in itertools.product(range(len(photos)), range(1, min(len(photos), _OWN_COUNTS + 1))):
                vectors = world.vectors[np.roll(photos, turn)]
                person = PersonFeatures.of(vectors[1 : count + 1], world.extractor)
                own[world.groups[photos[0]]][count - 1].append(person.distances(vectors[:1])[0])
    limits = np.full(_OWN_COUNTS, -np.inf)
    for by_count in own.values():
        seen = [np.array(distances) for distances in by_count if len(distances) > 1]
        tail = np.quantile(np.concatenate([(d - d.mean()) / d.std() for d in seen]), 1 - _OWN_REFUSED)
        found = np.pad([d.mean() + tail * d.std() for d in seen], (0, _OWN_COUNTS - len(seen)), mode="edge")
        limits = np.maximum(limits, found)
    return limits


class _Table:
    """The searches of one condition and size."""

    def __init__(self, folds: Sequence[Searches], spread_range: Array) -> None:
        terms = np.concatenate([fold.terms for fold in folds])
        terms[:, 2] = terms[:, 2].clip(*spread_range)
        stranger = np.concatenate([fold.stranger for fold in folds])
        self.strangers, self.mates = terms[stranger], terms[~stranger]
        self.right = np.concatenate([fold.right for fold in folds])[~stranger]

    def thresholds(self, weights: Sequence[float], rates: Sequence[float]) -> Array:
        return np.asarray(np.quantile(self.strangers @ [-1, *weights], 1 - SAFETY * np.array(rates)))


def _best_weights(tables: Sequence[_Table], *, rivals: bool) -> tuple[float, float]:
    """A coarse grid, then a fine one around its best point."""

    def best(a: Array, b: Array) -> tuple[float, float]:
        return max(itertools.product(a.clip(min=0) * rivals, b.clip(min=0)), key=lambda w: _share_named(tables, w))

    a, b = best(np.linspace(0, 1.2, 7), np.linspace(0, 1, 11))
    return best(a + np.linspace(-0.1, 0.1, 5), b + np.linspace(-0.08, 0.08, 9))


def _share_named(tables: Sequence[_Table], weights: Sequence[float]) -> float:
    """Of enrolled persons' photos, at the threshold that the worst condition demands."""
    threshold = max(table.thresholds(weights, [REFERENCE_RATE])[0] for table in tables)
    return float(np.mean([np.mean(t.right & (t.mates @ [-1, *weights] > threshold)) for t in tables if len(t.mates)]))


def _with_confidence(decision: Decision, trials: Trials) -> Decision:
    """The odds that the nearest person is right, where half of all photos show a stranger."""
    columns = []
    for size, conditions in trials.items():
        for condition, searches in ((c, s) for c, folds in conditions.items() for s in folds):
            mates, strangers = np.flatnonzero(~searches.stranger), np.flatnonzero(searches.stranger)
            count = min(len(mates), 200)
            for rows in (mates, strangers):
                chosen = rows[np.linspace(0, len(rows) - 1, count).astype(int)]
                margins = decision.margins(size, *searches.terms[chosen].T)
                columns.append((margins, searches.right[chosen], np.full(count, condition.limit > 1)))
    values, right, several = map(np.concatenate, zip(*columns, strict=True))

    def curve(chosen: Array | slice) -> tuple[float, float]:
        (slope,), bias = logistic(values[chosen, None] / values.std(), right[chosen], 1e-6)
        return float(slope / values.std()), bias

    return replace(decision, slope=curve(slice(None))[0], odds=np.array([curve(~several), curve(several)]))
