"""Bytes of an image file -> an upright picture."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError
from pillow_heif import open_heif, register_heif_opener

from markovface.core.arrays import Array
from markovface.core.errors import InputError, TooLargeError
from markovface.core.limits import MAX_IMAGE_BYTES, MAX_JPEG_PIXELS, MAX_PIXELS
from markovface.core.timing import stage
from markovface.vision.imaging.picture import Picture, ReducedPicture

# Pillow also reads formats that start other programs, such as EPS, so only these are allowed.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM")
_MIN_REDUCED_SIDE = 640  # pixels that the shorter side keeps when a JPEG is decoded at reduced size
_REDUCTIONS = {  # what libjpeg can divide the size by, with OpenCV's flag for it
    1: 0,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}
# For each EXIF orientation: whether to swap the axes, and then OpenCV's code of the flip.
_ORIENTATIONS = {
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}

register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_JPEG_PIXELS


def decode(data: bytes, filename: str | None = None, *, colour: bool = True) -> Picture:
    """The file is judged by its bytes. `filename` only goes into error messages.

    Unless `colour` is needed, a JPEG's is not decoded, which saves a third of the time.
    """
    if not data:
        raise InputError("empty_file", "The file is empty.", filename)
    if len(data) > MAX_IMAGE_BYTES:
        raise TooLargeError("file_too_large", f"The file is larger than {MAX_IMAGE_BYTES >> 20} MB.", filename)
    with _opened(data, filename) as image:
        if image.format == "HEIF" and image.mode == "RGB":  # Pillow's copies would add half to the time
            return Picture(np.asarray(open_heif(data)))
        if image.format == "PPM" and image.mode == "RGB" and image.tile[0][0] == "raw":  # the library's arrays
            return Picture(np.ndarray((image.height, image.width, 3), np.uint8, data, image.tile[0][2]))
        if image.format not in ("JPEG", "MPO"):
            return Picture(_upright(image))
        orientation = _ORIENTATIONS.get(image.getexif().get(ExifTags.Base.Orientation, 1), (False, None))
    read = partial(_jpeg, data, filename, image.mode == "L" or (image.mode == "RGB" and not colour), *orientation)
    finest = 1 if image.width * image.height <= MAX_PIXELS else 2
    factors = [f for f in _REDUCTIONS if f == finest or finest < f <= min(image.size) / _MIN_REDUCED_SIDE]
    if factors == [1]:
        return Picture(read(1))
    return ReducedPicture(image.size[::-1] if orientation[0] else image.size, factors, read)


def taken_at(data: bytes) -> datetime | None:
    """When EXIF says that the photo was taken. Without an offset there, the time has no zone."""
    with suppress(InputError), _opened(data, None) as image:
        if image.format == "PNG" and "exif" not in image.info:  # Pillow would decode it, to look behind its pixels
            return None
        tags, names = dict(exif := image.getexif()) | exif.get_ifd(ExifTags.IFD.Exif), ExifTags.Base
        for time, offset in (
            (names.DateTimeOriginal, names.OffsetTimeOriginal),
            (names.DateTimeDigitized, names.OffsetTimeDigitized),
            (names.DateTime, names.OffsetTime),
        ):
            zone = re.match(r"[+-]\d\d:\d\d", str(tags.get(offset)))
            with suppress(ValueError):  # a camera whose clock is not set writes zeros or spaces
                text = re.sub(r"^(\d{4})\D(\d\d)\D(\d\d)", r"\1-\2-\3", str(tags.get(time))[:19])
                return datetime.fromisoformat(text + (zone[0] if zone else ""))
    return None


def _jpeg(data: bytes, filename: str | None, is_grey: bool, swaps: bool, flip: int | None, factor: int) -> Array:
    """Upright pixels, at the size divided by `factor`. OpenCV decodes into the array, in a third of Pillow's time."""
    flags = (cv2.IMREAD_GRAYSCALE if is_grey else cv2.IMREAD_COLOR_RGB) | cv2.IMREAD_IGNORE_ORIENTATION
    with stage("decode"):
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags | _REDUCTIONS[factor])
        if pixels is None:
            raise InputError("unreadable_image", "The image is damaged or cut short.", filename)
        pixels = cv2.transpose(pixels) if swaps else pixels
        return np.asarray(pixels if flip is None else cv2.flip(pixels, flip))


@contextmanager
def _opened(data: bytes, filename: str | None) -> Iterator[ImageFile.ImageFile]:
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            baseline = image.format in ("JPEG", "MPO") and not image.info.get("progressive")
            if image.width * image.height > (MAX_JPEG_PIXELS if baseline else MAX_PIXELS):
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        detail = f"An image has at most {MAX_PIXELS:,} pixels, or {MAX_JPEG_PIXELS:,} as a baseline JPEG."
        raise TooLargeError("too_many_pixels", detail, filename) from None
    except UnidentifiedImageError:
        detail = "This is not a readable JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP, GIF or PGM image."
        raise InputError("unreadable_image", detail, filename) from None
    except Exception as error:  # Pillow's decoders raise many kinds of error on damaged files.
        raise InputError("unreadable_image", f"The image is damaged or cut short ({error}).", filename) from None


def _upright(image: Image.Image) -> Array:
    """The pixels after the EXIF rotation, in eight bits, grey or RGB."""
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion clips at 255. Deep files often use only 10 or 12 of their bits.
        deep = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(min=0)
        return np.asarray(np.rint(deep * (255 / max(float(deep.max()), 1e-6))), np.uint8)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))
