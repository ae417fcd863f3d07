"""Checks of a caller's arrays. The compiled kernels behind the toolkit make none."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from markovface.core.arrays import Array
from markovface.core.errors import InputError
from markovface.vision.geometry import landmarks
from markovface.vision.geometry.box import Box
from markovface.vision.imaging.picture import Picture

_MIN_SPREAD = 3.0  # pixels. Less means that the coordinates are fractions of the image


def refusal(detail: str) -> InputError:
    return InputError("bad_array", detail)


def numbers(values: ArrayLike, name: str, shape: Sequence[int | str], *, allow_nan: bool = False) -> Array:
    """A copy as floats. A text in `shape` stands for any length but zero."""
    wanted = f"`{name}` must be numbers of shape ({', '.join(map(str, shape))}{',' if len(shape) == 1 else ''})"
    try:
        array = np.array(values, float, order="C")
    except (TypeError, ValueError):
        raise refusal(f"{wanted}.") from None
    fits = (isinstance(size, str) or size == found for size, found in zip(shape, array.shape, strict=True))
    if array.ndim != len(shape) or not array.size or not all(fits):
        raise refusal(f"{wanted}, not {array.shape}.")
    if (np.isinf(array) if allow_nan else ~np.isfinite(array)).any():
        raise refusal(f"`{name}` holds {'an infinity' if allow_nan else 'NaN or an infinity'}.")
    return array


def picture(image: ArrayLike, name: str = "image") -> Picture:
    wanted = f"`{name}` must be uint8, of shape (height, width, 3) or (height, width)"
    try:
        pixels = np.asarray(image)
    except ValueError:
        raise refusal(f"{wanted}.") from None
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or not pixels.size:
        raise refusal(f"{wanted}, not {pixels.dtype} of shape {pixels.shape}.")
    return Picture(np.ascontiguousarray(pixels))


def shape_in(image: Picture, points: ArrayLike, name: str) -> Array:
    """A (76, 2) shape in the image's pixels. A point with a NaN is unknown."""
    shape = numbers(points, name, (landmarks.COUNT, 2), allow_nan=True)
    shape[np.isnan(shape).any(axis=1)] = np.nan
    if landmarks.known(shape).sum() < 2:
        raise refusal(f"`{name}` needs at least two points that are not NaN.")
    box = Box.around(shape)
    size = max(box.width, box.height)
    if not _MIN_SPREAD <= size <= 2 * max(image.width, image.height) or not box.grown(1).overlap(image.bounds):
        raise refusal(f"`{name}` must be x, y in the pixels of its {image.width}x{image.height} image.")
    return shape


def labelled(images: Iterable[ArrayLike], shapes: Iterable[ArrayLike], min_count: int) -> list[tuple[Picture, Array]]:
    pictures, listed = [picture(image, f"images[{n}]") for n, image in enumerate(images)], list(shapes)
    if len(pictures) != len(listed):
        raise refusal(f"Each image needs one shape, but `images` has {len(pictures)} and `shapes` {len(listed)}.")
    if len(pictures) < min_count:
        raise refusal(f"`images` has {len(pictures)}, and training needs at least {min_count}.")
    return [(image, shape_in(image, listed[n], f"shapes[{n}]")) for n, image in enumerate(pictures)]
