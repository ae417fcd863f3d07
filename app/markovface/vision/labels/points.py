"""The points of one face as a file gives them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array
from markovface.core.domain import Point
from markovface.vision.geometry import landmarks

_MAX_COORDINATE = 1e7  # pixels, in absolute value


class LabelError(Exception):
    """Landmarks that cannot be used. The message gives the cause, and the caller adds the file's name."""


@dataclass(frozen=True, eq=False)
class Labels:
    """One face's landmarks from a file, converted to the 76-point scheme."""

    shape: Array  # (76, 2), NaN where unknown
    relative: bool = False  # in fractions of the photo's width and height

    @classmethod
    def listed(cls, points: Sequence[Point], *, relative: bool = False, first: int = 0) -> "Labels":
        """From points in a scheme's order; their count selects it. MUCT and Stasm write a hidden point as (0, 0).

        `first` is the number of the first pixel.
        """
        if len(points) not in landmarks.SCHEMES:
            raise LabelError(f"It has {len(points)} points, and a face has 76 (MUCT), 68 (iBUG), 58 (IMM), 5 or 2.")
        if any(point and any(map(math.isnan, point)) for point in points):
            raise LabelError("A coordinate is NaN. Write an unknown point as null in JSON, and otherwise as 0 0.")
        array = np.array([(math.nan, math.nan) if point in (None, (0, 0)) else point for point in points], float)
        if (np.abs(array) > _MAX_COORDINATE).any():
            raise LabelError("A coordinate is too large to be a pixel.")
        return cls(landmarks.from_scheme(array - first), relative)

    @classmethod
    def named(cls, points: Mapping[str, Point]) -> "Labels":
        by_name = {point_name(name): point for name, point in points.items()}
        if unknown := sorted(by_name.keys() - landmarks.NAMED.keys()):
            raise LabelError(f"The point name {unknown[0][:40]!r} is not one of {', '.join(landmarks.NAMED)}.")
        return cls.listed([by_name.get(name) for name in landmarks.NAMED])

    def in_pixels(self, width: int, height: int) -> Array:
        return self.shape * [width, height] if self.relative else self.shape


def point_name(text: str) -> str:
    return "_".join(text.lower().replace("-", " ").split())


def number(text: str, line: int) -> float:
    """Parse a coordinate, accepting a decimal comma. `line` goes into the error message."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise LabelError(f"Line {line} has {text[:40]!r} where a coordinate should be.") from None
