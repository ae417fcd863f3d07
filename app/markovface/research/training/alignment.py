"""The first stage of training: GP-ASM, the face check and the D-ASM prior."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from markovface.core.arrays import Array, half_precision
from markovface.core.parallel import each, each_seeded
from markovface.research.datasets import Row
from markovface.research.training import asm
from markovface.research.training.examples import Example, cut_example, disguised, jitter, with_mirrors
from markovface.research.training.linear import logistic
from markovface.vision.asm.discriminative import PersonalParts, PersonPrior, ShapeSums
from markovface.vision.asm.face_check import FaceCheck, appearance_of
from markovface.vision.asm.general import Alignment, GeneralModel
from markovface.vision.asm.model import ActiveShapeModel
from markovface.vision.asm.shape_model import ShapeModel
from markovface.vision.detection import haar
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.markov.judge import local_appearance

_PROFILE_YAW = 75  # degrees; from here on half the landmarks are hidden, and a fit must be refused


def filled_in(labels: Array, shapes: ShapeModel) -> Array:
    """A (76, 2) shape in pixels, with its hidden points where the shape model expects them."""
    place = Similarity.between(shapes.mean, labels)
    return place(shapes.completed(place.inverse(labels)))


def labelled_examples(rows: Sequence[Row], shapes: ShapeModel) -> list[Example]:
    """The rows that have landmarks, with hidden points filled in."""

    def example(row: Row, labels: Array) -> Example:
        return cut_example(row, filled_in(labels, shapes), shapes.mean)

    return each(lambda pair: example(*pair), [(row, row.labels) for row in rows if row.labels is not None])


def model_labelled_examples(rows: Sequence[Row], general: GeneralModel) -> list[Example]:
    """GP-ASM's own landmarks on the rows that have neither landmarks nor a yaw. Their subject is the central face."""

    def example(row: Row) -> Example | None:
        picture = row.load()
        centre = (row.box or picture.bounds).centre
        near = [p for p in haar.frontal(picture, 0.15) if abs(p.centre - centre) < p.size / 2]
        if not near:
            return None
        start = general.locate(picture, general.locate(picture, near[0].start).frame.to_image)
        return cut_example(row, general.refine(start).points, general.mean)

    return [e for e in each(example, [row for row in rows if row.labels is None and row.yaw is None]) if e]


@dataclass(frozen=True, eq=False)
class LabelledFaces:
    """All that landmarks alone give to learn from: a shape model, and each face with its mirror image."""

    shapes: ShapeModel
    clean: list[Example]

    @classmethod
    def of(cls, rows: Sequence[Row], shapes: ShapeModel | None = None) -> "LabelledFaces":
        """From the rows with landmarks. Their shapes also train the shape model, unless one is given."""
        shapes = shapes or asm.train_shape_model(np.array([row.labels for row in rows if row.labels is not None]))
        return cls(shapes, with_mirrors(labelled_examples(rows, shapes)))

    def for_anybody(self, scenes: Sequence[Array], rng: np.random.Generator) -> list[Example]:
        """With disguises that also change a face's proportions, as if there were more persons."""
        return self.clean + disguised(self.clean * 2, scenes, rng, reshape=True)

    def for_persons(self, scenes: Sequence[Array], rng: np.random.Generator) -> list[Example]:
        """With disguises that keep each person's proportions."""
        return self.clean * 2 + disguised(self.clean, scenes, rng, reshape=False)


def train_general(rows: Sequence[Row], scenes: Sequence[Array], rng: np.random.Generator) -> GeneralModel:
    """GP-ASM, from the rows with landmarks and then its own fits on the others. `scenes` supply backgrounds."""
    faces = LabelledFaces.of(rows)
    shapes, labelled = faces.shapes, faces.for_anybody(scenes, rng)
    levels = asm.train_general_levels(labelled, shapes.mean, rng)
    first = GeneralModel(asm.train_locator(labelled, shapes, rng), ActiveShapeModel(shapes, levels))
    # The locator has enough weights to overfit the labelled persons, so it also learns from the unlabelled.
    others = with_mirrors(model_labelled_examples(rows, first))
    everyone = labelled + others * 2 + disguised(others, scenes, rng, reshape=True)
    return replace(first, locator=asm.train_locator(everyone, shapes, rng))


