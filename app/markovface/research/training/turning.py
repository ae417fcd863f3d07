"""Makes profiles by turning half-turned faces on a rough relief of the head. The few real ones are from one room."""

import math
from dataclasses import replace

import cv2
import numpy as np

from markovface.core.arrays import Array
from markovface.research.training.augment import SIZE, UNIT
from markovface.research.training.examples import Example
from markovface.vision.geometry import landmarks

_GRID = 80  # samples along each side of the warp field
MIN_TURNABLE_YAW = 12  # degrees from which a face can be turned further
_MAX_YAW = 78  # degrees; limits the added turn, though up to 25° is always allowed


def turned(face: Example, rng: np.random.Generator) -> Example:
    """The face turned 20° to 48° further, to the image's right. Its points then only tell where the face is."""
    yaw = abs(face.row.yaw or 0)
    face = face.flipped() if (face.row.yaw or 0) < 0 else face
    angle = math.radians(rng.uniform(20, min(48, max(25, _MAX_YAW - yaw))))
    axis = ((np.arange(_GRID) + 0.5) * SIZE / _GRID - SIZE / 2) / UNIT
    points = (face.points - SIZE / 2) / UNIT
    moved = axis * math.cos(angle) + _relief(points, axis, axis[:, None]) * math.sin(angle)

    # A data set's box has its centre this far behind the nose.
    column, line = (int(np.searchsorted(axis, value).clip(max=_GRID - 1)) for value in points[landmarks.NOSE_TIP])
    moved -= moved[line, column] - 0.8 * math.sin(math.radians(yaw) + angle) ** 2
    wanted, sources = (np.arange(SIZE) - SIZE / 2) / UNIT, np.empty((_GRID, SIZE), np.float32)
    for row, source in zip(moved, sources, strict=True):
        seen = row >= np.maximum.accumulate(row)  # the rest has gone behind the nose or the cheek
        source[:] = np.interp(wanted, row[seen], axis[seen]) * UNIT + SIZE / 2
    rows = np.repeat(np.arange(SIZE, dtype=np.float32)[:, None], SIZE, axis=1)
    image = cv2.remap(face.image, cv2.resize(sources, (SIZE, SIZE)), rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return replace(face, row=replace(face.row, yaw=yaw + math.degrees(angle), pitch=None), image=image, fitted=False)


def _relief(points: Array, x: Array, y: Array) -> Array:
    """Height toward the camera, in units: an upright cylinder that ends at the far cheek, with a nose and lips."""

    def bump(centre: Array, width: float, height: float) -> Array:
        return np.asarray(np.exp(-(((x - centre[0]) / width) ** 2 + ((y - centre[1]) / height) ** 2) / 2))

    near, far, chin = points[0, 0] - 0.45, points[14, 0] + 0.1, points[landmarks.CHIN]
    across = (2 * x - near - far) / (far - near)
    upright = np.interp(y, [-2.4, -1.6, -0.8, chin[1] - 0.1, chin[1] + 0.3], [0.3, 0.85, 1, 0.95, 0.35])
    nose, bridge = points[landmarks.NOSE_TIP], points[[37, 45]].mean(axis=0)
    return np.asarray(
        1.25 * np.sqrt((1 - across**2).clip(min=0)) * upright
        + 0.3 * bump(nose, 0.16, 0.14)
        + 0.18 * bump((nose + bridge) / 2, 0.11, 0.25)
        + 0.1 * bump(points[landmarks.MOUTH_CENTRE], 0.3, 0.15)
        - sum(0.12 * bump(points[eye], 0.25, 0.16) for eye in landmarks.PUPILS)
    )
