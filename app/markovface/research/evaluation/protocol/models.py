"""The models of the protocol. Each is trained from the labelled photos that it is given, and none is kept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovface.core.arrays import Array
from markovface.core.parallel import each
from markovface.research.evaluation.protocol.persons import Photo, Photos
from markovface.research.evaluation.texture import TextureModel
from markovface.research.training import asm
from markovface.research.training.alignment import LabelledFaces, filled_in, train_personal
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.asm.general import Alignment, GeneralModel
from markovface.vision.asm.model import ActiveShapeModel
from markovface.vision.features.subspace import SubspaceFeatures, normalised_face
from markovface.vision.imaging.frame import Scale

# All models search alike, so none gains from its levels. These were chosen on MUCT's `train` persons, 26 to learn
# from and 20 to fit. From the detector's box GP-ASM's AllErr is 6.7 with the service's levels, 4.3 with one more and
# 3.8 with these two. Coarser levels, more steps or a new frame halfway change no model's error by much over 0.1.
_COARSE_LEVELS = (asm.Level(Scale(16, 2), 0.11, 2), asm.Level(Scale(24, 2), 0.07, 2))
_MIN_OFFSETS = 2300  # there, a third as many costs each model 0.06, and 6,000 gain at most 0.05
_LEVELS = tuple(replace(level, min_offsets=_MIN_OFFSETS) for level in (*_COARSE_LEVELS, *asm.GENERAL_LEVELS))
# Squared face units, added to the prior's covariances in every direction. A few dozen persons do not span the 148
# directions of a shape, and without this nobody's mean shape could leave the span of theirs. On the same `train`
# persons it takes the D-ASM's AllErr from 4.7 to 3.6 with 13 persons, and from 3.7 to 3.4 with 26.
_SHAPE_FLOOR = 3e-4


@dataclass(frozen=True, eq=False)
class Aligners:
    """A GP-ASM without a locator, and the prior of D-ASMs, from the same persons."""

    general: ActiveShapeModel
    prior: PersonPrior

    @classmethod
    def train(cls, persons: Sequence[Photos], rng: np.random.Generator) -> "Aligners":
        faces, scenes = _faces([photo for own in persons for photo in own])
        mean = faces.shapes.mean
        levels = asm.train_general_levels(faces.for_anybody(scenes, rng), mean, rng, _LEVELS)
        prior = asm.train_person_prior(faces.for_persons(scenes, rng), mean, rng, _LEVELS)
        floor = _SHAPE_FLOOR * np.eye(mean.size)
        prior = replace(prior, between=prior.between + floor, within=prior.within + floor)
        return cls(ActiveShapeModel(faces.shapes, levels), prior)

    def labelled(self, photo: Photo) -> Alignment:
        return GeneralModel((), self.general).framed(photo.row.load(), filled_in(photo.labels, self.general.shape))

    def personal(self, gallery: Photos) -> ActiveShapeModel:
        """The service's kind of D-ASM: the person's photos, shrunk toward the prior."""
        return self.prior.assemble(train_personal(map(self.labelled, gallery), self.prior))


def train_alone(gallery: Photos, rng: np.random.Generator) -> ActiveShapeModel:
    """The paper's kind of D-ASM: an ASM that has seen nothing but one person's photos."""
    faces, scenes = _faces(gallery)
    levels = asm.train_general_levels(faces.for_persons(scenes, rng), faces.shapes.mean, rng, _LEVELS)
    return ActiveShapeModel(faces.shapes, levels)


def train_texture(photos: Photos, aligners: Aligners) -> TextureModel:
    return TextureModel(aligners.general.shape.mean, each(aligners.labelled, photos))


def train_eigenfaces(photos: Photos, aligners: Aligners) -> SubspaceFeatures:
    """All that the photos span, which is one fewer than there are photos."""
    faces = np.array([normalised_face(face.frame, face.shape) for face in map(aligners.labelled, photos)])
    mean = faces.mean(axis=0)
    return SubspaceFeatures(mean, np.linalg.svd(faces - mean, full_matrices=False)[2][:-1].T)


def _faces(photos: Photos) -> tuple[LabelledFaces, list[Array]]:
    """The faces, and the scenes for their disguises: the same photos, so that no other is seen."""
    faces = LabelledFaces.of([photo.row for photo in photos])
    return faces, [example.image for example in faces.clean]