def train_prior(
    rows: Sequence[Row], general: GeneralModel, scenes: Sequence[Array], rng: np.random.Generator
) -> PersonPrior:
    return asm.train_person_prior(LabelledFaces.of(rows, general.asm.shape).for_persons(scenes, rng), general.mean, rng)


def train_personal(faces: Iterable[Alignment], prior: PersonPrior) -> PersonalParts:
    """One person's D-ASM, as enrollment trains it."""

    def sums(face: Alignment) -> ShapeSums:
        seen = half_precision(local_appearance(face, prior))
        return prior.sums(face.shape, seen.reshape(len(prior.levels), landmarks.COUNT, -1))

    return prior.train(reduce(ShapeSums.__add__, map(sums, faces)))


def train_face_check(
    rows: Sequence[Row], faces: Sequence[Example], general: GeneralModel, scenes: Sequence[Array],
    rng: np.random.Generator,
) -> FaceCheck:  # fmt: skip
    """Faces against what the locator makes of everything else: false alarms, wrong starts and profiles."""

    def on_face(example: Example, rng: np.random.Generator) -> Array:
        start = jitter(rng, 0.05, 0.05, 0.05).then(Similarity.between(general.mean, example.points))
        return appearance_of(general.locate(example.picture, start))

    def beside_face(example: Example, rng: np.random.Generator) -> list[Array]:
        picture, place = example.picture, Similarity.between(general.mean, example.points)
        starts = [p.start for p in haar.frontal(picture, 0.12, rng.choice([0, 0, 30, -30, 90, -90, 180]))]
        starts += [jitter(rng, 0.5, 2, 0.3).then(place), jitter(rng, 0.4, 0.2, 0.8).then(place)]
        fits = [general.locate(picture, start) for start in starts]
        fits = [general.locate(picture, fit.frame.to_image) if rng.random() < 0.5 else fit for fit in fits]
        return [appearance_of(f) for f in fits if _missed(f.points, example.points, place.scale)]

    def on_profile(row: Row, rng: np.random.Generator) -> list[Array]:
        picture = row.load()
        box = row.box or picture.bounds
        starts = [jitter(rng, 0.2, 0.1, 0.2).then(Similarity(math.sqrt(box.area) / 2.5, box.centre)) for _ in range(6)]
        return [appearance_of(general.locate(picture, start)) for start in starts]

    mixed = [face.flipped() if rng.random() < 0.5 else face for face in faces]
    positives = each_seeded(on_face, [*faces, *disguised(mixed, scenes, rng, reshape=True)], rng)
    profiles = [row for row in rows if row.yaw is not None and abs(row.yaw) >= _PROFILE_YAW]
    found = each_seeded(beside_face, [*faces, *mixed], rng) + each_seeded(on_profile, profiles, rng)
    negatives = [vector for vectors in found for vector in vectors]
    weights, bias = logistic(
        np.array(positives + negatives), np.arange(len(positives) + len(negatives)) < len(positives), 1e-4
    )
    return FaceCheck(half_precision(weights), bias)


def _missed(points: Array, truth: Array, unit: float) -> bool:
    """Whether a fit is a negative example.

    A fit well away from the labelled face may be on somebody else's, so it only counts if it is not upright.
    """
    if Box.around(points).overlap(Box.around(truth)) < 0.2:
        return abs(Similarity.between(truth, points).degrees) > 60
    return bool(np.linalg.norm(points - truth, axis=1).mean() > 0.3 * unit)
