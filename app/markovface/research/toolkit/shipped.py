"""The shipped models, which are loaded once, and the face that they find in an image."""

from functools import cache

from numpy.typing import ArrayLike

from markovface.core.errors import InputError
from markovface.pipeline.finder import FaceFinder
from markovface.pipeline.fitting import Face
from markovface.research.toolkit import checks
from markovface.vision.geometry.box import Box
from markovface.vision.imaging.picture import Picture
from markovface.vision.models import ModelStore

_MIN_BOX = 8  # pixels


@cache
def store() -> ModelStore:
    return ModelStore.open()


def face_in(picture: Picture, box: ArrayLike | None) -> Face:
    """The face in a box of x, y, width and height, or else the largest."""
    finder = FaceFinder(store().general(), store().face_check(), store().cascade(), store().cascade())
    if box is None:
        if faces := finder.find(picture):
            return faces[0]
        raise InputError("no_face", "No face was found. Say where it is with `box`.")
    given = Box(*checks.numbers(box, "box", (4,)).tolist())
    inside = given.intersection(picture.bounds)
    if min(inside.width, inside.height) < _MIN_BOX or inside.area < given.area / 4:
        raise InputError("bad_box", f"`box` is x, y, width and height in the {picture.width}x{picture.height} image.")
    return finder.in_box(picture, given)
