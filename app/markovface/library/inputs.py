"""From what a program has at hand to the files that the product reads."""

import io
import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

from markovface.core.domain import Upload
from markovface.core.errors import InputError
from markovface.core.limits import MAX_IMAGE_BYTES

if TYPE_CHECKING:  # neither is loaded unless the program hands one of its objects over
    from numpy.typing import ArrayLike, NDArray
    from PIL.Image import Image

File: TypeAlias = "str | os.PathLike[str] | bytes | BinaryIO | Upload"
Photo: TypeAlias = "File | Image | NDArray[Any]"
Landmarks: TypeAlias = "File | ArrayLike | Mapping[str, ArrayLike]"

_MOST_RAW_PIXELS = MAX_IMAGE_BYTES // 5  # these are passed on uncompressed, which takes almost no time


def read(path: "str | os.PathLike[str]", name: str | None = None) -> Upload:
    """A file past the limit is only read far enough to be refused."""
    name = printable(path if name is None else name)
    with opened(path, name) as file:
        return Upload(name, file.read(MAX_IMAGE_BYTES + 1))


def opened(path: "str | os.PathLike[str]", name: str) -> BinaryIO:
    try:
        return Path(path).open("rb")
    except OSError as error:
        raise InputError("unreadable_file", f"{error.strerror}.", name) from error


def printable(name: "str | os.PathLike[str]") -> str:
    """A file system can hold names that are not Unicode."""
    return os.fsencode(name).decode(errors="replace")


def photo(source: Photo, name: str = "photo") -> Upload:
    """`name` is for a photo that has no file name of its own."""
    return _file(source, name) or Upload(name, _encoded(source, name))


def landmarks(source: Landmarks, stem: str = "landmarks") -> Upload:
    """A landmark file, or points as a JSON landmark file holds them. Bytes are taken for JSON."""
    return _file(source, f"{stem}.json") or Upload(f"{stem}.json", json.dumps({"points": points(source)}).encode())


def points(source: Any) -> Any:
    """As plain lists, with None for a point that has a NaN."""

    def plain(point: Any) -> list[float] | None:
        pair = None if point is None else [float(value) for value in point]
        return pair if pair and not any(map(math.isnan, pair)) else None

    try:
        return {k: plain(p) for k, p in source.items()} if isinstance(source, Mapping) else [*map(plain, source)]
    except (TypeError, ValueError):
        raise InputError("bad_landmarks", "Landmarks are a file, or x, y pairs in a list or by name.") from None


def is_file(source: object) -> bool:
    """Whether it has a file name of its own."""
    return isinstance(source, str | os.PathLike | Upload) or isinstance(getattr(source, "name", None), str)


def _file(source: Any, name: str) -> Upload | None:
    if isinstance(source, Upload):
        return source
    if isinstance(source, str | os.PathLike):
        return read(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return Upload(name, bytes(source))
    if hasattr(source, "read"):
        own_name = getattr(source, "name", None)
        return Upload(printable(own_name) if isinstance(own_name, str) else name, source.read(MAX_IMAGE_BYTES + 1))
    return None


def _encoded(source: Any, name: str) -> bytes:
    """Without loss, and upright."""
    from PIL import Image, ImageOps  # noqa: PLC0415

    if not isinstance(source, Image.Image):
        shape = getattr(source, "shape", ())
        if (
            str(getattr(source, "dtype", "")) != "uint8"
            or len(shape) < 2
            or shape[2:] not in ((), (3,), (4,))
            or 0 in shape
        ):
            detail = "A photo is a path, a file's bytes, a Pillow image, or a uint8 array of (height, width, 3) RGB."
            raise InputError("unreadable_image", detail, name)
        source = Image.fromarray(source)
    upright, file = ImageOps.exif_transpose(source), io.BytesIO()
    if upright.mode not in ("L", "RGB", "I;16", "I", "F"):
        upright = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
    upright.info = {}
    upright.save(file, "TIFF", compression="raw" if upright.width * upright.height <= _MOST_RAW_PIXELS else "tiff_lzw")
    return file.getvalue()
