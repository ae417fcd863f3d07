"""Training faces: cut out, mirrored and augmented."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from markovface.core.arrays import Array
from markovface.core.parallel import each_seeded
from markovface.research.datasets import Row
from markovface.research.training import augment
from markovface.vision.asm.general import Alignment, GeneralModel
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.decode import decode
from markovface.vision.imaging.degradation import COVERINGS, EFFECTS, Degradation
from markovface.vision.imaging.frame import Frame
from markovface.vision.imaging.picture import Picture

_DEGRADED_SHARE = 0.25  # of the copies, with one of the effects that also train recognition
_HIDDEN_SHARE = 0.2  # of the copies, with something in front of a part of the face
_FAR_SHARE = 0.4  # of the copies, shrunk to a face of 30 to 60 pixels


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


def worsened(
    picture: Picture, place: Similarity, backgrounds: Sequence[Array], rng: np.random.Generator
) -> tuple[Picture, Similarity]:
    """Sometimes covered, badly photographed or far away."""

    def shrunk(unit: float) -> tuple[Picture, Similarity]:
        size = round(picture.width * min(1, unit / place.scale))
        zoom = size / picture.width
        pixels = cv2.resize(picture.grey, (size, size), interpolation=cv2.INTER_AREA)
        return Picture(pixels), place.then(Similarity(zoom, (zoom - 1) / 2 * (1 + 1j)))

    if rng.random() < _HIDDEN_SHARE:
        picture = Picture(augment.hidden(picture.grey, backgrounds, rng))
    elif rng.random() < _DEGRADED_SHARE:
        picture, place = shrunk(28)
        effect = str(rng.choice([*EFFECTS, *COVERINGS, *COVERINGS]))
        degradation = Degradation((effect,), rng.uniform(0.1, 0.8), int(rng.integers(2**31)))
        degraded = decode(degradation.apply(cv2.cvtColor(picture.grey, cv2.COLOR_GRAY2RGB), place, rng))
        picture, place = degraded, place.then(Similarity(degraded.width / picture.width))
    return shrunk(rng.uniform(11, 23)) if rng.random() < _FAR_SHARE else (picture, place)


def cut_example(row: Row, points: Array, reference: Array) -> Example:
    image, shape = augment.cut_out(row.load(), points, reference)
    return Example(row, image, shape, Similarity.between(shape, points))


def cut_with_extent(row: Row, picture: Picture, points: Array, mean: Array, *, fitted: bool) -> Example:
    """Its matte is the photo's extent, so that a tight crop gets surroundings."""
    example = cut_example(row, points, mean)
    inside = np.pad(np.full((picture.height - 2, picture.width - 2), 255, np.uint8), 1)
    return replace(example, matte=Picture(inside).view(example.origin.inverse, *[augment.SIZE] * 2), fitted=fitted)


def jitter(rng: np.random.Generator, size: float, turn: float, shift: float) -> Similarity:
    """A random error of a place, from standard deviations of log size, angle (radians) and position (face units)."""
    return Similarity(np.exp(complex(rng.normal(0, size), rng.normal(0, turn))), complex(*rng.normal(0, shift, 2)))
