"""From the parts of a request to a photo."""

import math

from markovface.api.schemas.faces import SeekOptions
from markovface.core.domain import Upload
from markovface.core.errors import InputError
from markovface.services.faces import Photo
from markovface.vision.geometry.box import Box
from markovface.vision.labels.pairing import single


def photo_of(image: Upload, box: str | None, landmarks: Upload | None, options: SeekOptions) -> Photo:
    labels = single(image.filename, landmarks) if landmarks else None
    return Photo(image, labels, box_of(box) if box else None, options.min_face)


def box_of(text: str) -> Box:
    try:
        values = [float(part) for part in text.strip("[]() ").split(",")]
    except ValueError:
        values = []
    if len(values) != 4 or not all(map(math.isfinite, values)):
        raise InputError("bad_box", "`box` is four numbers: x,y,width,height.")
    return Box(*values)
