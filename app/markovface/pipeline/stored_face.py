"""Cuts out the part of a photo that is kept."""

import io
import math

import numpy as np
from PIL import Image

from markovface.core.arrays import Array
from markovface.core.domain import StoredFace
from markovface.pipeline.finder import FaceFinder
from markovface.vision.asm.general import Alignment
from markovface.vision.geometry.box import Box
from markovface.vision.geometry.similarity import Similarity
from markovface.vision.imaging.decode import decode
from markovface.vision.imaging.frame import REACH, Frame

_MAX_PIXELS_PER_UNIT = 96  # 1.5 times the resolution of the finest descriptor
_CORNERS = REACH * np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]])


def cut_out(face: Alignment, labelled: Array | None = None) -> StoredFace:
    """The region that features can read, as a new JPEG without any of the photo's metadata."""
    picture, place = face.frame.picture, face.frame.to_image
    box = Box.around(place(_CORNERS)).grown(1).intersection(picture.bounds)
    left, top = int(box.x), int(box.y)
    right, bottom = math.ceil(box.x + box.width), math.ceil(box.y + box.height)
    right, bottom = min(right, picture.width), min(bottom, picture.height)
    size = np.array([right - left, bottom - top])
    kept = np.ceil(size * min(1, _MAX_PIXELS_PER_UNIT / place.scale)).astype(int)
    file = io.BytesIO()
    Image.fromarray(picture.region(left, top, right, bottom, tuple(kept.tolist()))).save(file, "JPEG", quality=95)
    labelled = np.zeros(len(face.shape), bool) if labelled is None else labelled
    return StoredFace(file.getvalue(), (face.points - [left, top] + 0.5) * kept / size - 0.5, labelled)


def restore(face: StoredFace, finder: FaceFinder) -> Alignment:
    """The alignment of a face that `cut_out` stored.

    A profile's five points crowd together at its front, so without a shape the cascade places the head anew.
    """
    marks = finder.general.framed(picture := decode(face.image), face.points)
    if not marks.partial:
        return marks
    starts = [marks.frame.to_image, Similarity(max(picture.width, picture.height) / (2 * REACH), picture.bounds.centre)]
    place = finder.cascade.refine_boxes(picture, starts, -math.inf)[0].place
    return Alignment(Frame(picture, place), place.inverse(face.points))
