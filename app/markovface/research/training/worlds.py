"""The training shots as features that have never seen them would see them, with every person enrolled in some ways."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from markovface.core.arrays import Array, unit_rows
from markovface.research.datasets import indices_by
from markovface.research.training.cohort import group_means
from markovface.research.training.shots import FOLDS, Shot
from markovface.vision.features.base import Embeddings
from markovface.vision.matching.cohort import Cohort
from markovface.vision.matching.pooling import pool
from markovface.vision.matching.records import FaceFeatures, PersonFeatures
from markovface.vision.perceptron import Perceptron
from markovface.vision.quality import Assessment, can_be_sample, is_profile

MOST_PHOTOS = 5
_TOLD_APART = 4.5  # standard deviations above a face's cosines to strangers


def held_out(shots: Sequence[Shot], fold: int) -> Array:
    """Flags of the shots that a fold leaves out: a third of every set, and some whole sets.

    Those stand for cameras and populations that training has never met. The set with most shots is never one of them.
    """
    sources = [shot.row.source for shot in shots]
    others = sorted(set(sources) - {main_source(shots)})
    return np.asarray(np.isin(sources, others[fold::FOLDS]) | [shot.fold == fold for shot in shots])


def main_source(shots: Sequence[Shot]) -> str:
    counts = indices_by(shot.row.source for shot in shots)
    return max(sorted(counts), key=lambda source: len(counts[source]))


@dataclass(frozen=True, eq=False)
class Population:
    """One fold's held-out shots. Every array has a row for each."""

    shots: Sequence[Shot]
    vectors: Array
    looks: Array
    traits: Array
    cohort: Cohort

    @classmethod
    def of(
        cls, shots: Sequence[Shot], found: Embeddings, seen: Assessment, kept: Array, cohort: Cohort
    ) -> "Population":
        """Of the shots that are `kept`. None is measured against a group's mean to which its person has contributed."""
        traits, folds = cohort.traits(seen, found), np.array([shot.fold for shot in shots])
        for fold in range(FOLDS):
            others = replace(cohort, groups=group_means(shots, found.vectors, folds != fold))
            traits[folds == fold] = others.traits(seen, found)[folds == fold]
        rows = np.flatnonzero(kept).tolist()
        return cls([shots[i] for i in rows], found.vectors[rows], seen.look[rows], traits[rows], cohort)

    @cached_property
    def directions(self) -> Array:
        return unit_rows(self.vectors)

    @cached_property
    def owners(self) -> Array:
        return np.unique([shot.row.person for shot in self.shots], return_inverse=True)[1]

    @cached_property
    def photos(self) -> Array:
        """A degraded shot has the number of its original."""
        return np.unique([str(shot.row.path) for shot in self.shots], return_inverse=True)[1]

    @cached_property
    def clean(self) -> Array:
        return np.array([shot.degradation is None for shot in self.shots])

    @cached_property
    def profiles(self) -> Array:
        return np.array([is_profile(traits) for traits in self.traits])

    def told_apart(self) -> tuple[Array, Array]:
        """The shots whose person has other clean photos, and whether each is far nearer to those than to strangers."""
        vectors, rows, outcomes = self.directions, [], []
        strangers = vectors[self.clean]
        means, covariance = vectors @ strangers.mean(axis=0), np.cov(strangers.T).astype(np.float32)
        deviations = np.sqrt(((vectors @ covariance) * vectors).sum(axis=1))
        for own in map(np.array, indices_by(shot.row.person for shot in self.shots).values()):
            clean = own[self.clean[own]]
            for row in own:
                if len(others := clean[self.photos[clean] != self.photos[row]][: MOST_PHOTOS - 1]) > 1:
                    lead = vectors[row] @ unit_rows(vectors[others].sum(axis=0)) - means[row]
                    rows.append(row)
                    outcomes.append(lead > _TOLD_APART * deviations[row])
        return np.array(rows, int), np.array(outcomes, bool)


@dataclass(frozen=True, eq=False)
class Enrollments:
    """Ways in which the persons of a population could be enrolled. Every sequence has an item for each way."""

    kinds: Sequence[Hashable]  # the degradation of all its shots, None, or one of MIXED and FORCED
    rows: Array  # (n, MOST_PHOTOS) its shots, padded by repeating the first
    features: Sequence[PersonFeatures]
    faces: Sequence[FaceFeatures]  # unlike the others, one for each shot of the population

    def shots(self, way: int) -> list[int]:
        return list(self.rows[way, : self.features[way].samples])


MIXED, FORCED = "good and poor photos", "several persons under one name"


def enroll_everybody(
    population: Population, score: Perceptron, rng: np.random.Generator, *, pooled: bool
) -> Enrollments:
    qualities = expit(score(population.traits)[:, 0]).tolist()
    faces = list(map(FaceFeatures, population.vectors, population.traits, population.looks, qualities))
    kinds, ways = zip(*_ways(population, rng), strict=True)
    padded = np.array([[*rows, *[rows[0]] * (MOST_PHOTOS - len(rows))] for rows in ways])
    return Enrollments(kinds, padded, [pool((faces[i] for i in rows), pooled=pooled) for rows in ways], faces)


def _ways(population: Population, rng: np.random.Generator) -> Iterator[tuple[Hashable, list[int]]]:
    """Only faces that the service takes are enrolled. Of three or more, one is kept back to be searched."""
    by_person: defaultdict[int, defaultdict[Hashable, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, shot in enumerate(population.shots):
        if can_be_sample(population.traits[row]):
            by_person[population.owners[row]][shot.degradation].append(row)
    everybody = [[row for rows in own.values() for row in rows] for own in by_person.values()]
    for own, shots in zip(by_person.values(), everybody, strict=True):
        for kind, rows in own.items():
            yield from ((kind, [row]) for row in rng.permutation(rows)[: 2 if kind else 3])
            if len(rows) > 1:
                yield kind, rng.permutation(rows)[: min(MOST_PHOTOS, max(2, len(rows) - 1))].tolist()
        profiles = [row for row in own.get(None, ()) if population.profiles[row]]
        if profiles and (frontal := [row for row in own[None] if row not in profiles]):
            for count in (0, 1, 1, 2):
                rows = rng.permutation(frontal)[: rng.integers(1, MOST_PHOTOS + 1 - count)].tolist()
                yield None, rows + rng.permutation(profiles)[:count].tolist()
        if len(shots) > MOST_PHOTOS:
            yield MIXED, rng.permutation(shots)[: rng.integers(2, MOST_PHOTOS + 1)].tolist()
        # Neighbours in this list are of one set, and often share a degradation.
        first = int(rng.integers(len(everybody)))
        yield FORCED, [rng.choice(rows) for rows in everybody[first : first + rng.integers(2, MOST_PHOTOS + 1)]]
