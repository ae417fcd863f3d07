"""The 76-point MUCT scheme, and which points of other schemes are the same spots on a face.

A shape is a (76, 2) array. A point that is not known is NaN. Left and right are the image's.
"""

import numpy as np

from markovface.core.arrays import Array

COUNT = 76  # points in a shape
# Indices into a shape.
LEFT_PUPIL = 31
RIGHT_PUPIL = 36
PUPILS = [LEFT_PUPIL, RIGHT_PUPIL]
NOSE_TIP = 67
MOUTH_LEFT = 48
MOUTH_RIGHT = 54
MOUTH_CENTRE = 66
CHIN = 7
NAMED = {
    "left_eye": LEFT_PUPIL,
    "right_eye": RIGHT_PUPIL,
    "nose_tip": NOSE_TIP,
    "mouth_left": MOUTH_LEFT,
    "mouth_right": MOUTH_RIGHT,
}
FIVE = list(NAMED.values())

# Point count of a scheme -> {its index: MUCT's index}.
# fmt: off
SCHEMES: dict[int, dict[int, int]] = {
    76: {i: i for i in range(COUNT)},
    # iBUG: chin, nose tip and base, eye corners, mouth corners, the middle of each lip's outer edge.
    68: {8: 7, 30: 67, 33: 41, 36: 27, 39: 29, 42: 34, 45: 32, 48: 48, 51: 51, 54: 54, 57: 57},
    # IMM: chin, eye corners, the middle of each eyelid, mouth corners, lower lip, nose base.
    58: {6: 7, 21: 27, 23: 28, 25: 29, 27: 30, 13: 32, 15: 33, 17: 34, 19: 35, 39: 48, 43: 54, 45: 57, 52: 41},
    5: dict(enumerate(FIVE)),
    2: dict(enumerate(PUPILS)),
}

_MIRROR_PAIRS = [
    *((i, 14 - i) for i in range(7)),          # jaw
    *((15 + i, 21 + i) for i in range(6)),     # brows
    *((27 + i, 32 + i) for i in range(5)),     # eyes
    *((68 + i, 72 + i) for i in range(4)),     # eyelids
    *((37 + i, 45 - i) for i in range(4)), (46, 47),                     # nose
    (48, 54), (49, 53), (50, 52), (59, 55), (58, 56), (60, 62), (65, 63),  # mouth
]
# fmt: on
_PARTNER = dict(_MIRROR_PAIRS) | {b: a for a, b in _MIRROR_PAIRS}
MIRROR = [_PARTNER.get(i, i) for i in range(COUNT)]  # for each point, the index of its counterpart on the other side


def known(shape: Array) -> Array:
    """(..., 76) flags of the points that are given."""
    return np.asarray(np.isfinite(shape[..., 0]))


def mirrored(shape: Array, width: int = 1) -> Array:
    """The shape in the left-right flip of an image `width` pixels wide. The default flips about x = 0."""
    return np.asarray(shape[..., MIRROR, :] * [-1, 1] + [width - 1, 0])


def pupil_distance(shape: Array) -> float:
    return float(np.linalg.norm(shape[LEFT_PUPIL] - shape[RIGHT_PUPIL]))


def from_scheme(points: Array) -> Array:
    """(n, 2) points of a scheme in `SCHEMES` as a shape."""
    shape = np.full((COUNT, 2), np.nan)
    table = SCHEMES[len(points)]
    shape[list(table.values())] = points[list(table)]
    return shape
