"""JPEG files, which OpenCV decodes straight into an array, in a third of Pillow's time."""

import re
import zlib

import cv2
import numpy as np

from markovface.core.arrays import Array

REDUCTIONS = {  # what libjpeg can divide the size by, with OpenCV's flag for it
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}
_END = b"\xff\xd9"
_LAST_SCAN = re.compile(rb"\xff\xda\x00\x08\x01(.).[\x01-\x3f]\x3f[\x00\x10]", re.DOTALL)  # of one component


def pixels(data: bytes, factor: int, *, is_grey: bool) -> Array | None:
    """At the size divided by `factor`, and as they are stored. None for a file that is damaged."""
    flags = (cv2.IMREAD_GRAYSCALE if is_grey else cv2.IMREAD_COLOR_RGB) | cv2.IMREAD_IGNORE_ORIENTATION
    return cv2.imdecode(np.frombuffer(data, np.uint8), flags | REDUCTIONS[factor])


def with_end(data: bytes, *, is_progressive: bool, components: int) -> bytes | None:
    """The file with the marker that ends it, if nothing else is missing.

    libjpeg would make up whatever is. So the file is whole only if what follows it changes no pixel.
    """
    data = data.removesuffix(_END[:1])
    if is_progressive and len(set(_LAST_SCAN.findall(data))) < components:
        return None

    def checksum(filler: bytes) -> int | None:
        found = pixels(data + filler * 64 + _END, 1 if is_progressive else 2, is_grey=False)
        return None if found is None else zlib.crc32(found.data)

    first, second = checksum(b"\0"), checksum(b"\xa5")
    return data + _END if first is not None and first == second else None
