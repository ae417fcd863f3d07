"""Bytes of an image file -> an upright picture."""

import io
import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageSequence, UnidentifiedImageError
from pillow_heif import open_heif, register_heif_opener

from markovface.core import memory
from markovface.core.arrays import Array
from markovface.core.errors import InputError, MarkovFaceError, TooLargeError
from markovface.core.limits import MAX_IMAGE_BYTES, MAX_JPEG_PIXELS, MAX_PIXELS
from markovface.core.timing import stage
from markovface.vision.imaging import jpeg
from markovface.vision.imaging.picture import Picture, ReducedPicture

# Pillow also reads formats that start other programs, such as EPS, so only these are allowed.
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM")
_MIN_REDUCED_SIDE = 640  # pixels that the shorter side keeps when a JPEG is decoded at reduced size
_STRIP_PIXELS = 1 << 20  # that are converted at a time
_BYTES_A_PIXEL = 9  # at the peak, while a picture is decoded or held
_SCAN_BYTES_A_PIXEL = 30  # and while the smallest faces are sought in it
_MOST_SCAN_BYTES = 110 * 10**6
_GREEDY = {"AVIF": 18, "WEBP": 18}  # Pillow's decoders of these, of which the second only gets animations
_SMALL_BYTES = 20 << 20  # such as a stored face, which is decoded while its photo is still held
_MOST_PAGES = 100
_DNG_VERSION = 50706  # a TIFF tag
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
# glibc gives blocks of this size back as soon as they are freed.
Image.core.set_block_size(64 << 20)  # type: ignore[attr-defined]


def decode(data: bytes, filename: str | None = None, *, colour: bool = True) -> Picture:
    """The file is judged by its bytes. `filename` only goes into error messages.

    Unless `colour` is needed, a JPEG's is not decoded, which saves a third of the time.
    """
    if not data:
        raise InputError("empty_file", "The file is empty.", filename)
    if len(data) > MAX_IMAGE_BYTES:
        raise TooLargeError("file_too_large", f"The file is larger than {MAX_IMAGE_BYTES >> 20} MB.", filename)
    with _opened(data, filename) as image:
        if (size := len(data) + _peak_bytes(image, filename)) > _SMALL_BYTES:
            memory.need(size)
        if image.format in ("JPEG", "MPO"):
            return _jpeg_picture(image, data, filename, colour=colour)
        if image.format == "HEIF" and image.mode == "RGB":  # Pillow's copies would add half to the time
            return Picture(np.asarray(open_heif(data)))
        if image.format == "PPM" and image.mode == "RGB" and image.tile[0][0] == "raw":  # the library's arrays
            return Picture(np.ndarray((image.height, image.width, 3), np.uint8, data, image.tile[0][2]))
        is_still_webp = image.format == "WEBP" and not getattr(image, "is_animated", False)
        pixels = _webp(data) if is_still_webp else _converted(image)
        orientation = _orientation(image)  # only now: loading turns a TIFF, and finds a PNG's EXIF behind its pixels
        image.close()
    return Picture(_turned(pixels, *orientation))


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


