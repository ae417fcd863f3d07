"""Fits the model of strangers to the tails of simulated searches."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import log_ndtr, ndtri

from markovface.core.arrays import Array
from markovface.core.parallel import each_seeded
from markovface.research.training.perceptron import train_on_measures
from markovface.research.training.quality import epochs
from markovface.research.training.searches import Trial
from markovface.vision.matching.strangers import LOG_DEVIATIONS, StrangerModel, likeness
from markovface.vision.perceptron import Perceptron

_NETWORKS = 8
_HIDDEN = 24
_TAIL = 0.1  # the share of searches whose exact cosine counts. Of the others, only that they fell short


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Many searches, a row each, about their nearest person."""

    cosines: Array
    inputs: Array
    distances: Array
    sizes: Array
    stranger: Array
    right: Array
    situations: Array  # "family: group"

    @classmethod
    def of(cls, trials: Iterable[Trial], deviation: float) -> "Outcomes":
        def columns(trial: Trial) -> "Outcomes":
            found, count = trial.comparisons, len(trial.probes)
            name = np.full(count, f"{trial.situation.family}: {trial.situation.group}", object)
            sizes = np.full(count, found.size)
            return cls(
                found.cosines, found.inputs(deviation), trial.distances, sizes, trial.stranger, trial.right, name
            )

        return cls.joined(map(columns, trials))

    @classmethod
    def joined(cls, parts: Iterable["Outcomes"]) -> "Outcomes":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def __getitem__(self, rows: Array) -> "Outcomes":
        return Outcomes(*(getattr(self, field.name)[rows] for field in fields(self)))


def fit_strangers(outcomes: Outcomes, deviation: float, rng: np.random.Generator) -> StrangerModel:
    """A first network, fitted to all cosines, says where each search's tail begins."""
    strangers = outcomes[outcomes.stranger]
    values, sizes = likeness(strangers.cosines, deviation), strangers.sizes
    first = _fit(strangers.inputs, values, sizes, np.full(len(values), -np.inf), rng)
    mean, log_deviation = first(strangers.inputs).T
    floors = mean + np.exp(log_deviation) * ndtri((1 - _TAIL) ** (1 / sizes))
    groups = np.array([zlib.crc32(name.partition(":")[2].encode()) for name in strangers.situations])
    groups = np.unique(groups, return_inverse=True)[1]
    # Each group of faces teaches half of the networks, so that they disagree where all rests on one group.
    teaches = rng.permuted(np.tile(np.arange(_NETWORKS) % 2 == 0, (groups.max() + 1, 1)), axis=1)

    def network(number: int, rng: np.random.Generator) -> Perceptron:
        rows = np.flatnonzero(teaches[groups, number])
        return _fit(strangers.inputs[rows], values[rows], sizes[rows], floors[rows], rng)

    networks = each_seeded(network, range(_NETWORKS), rng)
    return StrangerModel(tuple(networks), deviation)


def _fit(inputs: Array, values: Array, sizes: Array, floors: Array, rng: np.random.Generator) -> Perceptron:
    """Maximum likelihood, for the largest of `sizes` Gaussian values, censored below `floors`."""
    seen, points = values > floors, np.maximum(values, floors)

    def slopes(outputs: Array, rows: Array) -> Array:
        deviation = np.exp(outputs[:, 1].clip(*LOG_DEVIATIONS))
        z = ((points[rows] - outputs[:, 0]) / deviation).clip(-6, 7)
        hazard = np.exp(-z * z / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        by_z = (seen[rows] * z - (sizes[rows] - seen[rows]) * hazard).clip(-20, 20)
        return np.column_stack([-by_z / deviation, seen[rows] - by_z * z])

    return train_on_measures(inputs, (_HIDDEN, 2), slopes, rng, epochs=epochs(3, len(inputs)))
