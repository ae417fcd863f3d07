"""Axis-aligned rectangles in pixels."""

from dataclasses import dataclass

import numpy as np

from markovface.core.arrays import Array


@dataclass(frozen=True)
class Box:
    """An axis-aligned rectangle in pixels. (x, y) is its top left corner, and y points down."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, points: Array) -> "Box":
        """The bounding box of (n, 2) points, ignoring NaN."""
        (left, top), (right, bottom) = np.fmin.reduce(points).tolist(), np.fmax.reduce(points).tolist()
        return cls(left, top, right - left, bottom - top)

    @property
    def centre(self) -> complex:
        return complex(self.x + self.width / 2, self.y + self.height / 2)

    @property
    def corners(self) -> Array:
        return np.asarray(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * [self.width, self.height] + [self.x, self.y])

    @property
    def area(self) -> float:
        return self.width * self.height

    def grown(self, margin: float) -> "Box":
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def intersection(self, other: "Box") -> "Box":
        x, y = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.width, other.x + other.width)
        bottom = min(self.y + self.height, other.y + other.height)
        return Box(x, y, max(right - x, 0.0), max(bottom - y, 0.0))

    def overlap(self, other: "Box") -> float:
        """The share of the smaller box that lies in the other."""
        return self.intersection(other).area / max(min(self.area, other.area), 1e-9)
