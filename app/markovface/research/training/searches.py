"""Simulated searches, in the situations that make strangers look like somebody."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from markovface.core.arrays import Array, unit_rows
from markovface.research.datasets import indices_by
from markovface.research.training.cohort import named_groups
from markovface.research.training.linear import cluster, principal_axes
from markovface.research.training.worlds import FORCED, MIXED, Enrollments, Population
from markovface.vision.matching.strangers import LARGEST_SIMULATED, RIVALS, Comparisons, mean_of_rivals

ALIKE, GUESTS = "alike", "guests"  # the families of situations with clean faces of one group
_STRANGERS, _MATES = 60, 20  # searches of each gallery
_CLEAN_GALLERIES, _POOR_GALLERIES = 80, 10  # for each situation
_FULL_EFFORT = 10_000  # shots. Fewer have fewer different searches to show
_MOST_GUESTS = 4
_KINDS_OF_PEOPLE = 12  # clusters of clean faces, which stand in for groups by age, sex and descent
_KIND_AXES = 12
_LIKE_A_GROUP = 120  # faces


@dataclass(frozen=True, eq=False)
class Situation:
    """Galleries are drawn from `enrolled`, unless only a few of those are guests among `hosts`."""

    family: str  # what kind of situation it is
    group: str  # whose faces are searched
    galleries: int
    enrolled: Array  # rows of the enrollments
    probes: Array  # rows of the population
    hosts: Array | None = None


@dataclass(frozen=True, eq=False)
class Trial:
    """Some searches of one gallery, each compared with its nearest person."""

    situation: Situation
    gallery: Array  # rows of the enrollments
    probes: Array  # rows of the population
    stranger: Array
    right: Array  # whether the nearest person is the probe's own
    distances: Array
    comparisons: Comparisons


@dataclass(frozen=True, eq=False)
class World:
    """A population with its enrollments, in which searches are simulated."""

    population: Population
    enrollments: Enrollments
    main: str  # the data set whose clean photos fill the galleries that others are guests in

    def trials(self, rng: np.random.Generator, effort: float = 1) -> Iterator[Trial]:
        effort *= min(1, len(self.population.shots) / _FULL_EFFORT)
        for situation in self.situations(rng):
            for _ in range(math.ceil(effort * situation.galleries) if len(situation.enrolled) else 0):
                size = round(np.exp(rng.uniform(-0.4, np.log(LARGEST_SIMULATED))))
                if trial := self.trial(situation, size, rng):
                    yield trial

    def situations(self, rng: np.random.Generator) -> Iterator[Situation]:
        population, first = self.population, self.enrollments.rows[:, 0]
        sources, clean = np.array([shot.row.source for shot in population.shots]), population.clean
        kinds: dict[Hashable, Array] = {k: np.array(rows) for k, rows in indices_by(self.enrollments.kinds).items()}

        def enrolled_from(flags: Array) -> Array:
            return kinds[None][flags[first[kinds[None]]]]

        hosts = enrolled_from(sources == self.main)
        groups = {str(source): clean & (sources == source) for source in np.unique(sources)}
        groups |= {name: np.isin(np.arange(len(clean)), rows) for name, rows in named_groups(population.shots).items()}
        groups |= self._like_groups()
        for name, flags in (groups | self._kinds_of_people(rng)).items():
            count = _CLEAN_GALLERIES if name in groups else _CLEAN_GALLERIES // 2
            yield Situation(ALIKE, name, count, enrolled_from(flags), np.flatnonzero(flags))
            yield Situation(GUESTS, name, 2 * count, enrolled_from(flags), np.flatnonzero(flags), hosts)
        if len(profiles := np.flatnonzero(clean & population.profiles)):
            views = kinds[None][population.profiles[self.enrollments.rows[kinds[None]]].any(axis=1)]
            yield Situation(ALIKE, "side views", _CLEAN_GALLERIES, views, profiles)
            yield Situation(GUESTS, "side views", 2 * _CLEAN_GALLERIES, views, profiles, hosts)
            yield Situation("profile probes", "side views", 2 * _CLEAN_GALLERIES, kinds[None], profiles)
        for kind in (MIXED, FORCED):
            for name, flags in (("clean", clean), ("poor", ~clean)):
                ways = kinds.get(kind, hosts[:0])
                yield Situation(kind, name, _CLEAN_GALLERIES, ways, np.flatnonzero(flags))
                yield Situation(kind, name, _CLEAN_GALLERIES, ways, np.flatnonzero(flags), hosts)
        for degradation, rows in indices_by(shot.degradation for shot in population.shots).items():
            if degradation:
                name, probes, same_set = "+".join(degradation.effects), np.array(rows), sources == sources[rows[0]]
                poor = kinds.get(degradation, hosts[:0])
                yield Situation("all poor", name, _POOR_GALLERIES, poor, probes)
                yield Situation("poor guests", name, _POOR_GALLERIES, poor, probes, hosts)
                yield Situation("poor probes", name, _POOR_GALLERIES, enrolled_from(same_set), probes)
                yield Situation("poor gallery", name, _POOR_GALLERIES // 3, poor, np.flatnonzero(clean & same_set))

    def trial(
        self, situation: Situation, size: int, rng: np.random.Generator, several: bool | None = None
    ) -> Trial | None:
        """A gallery of up to `size` persons, who have `several` photos each if they can, or one each."""
        several = rng.random() < 0.5 if several is None else several
        wanted = size if situation.hosts is None else min(int(rng.integers(1, _MOST_GUESTS + 1)), size)
        gallery = self._one_each(situation.enrolled, rng, several=several)
        gallery = gallery[: min(wanted, max(1, 3 * len(gallery) // 4))]
        if situation.hosts is not None:
            hosts = self._one_each(situation.hosts, rng, several=several)
            gallery = np.r_[gallery, hosts[~np.isin(self._owners[hosts], self._owners[gallery])][: size - len(gallery)]]

        owners, photos, shots = self.population.owners, self.population.photos, self.enrollments.rows[gallery]
        probes = rng.permutation(situation.probes)
        known = np.isin(owners[probes], owners[shots])
        mates = probes[known & ~np.isin(photos[probes], photos[shots])][: 0 if situation.family == FORCED else _MATES]
        strangers = probes[~known][:_STRANGERS]
        if not len(probes := np.r_[strangers, mates]):
            return None
        nearest, distances, comparisons = self._compare(probes, gallery)
        stranger = np.arange(len(probes)) < len(strangers)
        return Trial(
            situation, gallery, probes, stranger, self._owners[nearest] == owners[probes], distances, comparisons
        )

    def _one_each(self, ways: Array, rng: np.random.Generator, *, several: bool) -> Array:
        """One way for each person, in a random order."""
        ways = ways[np.argsort(rng.random(len(ways)) + ((self._samples[ways] > 1) != several))]
        return np.asarray(rng.permutation(ways[np.unique(self._owners[ways], return_index=True)[1]]))

    def _compare(self, probes: Array, gallery: Array) -> tuple[Array, Array, Comparisons]:
        """As the service's search and decision do it, for many faces at once."""
        population, (templates, directions, crowding, slots) = self.population, self._templates
        rows = slots[gallery]  # (size, most templates)
        candidates = templates[rows.ravel()]
        squares = np.square(candidates).sum(axis=1) - 2 * population.vectors[probes] @ candidates.T
        squares = squares.reshape(len(probes), *rows.shape)
        order = np.argsort(squares.min(axis=2), axis=1)[:, : RIVALS + 1]
        chosen = rows[order, np.take_along_axis(squares.argmin(axis=2), order, axis=1)]
        cosines, nearest = (
            np.einsum("pd,pkd->pk", population.directions[probes], directions[chosen]),
            gallery[order[:, 0]],
        )
        distances = np.linalg.norm(population.vectors[probes] - templates[chosen[:, 0]], axis=1)
        return (
            nearest,
            distances,
            Comparisons(
                cosines[:, 0],
                population.traits[probes],
                population.looks[probes],
                crowding[chosen[:, 0]],
                self._traits[nearest],
                self._looks[nearest],
                self._spreads[nearest],
                self._samples[nearest],
                rivals=mean_of_rivals(cosines)[:, 0],
                size=len(gallery),
                groups=len(population.cohort.groups),
            ),
        )

    def _like_groups(self) -> dict[str, Array]:
        """For each group with a mean, the clean faces of any set that are nearest to it. Most babies are unlabelled."""
        traits, groups = self.population.traits, len(self.population.cohort.groups)
        likeness = np.where(self.population.clean[:, None], traits[:, traits.shape[1] - groups :], -np.inf)
        ranks = (-likeness).argsort(axis=0).argsort(axis=0)
        return {f"like group {number}": column < _LIKE_A_GROUP for number, column in enumerate(ranks.T)}

    def _kinds_of_people(self, rng: np.random.Generator) -> dict[str, Array]:
        """By the few axes along which clean faces differ most."""
        rows = np.flatnonzero(self.population.clean)
        vectors = self.population.directions[rows]
        centred = vectors - vectors.mean(axis=0)
        labels = np.full(len(self.population.shots), -1)
        labels[rows] = cluster(centred @ principal_axes(centred, _KIND_AXES)[0], _KINDS_OF_PEOPLE, rng)
        return {f"cluster {label}": labels == label for label in np.unique(labels[rows])}

    @cached_property
    def _templates(self) -> tuple[Array, Array, Array, Array]:
        """All templates, their directions and crowding, and each enrollment's rows among them, its last repeated."""
        blocks = [person.templates for person in self.enrollments.features]
        counts = np.array([len(block) for block in blocks])
        slots = (np.cumsum(counts) - counts)[:, None] + np.minimum(np.arange(counts.max()), counts[:, None] - 1)
        templates = np.concatenate(blocks)
        return templates, unit_rows(templates), self.population.cohort.crowding(templates), slots

    @cached_property
    def _owners(self) -> Array:
        return np.asarray(self.population.owners[self.enrollments.rows[:, 0]])

    @cached_property
    def _traits(self) -> Array:
        return np.array([person.traits for person in self.enrollments.features])

    @cached_property
    def _looks(self) -> Array:
        return np.array([person.look for person in self.enrollments.features])

    @cached_property
    def _spreads(self) -> Array:
        return np.array([person.spread for person in self.enrollments.features])

    @cached_property
    def _samples(self) -> Array:
        return np.array([person.samples for person in self.enrollments.features])
