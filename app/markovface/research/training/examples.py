"""Training faces: cut out, mirrored and augmented."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovface.core.arrays import Array
from markovface.core.parallel import each_seeded
from markovface.research.datasets import Row
from markovface.research.training import augment
from markovface.vision.asm.general import Alignment, GeneralModel
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.frame import Frame
from markovface.vision.imaging.picture import Picture


@dataclass(frozen=True, eq=False)
class Example:
    """One training face: an upright grey crop, its landmarks, and the data set row that it came from."""

    row: Row
    image: Array
    points: Array  # (76, 2) in the image's pixels
    origin: Similarity  # from those pixels to the photo's, unless the image has been mirrored or stretched
    mirrored: bool = False
    fitted: bool = True  # False if the points only tell where the face is
    matte: Array | None = None  # 255 on head and shoulders, 0 on the background

    @property
    def subject(self) -> str:
        """A face and its mirror image are two subjects, because faces are not symmetric."""
        return f"{self.row.person}/{self.mirrored}"

    @property
    def picture(self) -> Picture:
        return Picture(self.image)

    def frame(self, to_image: Similarity) -> Frame:
        return Frame(self.picture, to_image)

    def aligned(self, general: GeneralModel) -> Alignment:
        return general.framed(self.picture, self.points)

    def flipped(self) -> "Example":
        image, points = augment.flipped(self.image, self.points)
        matte = None if self.matte is None else self.matte[:, ::-1]
        return replace(self, image=image, points=points, mirrored=not self.mirrored, matte=matte)


def with_mirrors(examples: Sequence[Example]) -> list[Example]:
    return [*examples, *(example.flipped() for example in examples)]


def disguised(
    examples: Sequence[Example], scenes: Sequence[Array], rng: np.random.Generator, *, reshape: bool
) -> list[Example]:
    return each_seeded(lambda example, rng: disguise(example, scenes, rng, reshape=reshape), examples, rng)


def disguise(example: Example, scenes: Sequence[Array], rng: np.random.Generator, *, reshape: bool) -> Example:
    """An augmented copy: another background, light and camera and, with `reshape`, other proportions."""
    image, points = example.image, example.points
    if example.matte is not None:
        image = augment.remoulded(augment.elsewhere(image, example.matte, scenes, rng), rng)
    if reshape:
        image, points = augment.stretched(image, points, rng)
    if example.matte is None:
        image = augment.cluttered(image, points, scenes, rng)
    return replace(example, image=augment.rephotographed(image, points, rng), points=points, matte=None)


def cut_example(row: Row, points: Array, reference: Array) -> Example:
    image, shape = augment.cut_out(row.load(), points, reference)
    return Example(row, image, shape, Similarity.between(shape, points))


def jitter(rng: np.random.Generator, size: float, turn: float, shift: float) -> Similarity:
    """A random error of a place, from standard deviations of log size, angle (radians) and position (face units)."""
    return Similarity(np.exp(complex(rng.normal(0, size), rng.normal(0, turn))), complex(*rng.normal(0, shift, 2)))
