"""An upright photo, and aliasing-free views of its parts."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import cv2
import numpy as np

from markovface.core.arrays import Array
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity

_GREY_CHROMA = 5  # levels of 255, by which the difference of two channels varies over a picture


class Picture:
    """8-bit pixels, (height, width, 3) RGB or (height, width) grey. Use an instance from one thread."""

    def __init__(self, pixels: Array) -> None:
        self._pixels = pixels
        self.height: int = pixels.shape[0]
        self.width: int = pixels.shape[1]

    @property
    def pixels(self) -> Array:
        return self._pixels

    @property
    def bounds(self) -> Box:
        return Box(0, 0, self.width, self.height)

    @property
    def is_colourful(self) -> bool:
        """False for grey pixels, also if they are stored in three channels or evenly tinted."""
        sample = np.atleast_3d(self.pixels)[:: self.height // 16 + 1, :: self.width // 16 + 1].astype(np.float32)
        return bool((sample - sample[..., :1]).std(axis=(0, 1)).max() > _GREY_CHROMA)

    @cached_property
    def grey(self) -> Array:
        return self.pixels if self.pixels.ndim == 2 else cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)

    def view(self, to_view: Similarity, width: int, height: int) -> Array:
        """The grey image under a transform, read from the pyramid level nearest in scale. Edges are repeated."""
        return _warped(self._grey_octaves, cv2.pyrDown, 0, to_view, width, height)

    def colour_view(self, to_view: Similarity, width: int, height: int) -> Array:
        """The same in RGB. Its levels are means of 2x2 pixels, since a Gaussian takes five times as long in colour."""
        view = _warped(self._colour_octaves, _halved, 0.5, to_view, width, height)
        return view if view.ndim == 3 else cv2.cvtColor(view, cv2.COLOR_GRAY2RGB)

    def region(self, left: int, top: int, right: int, bottom: int, size: tuple[int, int]) -> Array:
        """A rectangle of the photo, shrunk to `size`."""
        return np.asarray(cv2.resize(self.pixels[top:bottom, left:right], size, interpolation=cv2.INTER_AREA))

    @cached_property
    def _grey_octaves(self) -> list[Array]:
        return [self.grey]

    @cached_property
    def _colour_octaves(self) -> list[Array]:
        return [self.pixels]


class ReducedPicture(Picture):
    """A large photo of which only a small copy is decoded, and a larger one when a view needs more detail.

    Coordinates are those of the full size.
    """

    def __init__(self, size: tuple[int, int], factors: Sequence[int], read: Callable[[int], Array]) -> None:
        """`read` gives the pixels with the size divided by one of the rising `factors`."""
        self._factors, self._read, self._copies = factors, read, dict[int, Picture]()
        self.width, self.height = size
        self._copy(factors[-1])  # a damaged file fails here

    @property
    def pixels(self) -> Array:
        pixels = self._copy(self._factors[0]).pixels
        return pixels if self._factors[0] == 1 else np.asarray(cv2.resize(pixels, (self.width, self.height)))

    @property
    def is_colourful(self) -> bool:
        return self._copy(self._factors[-1]).is_colourful

    def view(self, to_view: Similarity, width: int, height: int) -> Array:
        picture, transform = self._source(to_view)
        return picture.view(transform, width, height)

    def colour_view(self, to_view: Similarity, width: int, height: int) -> Array:
        picture, transform = self._source(to_view)
        return picture.colour_view(transform, width, height)

    def region(self, left: int, top: int, right: int, bottom: int, size: tuple[int, int]) -> Array:
        zoom = sum(size) / (right - left + bottom - top)
        shift = (complex(*size) - zoom * complex(left + right - 1, top + bottom - 1) - (1 + 1j)) / 2
        return self.colour_view(Similarity(zoom, shift), *size)

    def _source(self, to_view: Similarity) -> tuple[Picture, Similarity]:
        """The copy to read a view from, and the transform from that copy.

        A copy serves up to an enlargement of 1.5, which most training faces get for the finest descriptors.
        """
        factor = max((f for f in self._factors if f * to_view.scale <= 1.5), default=self._factors[0])
        if factor not in self._copies:
            # A finer copy takes hardly longer to decode, and a face that needs this one will often need that too.
            finer = [f for f in self._factors if f < factor]
            factor = max((f for f in finer if f in self._copies), default=max(finer, default=factor))
        return self._copy(factor), Similarity(factor, (factor - 1) / 2 * (1 + 1j)).then(to_view)

    def _copy(self, factor: int) -> Picture:
        if factor not in self._copies:
            self._copies[factor] = Picture(self._read(factor))
        return self._copies[factor]


def _warped(
    octaves: list[Array], halve: Callable[[Array], Array], offset: float, to_view: Similarity, width: int, height: int
) -> Array:
    """Warp from the pyramid level that suits the scale. Missing levels are appended to `octaves`.

    `halve` makes the next level, whose first pixel lies at `offset` in both axes of the one before.
    """
    octave = max(0, math.floor(math.log2(4 / 3 / to_view.scale)))
    while len(octaves) <= octave:
        octaves.append(halve(octaves[-1]))
    matrix = Similarity(2**octave, offset * (2**octave - 1) * (1 + 1j)).then(to_view).matrix
    return np.asarray(cv2.warpAffine(octaves[octave], matrix, (width, height), borderMode=cv2.BORDER_REPLICATE))


def _halved(pixels: Array) -> Array:
    height, width = (max(1, side // 2) for side in pixels.shape[:2])
    return np.asarray(cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA))
