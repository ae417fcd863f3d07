"""The training set for pose: crops of studio sweeps, of everyday photos, and of faces that are turned further."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovface.core.arrays import Array
from markovface.core.parallel import each, each_seeded
from markovface.pipeline.finder import FaceFinder
from markovface.pipeline.fitting import SURE, fit
from markovface.research.training.examples import Example, disguise, jitter, worsened
from markovface.research.training.perceptron import packed
from markovface.research.training.turning import MIN_TURNABLE_YAW, turned
from markovface.vision.detection.base import Detection
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.cells import mirrored_cells
from markovface.vision.imaging.picture import Picture
from markovface.vision.pose.estimator import ORIENTATIONS, STEP, pitch_of_roll
from markovface.vision.pose.observations import look_at
from markovface.vision.pose.segmenter import Segmenter, without_background

# Disguised copies of each face. Real profiles are few.
_COPIES, _LABELLED_COPIES, _STUDIO_COPIES, _PROFILE_COPIES = 1, 2, 8, 10
_WORSENED_SHARE = 0.3  # of the copies
_MOST_DRIFT = 0.6  # units. A detection further from the face is not of it


@dataclass(frozen=True, eq=False)
class Looks:
    """Parallel arrays with one row for each crop of a face."""

    pixels: Array
    cells: Array  # as `packed` stores them
    yaws: Array  # degrees
    pitches: Array  # as they are seen in the crop; NaN where the data set gives none
    persons: Array
    studio: Array  # flags of the rows with a box

    def __getitem__(self, rows: Array) -> "Looks":
        return Looks(*(column[rows] for column in vars(self).values()))

    def __add__(self, other: "Looks") -> "Looks":
        return Looks(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def with_mirrors(self) -> "Looks":
        return self + replace(self, pixels=self.pixels[..., ::-1], cells=mirrored_cells(self.cells), yaws=-self.yaws)

    def balanced(self, orientation: int, count: int, rng: np.random.Generator) -> Array:
        """Up to `count` rows of an orientation from the studio, and as many others."""
        wanted = np.rint(self.yaws / STEP).clip(ORIENTATIONS[0], ORIENTATIONS[-1]) == orientation
        sources = (np.flatnonzero(wanted & (self.studio == flag)) for flag in (True, False))
        return np.concatenate([rng.permutation(rows)[:count] for rows in sources])


def collect_looks(
    faces: Sequence[Example], finder: FaceFinder, scenes: Sequence[Array], rng: np.random.Generator,
    segmenter: Segmenter | None = None,
) -> Looks:  # fmt: skip
    """Each face, which must have a yaw, clean and disguised. It is cut out where the cascade and GP-ASM put it."""
    mean = finder.general.mean

    def share(face: Example) -> Array | None:
        place = Similarity.between(mean, face.points).then(face.origin)
        return segmenter.face_share(face.row.load(), place) if segmenter else None

    def look(job: tuple[Example, bool, bool], rng: np.random.Generator) -> list[tuple[object, ...]]:
        face, is_turned, is_copy = job
        face_share = shares[face.row]
        face = turned(replace(face, matte=None), rng) if is_turned else face
        face = disguise(face, scenes, rng, reshape=False) if is_copy else face
        picture, true, row = face.picture, Similarity.between(mean, face.points), face.row
        if is_copy and not segmenter and rng.random() < _WORSENED_SHARE:
            picture, true = worsened(picture, true, scenes, rng)
        places = _places(picture, true, finder, rng, fitted=face.fitted)
        if face_share is not None:
            picture = Picture(without_background(face.image, true, face_share))
        rows: list[tuple[object, ...]] = []
        for place in (jitter(rng, 0.04, 0.04, 0.04).then(place) for place in places):
            seen, pitch = look_at(picture, place), np.nan if row.pitch is None else row.pitch
            pitch += float(pitch_of_roll(row.yaw or 0, place.then(face.origin).degrees))
            rows.append((seen.pixels, packed(seen.cells), row.yaw, pitch, row.person, row.box is not None))
        return rows

    shares = dict(zip((face.row for face in faces), each(share, faces), strict=True))
    jobs = [(face, False, number > 0) for face in faces for number in range(1 + _copies(face))]
    if not segmenter:  # what it says of a face does not turn with it
        turnable = (f for f in faces if f.fitted and not f.row.box and abs(f.row.yaw or 0) > MIN_TURNABLE_YAW)
        jobs += [(face, True, number > 0) for face in turnable for number in range(1 + _LABELLED_COPIES)]
    return Looks(*map(np.array, zip(*(row for rows in each_seeded(look, jobs, rng) for row in rows), strict=True)))


def _copies(face: Example) -> int:
    if face.row.box:
        return _STUDIO_COPIES
    return _PROFILE_COPIES if face.row.is_profile else _COPIES if face.row.pitch is None else _LABELLED_COPIES


def _places(
    picture: Picture, true: Similarity, finder: FaceFinder, rng: np.random.Generator, *, fitted: bool
) -> tuple[Similarity, Similarity]:
    """The cascade's, and GP-ASM's. That may be well off on a profile, as it is in the service."""
    found = finder.cascade.refine_boxes(picture, [jitter(rng, 0.06, 0.08, 0.08).then(true)], -np.inf)[0].place
    found = found if abs(found.shift - true.shift) < _MOST_DRIFT * true.scale else true
    forced = None if fitted else fit(picture, Detection(found, 2 * SURE), finder.general, finder.check)
    return found, forced.place if forced else true
