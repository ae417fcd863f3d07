"""Array types, and the pickle-free format in which models are saved."""

import dataclasses
import io
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, Self, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """A frozen tree of read-only arrays, numbers, other models and tuples of models.

    It is saved as an `.npz` file whose keys are the dotted field paths. A field that is added later needs a default,
    which older files then get.
    """

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        arrays: dict[str, Any] = dict(_flatten(self, ""))
        np.savez(buffer, allow_pickle=False, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            model: Self = _build(cls, arrays, "")
        return model


def half_precision(values: Array) -> Array:
    """Round to float16 and keep float32, so that the array is saved at half the size without further loss."""
    return np.ascontiguousarray(values.astype(np.float16), np.float32)


def unit_rows(vectors: Array) -> Array:
    """Scale the last axis to length one. A zero vector stays zero."""
    return np.asarray(vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors))[..., None], 1e-12))


def _flatten(value: Any, path: str) -> Iterator[tuple[str, Array]]:
    if isinstance(value, Model):
        for field in dataclasses.fields(value):
            yield from _flatten(getattr(value, field.name), f"{path}.{field.name}")
    elif isinstance(value, tuple):
        yield f"{path[1:]}.count", np.asarray(len(value))
        for index, item in enumerate(value):
            yield from _flatten(item, f"{path}.{index}")
    else:
        array = np.asarray(value)
        if array.dtype == np.float32:
            with np.errstate(over="ignore"):
                half = array.astype(np.float16)
            array = half if np.array_equal(half, array) else array
        yield path[1:], array


_field_types = cache(get_type_hints)


def _build(kind: Any, arrays: Mapping[str, Array], path: str) -> Any:
    if get_origin(kind) is tuple:
        return tuple(_build(get_args(kind)[0], arrays, f"{path}.{i}") for i in range(arrays[f"{path[1:]}.count"]))
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        hints = _field_types(kind)
        stored = {
            key.removeprefix(f"{path}."[1:]).partition(".")[0] for key in arrays if f".{key}".startswith(f"{path}.")
        }
        required = {f.name for f in dataclasses.fields(kind) if f.default is f.default_factory is dataclasses.MISSING}
        names = [f.name for f in dataclasses.fields(kind) if f.name in stored | required]
        return kind(**{name: _build(hints[name], arrays, f"{path}.{name}") for name in names})
    array = arrays[path[1:]]
    if kind in (int, float, bool):
        return kind(array)
    return array.astype(np.float32) if array.dtype == np.float16 else array
