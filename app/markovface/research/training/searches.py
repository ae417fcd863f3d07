"""Simulated searches of random galleries, among persons whom the features have never seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovface.core.arrays import Array, unit_rows
from markovface.pipeline.fit_evidence import FitJudge
from markovface.pipeline.gallery import Entry, Gallery, PersonFeatures
from markovface.research.datasets import indices_by_person
from markovface.research.training import augment
from markovface.research.training.examples import Example
from markovface.vision.features.base import Extractor
from markovface.vision.markov.decision import RIVALS, rival_distances

ENROLLED_PHOTOS = (1, 5)
POOR = "poor camera"
_GALLERIES, _STRANGERS = 150, 150  # for each condition and size; strangers for each gallery
_GUESTS = 3
_DOUBLE = 0.75


@dataclass(frozen=True, eq=False)
class World:
    """Every person enrolled from at most so many photos, and every photo's distance to every person."""

    extractor: Extractor
    photos: Sequence[Example]
    vectors: Array  # (photos, d)
    groups: Array  # (photos,) the group of like photos that each belongs to
    owners: Array  # (photos,) index of the person
    enrolled: Sequence[Sequence[int]]  # for each person, their photos in the gallery
    gallery: Gallery
    distances: Array  # (photos, persons)
    judge: FitJudge | None = None

    @classmethod
    def of(cls, extractor: Extractor, photos: Sequence[Example], vectors: Array, limit: int) -> "World":
        by_person = indices_by_person(photo.row.person for photo in photos)
        owners, enrolled = np.empty(len(photos), int), []
        for person, indices in enumerate(by_person.values()):
            owners[indices] = person
            enrolled.append(indices[: min(limit, max(2, len(indices) - 1))])  # keep one back, of three or more
        features = (PersonFeatures.of(vectors[indices], extractor) for indices in enrolled)
        gallery = Gallery(Entry(str(i), str(i), person) for i, person in enumerate(features))
        groups = np.array([photo.row.source for photo in photos])
        return cls(extractor, photos, vectors, groups, owners, enrolled, gallery, _distances(vectors, gallery))

    @property
    def spreads(self) -> Array:
        return np.array([entry.features.spread for entry in self.gallery.entries])

    @property
    def spare(self) -> Array:
        """(photos,) flags of those that are not enrolled."""
        return ~np.isin(np.arange(len(self.photos)), np.concatenate(self.enrolled))

    def persons(self, group: str) -> Array:
        return np.unique(self.owners[self.groups == group])


@dataclass(frozen=True)
class Condition:
    """Probes come from `group`, and so does the gallery, unless a few of them are guests in a `host` group's."""

    group: str
    limit: int
    host: str | None = None


@dataclass(frozen=True, eq=False)
class Searches:
    """One row a search, about its nearest person."""

    world: World
    galleries: Array  # (g, size) persons
    gallery: Array  # index into `galleries`
    photo: Array
    stranger: Array
    right: Array
    terms: Array  # (n, 3) distance, rivals' distance, spread


def main_source(faces: Sequence[Example]) -> str:
    """The data set with most persons."""
    sources = list({face.row.person: face.row.source for face in faces}.values())
    return max(sorted(set(sources)), key=sources.count)


def through_poor_camera(face: Example) -> Example:
    """As another person, in a group of its own."""
    row = replace(face.row, source=POOR, person=POOR + face.row.person)
    return replace(face, row=row, image=augment.through_poor_camera(face.image))


def simulate(world: World, condition: Condition, size: int, rng: np.random.Generator) -> Searches | None:
    """None if there are too few persons for a gallery of this size and for strangers to it."""
    own = world.persons(condition.group)
    hosts = world.persons(condition.host) if condition.host else own[:0]
    guests = min(_GUESTS, size // 2) if condition.host else size
    if not 0 < guests <= 0.85 * len(own) or size - guests > len(hosts):
        return None
    in_group, spare, spreads = world.groups == condition.group, world.spare, world.spreads
    galleries, columns = [], []
    for index in range(_GALLERIES):
        persons = np.r_[rng.permutation(own)[:guests], rng.permutation(hosts)[: size - guests]]
        known = np.isin(world.owners, persons)
        strangers = rng.permutation(np.flatnonzero(in_group & ~known))[:_STRANGERS]
        photos = np.r_[strangers, rng.permutation(np.flatnonzero(in_group & known & spare))[: _STRANGERS // 5]]
        distances = world.distances[np.ix_(photos, persons)]
        best = persons[distances.argmin(axis=1)]
        nearest = np.sort(distances, axis=1)[:, : RIVALS + 1]
        terms = np.c_[nearest[:, 0], rival_distances(nearest)[:, 0], spreads[best]]
        galleries.append(persons)
        columns.append((np.full(len(photos), index), photos, ~known[photos], best == world.owners[photos], terms))
    return Searches(world, np.array(galleries), *map(np.concatenate, zip(*columns, strict=True)))


def doubles(photos: Sequence[Example], vectors: Array) -> set[str]:
    """One of each pair of persons who are about as alike as a typical photo is like the rest of its own person's.

    Studio sets hold people who sat twice under two numbers, and twins. Neither is a stranger that a face can tell.
    """
    by_person = {person: i for person, i in indices_by_person(p.row.person for p in photos).items() if len(i) > 1}
    means = unit_rows(np.array([vectors[indices].mean(axis=0) for indices in by_person.values()]))
    own = np.median([vectors[i[0]] @ unit_rows(vectors[i[1:]].mean(axis=0)) for i in by_person.values()])
    alike = np.tril(means @ means.T, -1).max(axis=1) > _DOUBLE * own
    return {person for person, double in zip(by_person, alike, strict=True) if double}


def _distances(vectors: Array, gallery: Gallery) -> Array:
    """(k, d) -> (k, persons), each to the person's nearest template."""
    blocks = [entry.features.templates for entry in gallery.entries]
    matrix, starts = np.concatenate(blocks), np.cumsum([0, *map(len, blocks)])[:-1]
    squares = np.minimum.reduceat(np.einsum("ij,ij->i", matrix, matrix) - 2 * (vectors @ matrix.T), starts, axis=1)
    squares += np.square(vectors).sum(axis=1, keepdims=True)
    return np.asarray(np.sqrt(squares.clip(min=0)), np.float64)
