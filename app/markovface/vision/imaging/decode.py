"""Bytes of an image file -> an upright picture."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from markovface.core.arrays import Array
from markovface.core.errors import InputError, TooLargeError
from markovface.core.limits import MAX_IMAGE_BYTES, MAX_JPEG_PIXELS, MAX_PIXELS
from markovface.vision.imaging.picture import Picture, ReducedPicture

# Pillow also reads formats that start other programs, such as EPS, so only these are allowed.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM")
_MIN_REDUCED_SIDE = 640  # pixels that the shorter side keeps when a JPEG is decoded at reduced size

register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_JPEG_PIXELS


def decode(data: bytes, filename: str | None = None) -> Picture:
    """The file is judged by its bytes. `filename` only goes into error messages."""
    if not data:
        raise InputError("empty_file", "The file is empty.", filename)
    if len(data) > MAX_IMAGE_BYTES:
        raise TooLargeError("file_too_large", f"The file is larger than {MAX_IMAGE_BYTES >> 20} MB.", filename)
    return _decode(data, filename, coarsest=True)


def _decode(data: bytes, filename: str | None, *, coarsest: bool) -> Picture:
    """Decode a large JPEG at reduced size, which saves most of the time and memory. Other formats cannot do that.

    With `coarsest` it is reduced as far as is useful, and otherwise only as far as the pixel limit demands.
    """
    with _opened(data, filename) as image:
        width, height = image.size
        finest = 1 if width * height <= MAX_PIXELS else 2
        factor = max([finest, *(f for f in (2, 4, 8) if coarsest and min(image.size) >= f * _MIN_REDUCED_SIDE)])
        if factor == 1 or not image.draft(None, (width // factor, height // factor)):
            return Picture(_upright(image))
        size = (height, width) if image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8) else (width, height)
        sharper = partial(_decode, data, filename, coarsest=False) if factor > finest else None
        return ReducedPicture(_upright(image), factor, size, sharper)


@contextmanager
def _opened(data: bytes, filename: str | None) -> Iterator[Image.Image]:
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
