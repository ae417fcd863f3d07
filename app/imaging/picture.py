"""An upright photo, and aliasing-free views of its parts."""

import math
from functools import cached_property

import cv2
import numpy as np

from app.arrays import Array
from app.geometry.box import Box
from app.geometry.similarity import Similarity


class Picture:
    """8-bit pixels, (height, width, 3) RGB or (height, width) grey. Use an instance from one thread."""

    def __init__(self, pixels: Array) -> None:
        self.pixels = pixels
        self.height: int = pixels.shape[0]
        self.width: int = pixels.shape[1]

    @property
    def bounds(self) -> Box:
        return Box(0, 0, self.width, self.height)

    @cached_property
    def grey(self) -> Array:
        return self.pixels if self.pixels.ndim == 2 else cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)

    @cached_property
    def _octaves(self) -> list[Array]:
        return [self.grey]

    def view(self, to_view: Similarity, width: int, height: int) -> Array:
        """The grey image under a transform, read from the pyramid level nearest in scale. Edges are repeated."""
        octave = max(0, math.floor(math.log2(4 / 3 / to_view.scale)))
        while len(self._octaves) <= octave:
            self._octaves.append(cv2.pyrDown(self._octaves[-1]))
        matrix = Similarity(2**octave).then(to_view).matrix
        return np.asarray(
            cv2.warpAffine(self._octaves[octave], matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
        )
