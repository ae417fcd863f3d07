"""Maps where faces crowd together, and finds the persons who stand in the training sets twice."""

from collections.abc import Sequence

import numpy as np

from markovface.core.arrays import Array, half_precision, unit_rows
from markovface.research.datasets import indices_by
from markovface.research.training.linear import cluster
from markovface.research.training.shots import FOLDS, Shot
from markovface.vision.features.base import Embeddings
from markovface.vision.matching.cohort import Cohort

_SHOTS_A_CENTRE = 20
_MOST_CENTRES = 256  # few enough for the folds to reach it too: more centres would make every face seem more crowded
_LEAST_PERSONS = 8  # in a centre, and in each fold of a group, so that neither is anybody's template
_MOST_GROUPS = 24
_LEAST_LONE_PHOTOS = 50  # of persons with no other photo, who hardly shape the features
# Of the lead that a typical photo has with its own person. With SFace, doubles had 0.58 or more, and strangers 0.47.
_DOUBLE = 0.55
_LEAST_DOUBLE_LEAD = 0.2


def fit_cohort(shots: Sequence[Shot], found: Embeddings, chosen: Array, rng: np.random.Generator) -> Cohort:
    """From one shot of each person in each condition, or clusters would form around persons."""
    picks = {(shots[i].row.person, shots[i].degradation): i for i in rng.permutation(np.flatnonzero(chosen)).tolist()}
    rows = sorted(picks.values())
    members, persons = unit_rows(found.vectors[rows]), np.array([shots[i].row.person for i in rows])
    labels = cluster(members, min(_MOST_CENTRES, len(rows) // _SHOTS_A_CENTRE + 1), rng)
    clusters = [labels == label for label in np.unique(labels)]
    large = [c for c in clusters if len(set(persons[c])) >= _LEAST_PERSONS] or [np.ones(len(rows), bool)]
    clean = [i for i, shot in enumerate(shots) if not shot.degradation]
    lone = [clean[own[0]] for own in indices_by(shots[i].row.person for i in clean).values() if len(own) == 1]
    return Cohort(
        half_precision(np.array([members[c].mean(axis=0) for c in large])),
        group_means(shots, found.vectors, np.ones(len(shots), bool)),
        float(np.median(found.strengths[lone if len(lone) >= _LEAST_LONE_PHOTOS else clean])),
    )


def named_groups(shots: Sequence[Shot]) -> dict[str, Array]:
    """The clean shots under each word of the manifests' `group` column: "female 3-9" is in two groups."""
    pairs = [(word, i) for i, shot in enumerate(shots) if not shot.degradation for word in shot.row.group.split()]
    by_word = sorted(indices_by(word for word, _ in pairs).items())
    return {word: np.array([pairs[place][1] for place in places]) for word, places in by_word}


def group_means(shots: Sequence[Shot], vectors: Array, chosen: Array) -> Array:
    """(g, d) of the chosen shots, for the groups that have enough persons in every fold."""

    def is_large(rows: Array) -> bool:
        folds = list({shots[i].row.person: shots[i].fold for i in rows}.values())
        return min(folds.count(fold) for fold in range(FOLDS)) >= _LEAST_PERSONS

    groups = list(filter(is_large, named_groups(shots).values()))[:_MOST_GROUPS]
    means = [unit_rows(vectors[rows[chosen[rows]]]).mean(axis=0) for rows in groups]
    return half_precision(np.reshape(means, (len(groups), vectors.shape[1])))


def doubles(shots: Sequence[Shot], vectors: Array, chosen: Array) -> set[str]:
    """One of each pair of persons who are about as alike as two photos of one person, among the chosen shots.

    Data sets hold people under two names, and twins. Neither is a stranger that a face can tell. Likeness counts
    above that to the next persons, so that two babies are not taken for doubles.
    """
    rows = [i for i, shot in enumerate(shots) if chosen[i] and not shot.degradation and not shot.partial]
    by_person = indices_by(shots[i].row.person for i in rows)
    vectors, groups = unit_rows(vectors[rows]), list(by_person.values())
    means = unit_rows(np.array([vectors[group].mean(axis=0) for group in groups]))
    cosines = means @ means.T
    crowds = np.sort(cosines, axis=1)[:, -10:-2].mean(axis=1)
    several = ((group, crowd) for group, crowd in zip(groups, crowds, strict=True) if len(group) > 1)
    own = np.median(
        [vectors[first] @ unit_rows(vectors[rest].mean(axis=0)) - crowd for (first, *rest), crowd in several]
    )
    leads = np.tril(cosines - np.maximum.outer(crowds, crowds), -1).max(axis=1)
    return {
        person for person, lead in zip(by_person, leads, strict=True) if lead > max(_DOUBLE * own, _LEAST_DOUBLE_LEAD)
    }
