"""Finds the sightings nearest to a vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from markovface.core.arrays import Array
from markovface.pipeline.rounded import RoundedVectors

_BLOCK = 4096  # sightings. A block that has reached this size is not copied for the next one
_PLACES = np.arange(2 * _BLOCK)


class SightingIndex(Protocol):
    """The sightings of a collection that have a vector. Threads may share one."""

    def nearest(self, vector: Array, count: int, *, exact: bool = False) -> list[int]:
        """The keys of up to `count`, about nearest first. Unless it is to be `exact`, it may miss some."""


@dataclass(frozen=True, eq=False)
class MemorySightingIndex:
    """Holds a key and a byte for each value of a vector. It never changes: a new one shares most of its blocks."""

    blocks: Sequence[tuple[Array, RoundedVectors]] = ()

    def extended(self, keys: Array, vectors: Array) -> "MemorySightingIndex":
        blocks = list(self.blocks)
        for start in range(0, len(keys), _BLOCK):
            more, rounded = keys[start : start + _BLOCK], RoundedVectors.of(vectors[start : start + _BLOCK])
            if blocks and len(blocks[-1][0]) < _BLOCK:
                earlier, earlier_rounded = blocks.pop()
                more, rounded = np.concatenate([earlier, more]), earlier_rounded + rounded
            blocks.append((more, rounded))
        return MemorySightingIndex(blocks)

    def restricted(self, living: Array) -> "MemorySightingIndex":
        """To those of these rising keys."""
        blocks = []
        for keys, rounded in self.blocks:
            stay = np.isin(keys, living[living.searchsorted(keys[0]) : living.searchsorted(keys[-1], "right")])
            if stay.any():
                blocks.append((keys, rounded) if stay.all() else (keys[stay], rounded[stay]))
        return MemorySightingIndex(blocks)

    def nearest(self, vector: Array, count: int, *, exact: bool = False) -> list[int]:
        if not self.blocks:
            return []
        vector, starts = np.array(vector, np.float32), np.cumsum([0, *(len(keys) for keys, _ in self.blocks)])
        squares = np.full(starts[-1], np.inf, np.float32)
        for start, (_, rounded) in zip(starts, self.blocks, strict=False):
            rounded.lower(vector, _PLACES, squares[start:])
        rows = np.argpartition(squares, count)[:count] if count < len(squares) else np.arange(len(squares))
        rows = rows[np.argsort(squares[rows], kind="stable")]
        numbers = starts.searchsorted(rows, "right") - 1
        return [int(self.blocks[number][0][row]) for number, row in zip(numbers, rows - starts[numbers], strict=True)]