def _peak_bytes(image: Image.Image, filename: str | None) -> int:
    each = _GREEDY.get(str(image.format), _BYTES_A_PIXEL)
    if image.format == "WEBP" and not getattr(image, "is_animated", False):
        each = _BYTES_A_PIXEL
    if each > _BYTES_A_PIXEL and image.width * image.height > (most := MAX_PIXELS * _BYTES_A_PIXEL // each):
        kind = "An animated WebP" if image.format == "WEBP" else f"An {image.format} image"
        raise TooLargeError("too_many_pixels", f"{kind} has at most {most:,} pixels.", filename)
    pixels = image.width * image.height // _finest_factor(image) ** 2
    return each * pixels + min(_SCAN_BYTES_A_PIXEL * pixels, _MOST_SCAN_BYTES)


def _finest_factor(image: Image.Image) -> int:
    """Only a baseline JPEG can be so large."""
    return 1 if image.width * image.height <= MAX_PIXELS else 2


def _jpeg_picture(image: Image.Image, data: bytes, filename: str | None, *, colour: bool) -> Picture:
    orientation, is_grey = _orientation(image), image.mode == "L" or (image.mode == "RGB" and not colour)
    is_progressive, components = bool(image.info.get("progressive")), len(image.getbands())

    def read(factor: int) -> Array:
        nonlocal data
        with stage("decode"):
            pixels = jpeg.pixels(data, factor, is_grey=is_grey)
            if pixels is None and (whole := jpeg.with_end(data, is_progressive=is_progressive, components=components)):
                pixels = jpeg.pixels(data := whole, factor, is_grey=is_grey)
            if pixels is None:
                raise InputError("unreadable_image", "The image is damaged or cut short.", filename)
            return _turned(pixels, *orientation)

    finest = _finest_factor(image)
    factors = [f for f in jpeg.REDUCTIONS if f == finest or finest < f <= min(image.size) / _MIN_REDUCED_SIDE]
    if factors == [1]:
        return Picture(read(1))
    return ReducedPicture(image.size[::-1] if orientation[0] else image.size, factors, read)


def _webp(data: bytes) -> Array:
    """Pillow would hold five copies."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("bad WebP data")
    if pixels.shape[2] == 3:
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, pixels))
    return _converted(Image.fromarray(cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA, pixels)))


@contextmanager
def _opened(data: bytes, filename: str | None) -> Iterator[ImageFile.ImageFile]:
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            if image.format == "TIFF":
                _seek_main_page(image, data, filename)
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
    except MarkovFaceError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds of error on damaged files.
        raise InputError("unreadable_image", f"The image is damaged or cut short ({error}).", filename) from None


def _seek_main_page(image: Image.Image, data: bytes, filename: str | None) -> None:
    """A TIFF can begin with a thumbnail. A camera's raw file is a TIFF too, but only its thumbnail can be read."""
    if _DNG_VERSION not in image.getexif() and data[8:10] != b"CR":
        for page in itertools.islice(ImageSequence.Iterator(image), _MOST_PAGES):
            if not page.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1:  # a copy of reduced size
                return
    detail = "This is a camera's raw file, and those are not read. Export it as a JPEG."
    raise InputError("unreadable_image", detail, filename)


def _orientation(image: Image.Image) -> tuple[bool, int | None]:
    """Viewers show a photo whose EXIF is damaged as it is stored."""
    with suppress(Exception):
        return _ORIENTATIONS[image.getexif()[ExifTags.Base.Orientation]]
    return False, None


def _turned(pixels: Array, swaps: bool, flip: int | None) -> Array:
    pixels = cv2.transpose(pixels) if swaps else pixels
    return np.asarray(pixels if flip is None else cv2.flip(pixels, flip, pixels))


def _converted(image: Image.Image) -> Array:
    """In eight bits, grey or RGB. It goes strip by strip, since each step of Pillow's makes a copy."""
    image.load()
    step, is_deep = max(_STRIP_PIXELS // image.width, 1), image.mode.startswith(("I", "F"))
    is_grey = is_deep or (image.mode == "L" and not image.has_transparency_data)
    pixels = np.empty((image.height, image.width) if is_grey else (image.height, image.width, 3), np.uint8)

    def strips() -> Iterator[tuple[int, Image.Image]]:
        tops = range(0, image.height, step)
        return ((top, image.crop((0, top, image.width, min(top + step, image.height)))) for top in tops)

    # Pillow's own conversion clips at 255. Deep files often use only 10 or 12 of their bits.
    brightest = max(float(_depths(strip).max()) for _, strip in strips()) if is_deep else 255
    for top, strip in strips():
        if is_deep:
            pixels[top : top + step] = np.rint(_depths(strip) * (255 / max(brightest, 1e-6)))
        elif image.has_transparency_data:
            on_white = Image.alpha_composite(Image.new("RGBA", strip.size, "white"), strip.convert("RGBA"))
            pixels[top : top + step] = np.asarray(on_white.convert("RGB"))
        else:
            pixels[top : top + step] = np.asarray(strip if is_grey else strip.convert("RGB"))
    return pixels


def _depths(image: Image.Image) -> Array:
    return np.asarray(np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(min=0))
