"""GP-ASM and D-ASM (section 2 of Zhao and Chua)."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from markovface.core.arrays import Array, Model
from markovface.research.datasets import Row
from markovface.research.toolkit import checks, shipped
from markovface.research.training.alignment import train_general, train_personal
from markovface.vision.asm.discriminative import PersonalParts
from markovface.vision.asm.general import Alignment, GeneralModel
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.picture import Picture

# Training makes six examples of an image, and needs more examples than the 152 coordinates whose covariance it inverts.
_MIN_GENERAL_IMAGES = 30


@dataclass(frozen=True, eq=False)
class _ArrayRow(Row):
    """A training photo that is in memory."""

    picture: Picture = field(kw_only=True)

    def load(self) -> Picture:
        return Picture(self.picture.pixels)


@dataclass(frozen=True, eq=False)
class GPASM(Model):
    """The general-purpose Active Shape Model, which aligns anybody's face. Threads may share one."""

    model: GeneralModel

    @classmethod
    def shipped(cls) -> Self:
        return cls(shipped.store().general())

    @classmethod
    def train(cls, images: Iterable[ArrayLike], shapes: Iterable[ArrayLike], *, seed: int = 0) -> Self:
        """From at least 30 images, as `markovface train` does it. Hidden points are NaN."""
        pairs = checks.labelled(images, shapes, _MIN_GENERAL_IMAGES)
        if len(never := np.flatnonzero(~landmarks.known(np.array([shape for _, shape in pairs])).any(axis=0))):
            raise checks.refusal(f"Point {never[0]} is NaN in every shape, so it cannot be learned.")
        rows = [_ArrayRow("arrays", Path(), "", "train", labels=shape, picture=picture) for picture, shape in pairs]
        return cls(train_general(rows, [picture.grey for picture, _ in pairs], np.random.default_rng(seed)))

    def fit(self, image: ArrayLike, *, box: ArrayLike | None = None, start: ArrayLike | None = None) -> Array:
        """The (76, 2) shape of the largest face, or of the face in `box`: x, y, width and height.

        The search begins at the position, size and roll of the shape `start`. Without it, the shipped models give them.
        """
        return self._align(checks.picture(image), box, start).points

    def complete(self, image: ArrayLike, shape: ArrayLike) -> Array:
        """The shape with its NaN points found by constrained search. The others, at least two, stay where they are."""
        picture = checks.picture(image)
        return self.model.complete(picture, checks.shape_in(picture, shape, "shape")).points

    def _align(self, picture: Picture, box: ArrayLike | None, start: ArrayLike | None) -> Alignment:
        if start is None:
            face = shipped.face_in(picture, box)
            if face.alignment and self.model is shipped.store().general():
                return face.alignment
            place = face.place
        else:
            place = Similarity.between(self.model.mean, _start(picture, box, start))
        return self.model.refine(self.model.locate(picture, place))


@dataclass(frozen=True, eq=False)
class DASM(Model):
    """One person's discriminative ASM. What their images do not show comes from the shipped prior.

    Threads may share one.
    """

    parts: PersonalParts

    @classmethod
    def train(cls, images: Iterable[ArrayLike], shapes: Iterable[ArrayLike]) -> Self:
        """From one image or more. The shipped GP-ASM finds any points that are NaN."""
        general, prior = shipped.store().general(), shipped.store().prior()
        faces = (general.complete(picture, shape) for picture, shape in checks.labelled(images, shapes, 1))
        return cls(train_personal(faces, prior))

    def fit(self, image: ArrayLike, *, box: ArrayLike | None = None, start: ArrayLike | None = None) -> Array:
        """The (76, 2) shape that the search reaches from the shape `start`, or else from the shipped GP-ASM's fit."""
        picture, general = checks.picture(image), GPASM.shipped()
        if start is None:
            face = general._align(picture, box, None)
        else:
            face = general.model.complete(picture, _start(picture, box, start))
        return face.frame.to_image(shipped.store().prior().assemble(self.parts).search(face.frame, face.shape))


def _start(picture: Picture, box: ArrayLike | None, start: ArrayLike) -> Array:
    if box is not None:
        raise checks.refusal("Give either `box` or `start`.")
    return checks.shape_in(picture, start, "start")
