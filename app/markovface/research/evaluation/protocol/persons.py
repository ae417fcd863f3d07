"""Who takes part: two groups of enrolled persons, and the set's `train` persons."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovface.core.arrays import Array
from markovface.core.errors import InputError
from markovface.core.parallel import each
from markovface.research.datasets import Row, indices_by
from markovface.research.evaluation.face_set import GALLERY_PHOTOS, FaceSet, is_labelled, labels_of
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.box import Box

MIN_GROUP = 3  # persons
GROUP = 26  # persons at most, as in the paper
_MIN_PHOTOS = 2  # one photo does not show how a person varies
_MIN_POINTS = 60  # of 76. Other schemes share at most 13 with MUCT's
_MIN_PUPIL_DISTANCE = 8.0  # pixels
NEEDS = (
    f"{2 * MIN_GROUP} enrolled persons with all {landmarks.COUNT} landmarks on {_MIN_PHOTOS} gallery photos and a probe"
)


@dataclass(frozen=True, eq=False)
class Photo:
    """A row with labels that can be trained on and measured against."""

    row: Row
    labels: Array  # (76, 2) pixels. The pupils are known, and few other points are NaN


Photos = Sequence[Photo]  # of one person


@dataclass(frozen=True, eq=False)
class Member:
    """An enrolled person."""

    gallery: Photos
    probes: Photos


@dataclass(frozen=True, eq=False)
class Cast:
    """The persons of one run. Each list is in random order, so its first few are a fair sample."""

    groups: tuple[list[Member], list[Member]]
    outsiders: list[Photos]  # `train` persons
    problems: list[str]  # why labelled photos were left out


def cast_of(faces: FaceSet, rng: np.random.Generator) -> Cast | None:
    """None if the set lacks what NEEDS says.

    Persons go to the two groups in turn, in the set's order, so that its sessions and cameras are shared out evenly.
    """
    problems: list[str] = []
    galleries = {name: own[:GALLERY_PHOTOS] for name, own in _by_person(faces.gallery, problems).items()}
    probes = _by_person([row for row in faces.probes if row.person in galleries], problems)
    members = [Member(own, probes[name]) for name, own in galleries.items() if name in probes and can_train(own)]
    if len(members) < 2 * MIN_GROUP:
        return None
    size = min(len(members) // 2, GROUP)
    first, second = ([half[i] for i in rng.permutation(len(half))[:size]] for half in (members[::2], members[1::2]))
    others = _by_person([row for row in faces.others if row.person not in galleries], problems)
    outsiders = [own for own in others.values() if can_train(own[:GALLERY_PHOTOS])]
    return Cast((first, second), [outsiders[i] for i in rng.permutation(len(outsiders))], problems)


def can_train(photos: Photos) -> bool:
    """Whether there are enough, and each point is seen in one of them or in its mirror image."""
    seen = landmarks.known(np.array([photo.labels for photo in photos]))
    return len(photos) >= _MIN_PHOTOS and bool((seen | seen[:, landmarks.MIRROR]).any(axis=0).all())


def _by_person(rows: Sequence[Row], problems: list[str]) -> dict[str, list[Photo]]:
    found = each(_read, [row for row in rows if is_labelled(row)])
    problems += [one for one in found if isinstance(one, str)]
    photos = [one for one in found if isinstance(one, Photo)]
    return {name: [photos[i] for i in own] for name, own in indices_by(p.row.person for p in photos).items()}


def _read(row: Row) -> Photo | str:
    """The photo, or why it is left out. No trained model judges the labels, since none may have a say here."""
    try:
        picture = row.load()
        labels = labels_of(row, picture)
    except InputError as error:
        return error.detail
    if labels is None or landmarks.known(labels).sum() < _MIN_POINTS:
        return f"{row.path}: Fewer than {_MIN_POINTS} points are labelled."
    if not landmarks.pupil_distance(labels) >= _MIN_PUPIL_DISTANCE:
        return f"{row.path}: The pupils are not labelled, or less than {_MIN_PUPIL_DISTANCE:g} pixels apart."
    box = Box.around(labels)
    if box.intersection(picture.bounds).area <= box.area / 2:
        return f"{row.path}: The points lie outside the photo."
    return Photo(replace(row, labels=labels), labels)
