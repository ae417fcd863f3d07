"""From what a program has at hand to the files that the product reads."""

import io
import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, BinaryIO, TypeAlias

from markovface.core.domain import Upload
from markovface.core.errors import InputError
from markovface.core.limits import MAX_IMAGE_BYTES
from markovface.core.names import printable_source

if TYPE_CHECKING:  # neither is loaded unless the program hands one of its objects over
    from numpy.typing import NDArray
    from PIL.Image import Image

File: TypeAlias = "str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Upload"
Photo: TypeAlias = "File | Image | NDArray[Any]"
Point: TypeAlias = "Sequence[float] | NDArray[Any] | None"
Points: TypeAlias = "Sequence[Point] | Mapping[str, Point] | NDArray[Any]"
Landmarks: TypeAlias = "File | IO[str] | Points"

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
    except ValueError as error:
        raise InputError("unreadable_file", "No file can have this name.", name) from error


def printable(name: "str | os.PathLike[str]") -> str:
    """A file system can hold names that are not Unicode, or that have line breaks."""
    return printable_source(name)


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
        if pair is not None and (len(pair) != 2 or any(map(math.isinf, pair))):
            raise ValueError
        return pair if pair and not any(map(math.isnan, pair)) else None

    try:
        return {str(k): plain(p) for k, p in source.items()} if isinstance(source, Mapping) else [*map(plain, source)]
    except (TypeError, ValueError):
        raise InputError("bad_landmarks", "Landmarks are a file, or x, y pairs in a list or by name.") from None


def is_one_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike | bytes | bytearray | memoryview | Upload) or hasattr(source, "read")


def has_name(source: object) -> bool:
    """Whether it is a file with a name of its own."""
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
        name = printable(own_name) if isinstance(own_name, str) and own_name else name
        try:
            data = source.read(MAX_IMAGE_BYTES + 1)
            return Upload(name, data.encode() if isinstance(data, str) else data)
        except (OSError, ValueError) as error:
            raise InputError("unreadable_file", "The file must be open for reading, in mode `rb`.", name) from error
    return None


def _encoded(source: Any, name: str) -> bytes:
    """A Pillow image or an array as a file: without loss, and upright."""
    from PIL import Image, ImageOps  # noqa: PLC0415

    if not isinstance(source, Image.Image):
        _check_array(source, name)
        if source.shape[2:] == (3,) and source.size <= 3 * _MOST_RAW_PIXELS:  # Pillow would copy it three times
            return b"P6 %d %d 255\n" % source.shape[1::-1] + bytes(source.tobytes())
        source = Image.fromarray(source)
    file = io.BytesIO()
    try:
        upright = ImageOps.exif_transpose(source)  # a copy
        is_deep = upright.mode.startswith(("I", "F"))
        if not is_deep and (upright.has_transparency_data or upright.mode not in ("L", "RGB")):
            upright = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
        upright.info = {}
        if is_deep or upright.width * upright.height <= _MOST_RAW_PIXELS:
            upright.save(file, "TIFF", compression="raw")
        else:
            upright.save(file, "PNG", compress_level=1)
    except (OSError, ValueError, SystemError) as error:  # Pillow reads the pixels of an opened file only now
        raise InputError("unreadable_image", f"The image is damaged, empty or closed ({error}).", name) from error
    return file.getvalue()


def _check_array(source: Any, name: str) -> None:
    if not hasattr(source, "__array_interface__"):
        detail = (
            f"A photo is a path, bytes, an open file, a Pillow image or a NumPy array, not {type(source).__name__}."
        )
        raise InputError("unreadable_image", detail, name)
    shape = tuple(source.shape)
    if source.dtype != "uint8" or len(shape) < 2 or shape[2:] not in ((), (3,), (4,)) or 0 in shape:
        detail = (
            "An array must be uint8, of shape (height, width, 3) for RGB or (height, width) for grey. "
            f"This one is {source.dtype}, of shape {shape}."
        )
        raise InputError("unreadable_image", detail, name)
