"""The photos that train and calibrate recognition: every training face as it is, and as poor cameras would show it."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovface.core.arrays import Array
from markovface.core.parallel import each, each_seeded
from markovface.pipeline.finder import FaceFinder, central
from markovface.pipeline.fitting import Face
from markovface.research.datasets import Row, indices_by
from markovface.vision.asm.general import Alignment
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.decode import decode
from markovface.vision.imaging.degradation import EFFECTS, Degradation, jpeg
from markovface.vision.imaging.frame import Frame
from markovface.vision.imaging.picture import Picture

FOLDS = 3
_BLOCK = 60  # persons who share a degradation, so that there are strangers who look alike because of it
_ROUNDS = 3  # degradations for each person with several photos. The others get one
_PHOTOS_A_ROUND = 5
_REACH = 2.6  # units around the face that are kept of a photo
_MOST_PIXELS_A_UNIT = 72
_SMALLEST_FACE = 0.25  # of the shorter side: the subject is large, and bystanders only cost time
_COMMON_EFFECTS = ("mask", "sunglasses", "blur", "motion", "night", "small")  # drawn three times as often
_SECOND_EFFECT = 0.25  # the share of degradations with two effects
_SPOTS_AN_OBJECT = 3


@dataclass(frozen=True, eq=False)
class Shot:
    """A small photo of one training face, and what the finder made of it."""

    row: Row
    fold: int  # all shots of a person are in one fold, and so are all shots with one degradation
    degradation: Degradation | None
    image: bytes  # JPEG
    place: Similarity
    shape: Array  # (76, 2) in the frame of `place`; NaN but for five points if no shape fitted

    @property
    def partial(self) -> bool:
        return bool(np.isnan(self.shape).any())

    def alignment(self) -> Alignment:
        return Alignment(Frame(decode(self.image), self.place), self.shape)


def collect_shots(rows: Sequence[Row], finder: FaceFinder, rng: np.random.Generator) -> list[Shot]:
    """The clean shots, then the degraded ones. A photo in which the finder misses the face is left out."""
    finder = replace(finder, smallest=_SMALLEST_FACE)
    blocks = list(_blocks(rows, rng))
    folds = {person: fold for fold, persons in blocks for person in persons}
    clean = [shot for shot in each(lambda row: _clean_shot(row, folds[row.person], finder), rows) if shot]

    by_person, degradations = indices_by(shot.row.person for shot in clean), _degradations(rng)
    jobs: list[tuple[Shot, Degradation]] = []
    for _, persons in blocks:
        photos = [by_person[person] for person in persons if person in by_person]
        for degradation in itertools.islice(degradations, _ROUNDS if any(len(own) > 1 for own in photos) else 1):
            jobs += [(clean[i], degradation) for own in photos for i in rng.permutation(own)[:_PHOTOS_A_ROUND]]
    degraded = each_seeded(lambda job, rng: _degraded_shot(job[0], job[1], finder, rng), jobs, rng)
    return clean + [shot for shot in degraded if shot]


def _blocks(rows: Sequence[Row], rng: np.random.Generator) -> Iterator[tuple[int, list[str]]]:
    """Each data set's persons in blocks, with the fold of each block. Every set reaches every fold."""
    for indices in indices_by(row.source for row in rows).values():
        persons = rng.permutation(sorted({rows[i].person for i in indices}))
        count = FOLDS * max(1, round(len(persons) / (FOLDS * _BLOCK)))
        yield from ((number % FOLDS, block.tolist()) for number, block in enumerate(np.array_split(persons, count)))


def _degradations(rng: np.random.Generator) -> Iterator[Degradation]:
    """Without end, and every effect in turn."""
    order = list(EFFECTS)
    while True:
        for first in rng.permutation([*order, *_COMMON_EFFECTS * 2]):
            effects = {str(first), str(rng.choice(order))} if rng.random() < _SECOND_EFFECT else {str(first)}
            strength = rng.uniform(0.1, 1) / len(effects) ** 0.5
            yield Degradation(tuple(sorted(effects, key=order.index)), float(strength), int(rng.integers(2**31)))


def _clean_shot(row: Row, fold: int, finder: FaceFinder) -> Shot | None:
    """The subject is the central face."""
    picture = row.load()
    if not (faces := finder.find(picture)):
        return None
    face = central(faces, picture)
    if row.labels is None and abs(face.box.centre - (row.box or picture.bounds).centre) > face.box.height:
        return None
    region = Box(face.place.shift.real, face.place.shift.imag, 0, 0).grown(_REACH * face.place.scale)
    region, zoom = region.intersection(picture.bounds), min(1, _MOST_PIXELS_A_UNIT / face.place.scale)
    to_view = Similarity(zoom, -zoom * complex(int(region.x), int(region.y)))
    pixels = picture.colour_view(to_view, round(zoom * region.width), round(zoom * region.height))
    return Shot(row, fold, None, jpeg(pixels, 95), face.place.then(to_view), face.marks.shape)


def _degraded_shot(shot: Shot, degradation: Degradation, finder: FaceFinder, rng: np.random.Generator) -> Shot | None:
    """The finder looks at the photo anew, so its errors are those that the service would make."""
    clean = decode(shot.image)
    image = degradation.apply(clean.pixels, shot.place, rng)
    picture = decode(image)
    if face := face_at(shot.place.then(Similarity(picture.width / clean.width)), finder, picture):
        return replace(shot, degradation=degradation, image=image, place=face.place, shape=face.marks.shape)
    return None


def face_at(place: Similarity, finder: FaceFinder, picture: Picture) -> Face | None:
    return next((face for face in finder.find(picture) if abs(face.place.shift - place.shift) < place.scale), None)


def collect_objects(rows: Sequence[Row], finder: FaceFinder) -> list[Shot]:
    """What the finder takes for faces in photos without any, and the next best spots, with a shape forced onto each."""

    def mistakes(row: Row) -> list[Shot]:
        picture = row.load()
        cascade, general, side = finder.cascade, finder.general, min(picture.width, picture.height)
        spots = cascade.refine_boxes(picture, cascade.proposals(picture, picture.bounds, side / 8, side), -np.inf)
        faces = [face.marks for face in finder.find(picture)]
        faces += [general.refine(general.locate(picture, spot.place)) for spot in spots[:_SPOTS_AN_OBJECT]]
        image = jpeg(picture.pixels, 95)
        return [Shot(row, 0, None, image, face.frame.to_image, face.shape) for face in faces]

    return [shot for shots in each(mistakes, rows) for shot in shots]
