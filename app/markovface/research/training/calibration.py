"""Fits the decision to simulated searches among persons whom the features have not seen."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from markovface.core.arrays import Array, unit_rows
from markovface.research.datasets import indices_by
from markovface.research.training.linear import logistic
from markovface.research.training.searches import ALIKE, GUESTS, World
from markovface.research.training.strangers import Outcomes, fit_strangers
from markovface.research.training.worlds import FORCED
from markovface.vision.markov.mixture import Fusion
from markovface.vision.matching.calibration import RATES, Calibration, outsider_terms, significance_at
from markovface.vision.matching.cohort import Cohort
from markovface.vision.matching.strangers import best_of
from markovface.vision.perceptron import Perceptron
from markovface.vision.quality import can_be_sample

# Other cameras and populations differ from those seen here, so a threshold lets through less than the promised rate.
_SHARE = 0.45  # of it, in the hardest family of situations and in the hardest groups of clean faces
_HARDEST_GROUPS = 3  # their mean counts, since one pair of faces can decide any one of them
_OWN_REFUSED = 0.002  # of a person's own clean photos, as outsiders. Five together then are refused 1% of the time


def calibrate(
    worlds: Sequence[World], cohort: Cohort, quality: Perceptron, fusion: Fusion, rng: np.random.Generator
) -> Calibration:
    """Each world is one fold's. `cohort` is that of the features that are shipped."""
    population = worlds[0].population
    first, second = (population.directions[rng.choice(np.flatnonzero(population.clean), 20_000)] for _ in range(2))
    cosines = (first * second).sum(axis=1)
    deviation = float(np.subtract(*np.quantile(cosines, [0.84, 0.16])) / 2)  # a few pairs are one person
    folds = [Outcomes.of(world.trials(rng), deviation) for world in worlds]

    # The thresholds are read from scores by models that have not seen those searches either.
    others = (Outcomes.joined(other for other in folds if other is not fold) for fold in folds)
    scores = [
        fit_strangers(rest, deviation, rng).scores(f.cosines, f.inputs) for f, rest in zip(folds, others, strict=True)
    ]
    outcomes = Outcomes.joined(folds)
    best = best_of(np.concatenate(scores), outcomes.sizes)
    thresholds = _thresholds(best, outcomes)

    rows = _half_strangers(outcomes, rng)
    significance = significance_at(best[rows], thresholds, least_stride=1)
    (slope,), bias = logistic(significance[:, None], outcomes.right[rows], 1e-6)
    spread = outcomes.distances.std()
    (falling,), _ = logistic(outcomes.distances[rows, None] / spread, outcomes.right[rows], 1e-6)
    return Calibration(
        cohort,
        quality,
        fit_strangers(outcomes, deviation, rng),
        thresholds,
        np.array([slope, bias]),
        _outsider_limit(worlds, quality, rng),
        float(-falling / spread),
        fusion,
    )


def _thresholds(best: Array, outcomes: Outcomes) -> Array:
    """Never lower than the model itself would set them, since few searches cannot show a low rate."""
    strangers, names, rates = best[outcomes.stranger], outcomes.situations[outcomes.stranger], np.array(RATES)
    families = indices_by(name.partition(":")[0] for name in names).values()
    groups = [rows for name, rows in indices_by(names).items() if name.partition(":")[0] in (ALIKE, GUESTS)]
    shares = _SHARE * rates
    by_family = [np.quantile(strangers[rows], 1 - shares) for rows in families]
    # The few searches of one group may pass by two standard errors of their count.
    by_group = [
        np.quantile(strangers[rows], 1 - (shares + 2 * np.sqrt(shares / len(rows))).clip(max=0.5)) for rows in groups
    ]
    measured = np.max([*by_family, np.sort(by_group, axis=0)[-_HARDEST_GROUPS:].mean(axis=0)], axis=0)
    return np.maximum.accumulate(np.maximum(measured, -ndtri(RATES)) + np.arange(len(RATES)) * 1e-6)


def _half_strangers(outcomes: Outcomes, rng: np.random.Generator) -> Array:
    """Rows of as many strangers as others, for each size of gallery."""
    rows = []
    for band in map(np.array, indices_by(np.log2(outcomes.sizes).astype(int).tolist()).values()):
        strangers, mates = (rng.permutation(band[outcomes.stranger[band] == flag]) for flag in (True, False))
        count = min(len(strangers), len(mates))
        rows += [strangers[:count], mates[:count]]
    return np.concatenate(rows)


def _outsider_limit(worlds: Sequence[World], quality: Perceptron, rng: np.random.Generator) -> Array:
    """A regression of the cosine of a person's own photos, lowered until few clean ones fall under it."""
    terms, cosines, clean = [], [], []
    for world in worlds:
        population, enrollments = world.population, world.enrollments
        by_person = indices_by(population.owners.tolist())
        for kind, rows, person in zip(enrollments.kinds, enrollments.rows, enrollments.features, strict=True):
            own = np.array(by_person[population.owners[rows[0]]])
            own = own[~np.isin(population.photos[own], population.photos[rows])]
            for row in rng.permutation(own)[: 0 if kind == FORCED else 2 if kind else 6]:
                if can_be_sample(population.traits[row]):
                    face = enrollments.faces[row]
                    terms.append(outsider_terms(face, person, quality))
                    cosines.append(unit_rows(person.nearest_template(face.vector)) @ population.directions[row])
                    clean.append(kind is None and population.clean[row])
    weights = np.linalg.lstsq(terms, cosines)[0]
    weights[0] += np.quantile((cosines - np.array(terms) @ weights)[clean], _OWN_REFUSED)
    return np.asarray(weights)
