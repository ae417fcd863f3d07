"""GP-ASM: alignment of any face, from a rough position or from a few labelled points."""

from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array, Model
from markovface.vision.asm.locator import LocatorStep
from markovface.vision.asm.model import ActiveShapeModel
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.frame import Frame
from markovface.vision.imaging.picture import Picture


@dataclass(frozen=True, eq=False)
class Alignment:
    """A face's (76, 2) shape, in the face units of the frame through which it is seen."""

    frame: Frame
    shape: Array

    @property
    def points(self) -> Array:
        """The shape in the picture's pixels."""
        return self.frame.to_image(self.shape)

    @property
    def partial(self) -> bool:
        """Whether some points are unknown, as on a face that is turned too far to fit."""
        return bool(np.isnan(self.shape).any())


@dataclass(frozen=True, eq=False)
class GeneralModel(Model):
    """GP-ASM, the general-purpose Active Shape Model (Zhao and Chua, sections 2 and 2.1). Threads may share it.

    `locate` turns a detection into a start shape, and `refine` runs the local search from there.
    """

    locator: tuple[LocatorStep, ...]
    asm: ActiveShapeModel

    @property
    def mean(self) -> Array:
        return self.asm.shape.mean

    def framed(self, picture: Picture, points: Array) -> Alignment:
        """A (76, 2) shape in pixels as an alignment, in the frame that best maps the mean shape onto it."""
        to_image = Similarity.between(self.mean, points)
        return Alignment(Frame(picture, to_image), to_image.inverse(points))

    def locate(self, picture: Picture, start: Similarity) -> Alignment:
        """A start shape, from the rough place of the mean face."""
        current = Alignment(Frame(picture, start), self.mean)
        for step in self.locator:
            current = self.framed(picture, current.frame.to_image(step.improved(current.frame, current.shape)))
        return current

    def refine(self, start: Alignment) -> Alignment:
        return Alignment(start.frame, self.asm.search(start.frame, start.shape))

    def complete(self, picture: Picture, labels: Array) -> Alignment:
        """Constrained search for the NaN points of a shape in pixels. It needs two known points."""
        given = self.framed(picture, labels)
        if landmarks.known(labels).all():
            return given
        points = given.frame.to_image(self.asm.shape.completed(given.shape))
        for step in self.locator[1:]:  # the labels have done the work of the first step
            current = self.framed(picture, points)
            targets = step.improved(current.frame, current.shape)
            local_labels = current.frame.to_image.inverse(labels)
            points = current.frame.to_image(
                self.asm.shape.most_likely(targets, self.asm.levels[0].precision, local_labels)
            )
        current = self.framed(picture, points)
        local_labels = current.frame.to_image.inverse(labels)
        return Alignment(current.frame, self.asm.search(current.frame, current.shape, local_labels))
