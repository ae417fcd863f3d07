"""Finds the persons nearest to a vector."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.spatial.distance import cdist

from markovface.core.arrays import Array
from markovface.vision.kernels import kernel
from markovface.vision.matching.records import PersonFeatures

_BLOCK = 256  # persons. A write makes one block anew, and the next snapshot shares all the others
_SPARE = 8  # persons preselected beyond those wanted, in case rounding has swapped some


@dataclass(frozen=True, eq=False, slots=True)
class Entry:
    """An enrolled person, as a search returns them. A change to the person makes a new entry."""

    id: str
    name: str
    features: PersonFeatures


class Index(Protocol):
    """The persons who can be recognised. Threads may share one."""

    def __len__(self) -> int: ...

    def nearest(self, vector: Array, count: int) -> tuple[Sequence[Entry], Array]:
        """Up to `count` persons, nearest first, and the exact distance to each one's nearest template."""


class _Block:
    """Some persons, with their templates rounded to a byte a value: a search is as fast as memory can be read."""

    def __init__(self, by_key: dict[int, Entry]) -> None:
        self.by_key, self.entries = by_key, list(by_key.values())
        templates = [entry.features.templates for entry in self.entries]
        self._owners = np.repeat(np.arange(len(templates)), [len(rows) for rows in templates])
        self._codes, self._scales, self._norms = _rounded(np.concatenate(templates).astype(np.float32))

    def estimate(self, vector: Array, squares: Array) -> None:
        """Lowers each person's place in `squares` to about their squared distance, less the vector's own square."""
        _lower(self._codes, self._scales, self._norms, self._owners, vector, squares)


class MemoryIndex:
    """An exact index in this process's memory. It never changes: `updated` makes a new one that shares the rest."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._blocks = _changed({}, dict(enumerate(entries)))

    def updated(self, changes: Mapping[int, Entry | None]) -> "MemoryIndex":
        """With these persons, by key, added, replaced or, for None, removed."""
        index = MemoryIndex()
        index._blocks = _changed(self._blocks, changes)
        return index

    def get(self, key: int) -> Entry | None:
        block = self._blocks.get(key // _BLOCK)
        return block.by_key.get(key) if block else None

    @cached_property
    def entries(self) -> list[Entry]:
        return [entry for block in self._blocks.values() for entry in block.entries]

    def __len__(self) -> int:
        return sum(len(block.entries) for block in self._blocks.values())

    def nearest(self, vector: Array, count: int) -> tuple[list[Entry], Array]:
        """Up to `count` persons, nearest first, and their distances. Rounded templates only preselect."""
        chosen = self._preselected(vector, count + _SPARE) if count + _SPARE < len(self) else self.entries
        templates = [entry.features.templates for entry in chosen]
        starts = np.cumsum([0, *map(len, templates[:-1])])
        distances = np.minimum.reduceat(cdist(vector[None], np.concatenate(templates))[0], starts)
        order = sorted(range(len(chosen)), key=lambda i: (distances[i], chosen[i].id))[:count]
        return [chosen[i] for i in order], distances[order]

    def _preselected(self, vector: Array, count: int) -> list[Entry]:
        blocks, vector = list(self._blocks.values()), np.array(vector, np.float32)
        squares = np.full((len(blocks), _BLOCK), np.inf, np.float32)
        for block, row in zip(blocks, squares, strict=True):
            block.estimate(vector, row)
        return [blocks[i // _BLOCK].entries[i % _BLOCK] for i in np.argpartition(squares.ravel(), count)[:count]]


def _changed(blocks: Mapping[int, _Block], changes: Mapping[int, Entry | None]) -> dict[int, _Block]:
    by_block: defaultdict[int, dict[int, Entry | None]] = defaultdict(dict)
    for key, entry in changes.items():
        by_block[key // _BLOCK][key] = entry
    result = dict(blocks)
    for number, changed in by_block.items():
        before = result.pop(number).by_key if number in result else {}
        if kept := {key: entry for key, entry in {**before, **changed}.items() if entry}:
            result[number] = _Block(kept)
    return result


def _rounded(templates: Array) -> tuple[Array, Array, Array]:
    scales = np.abs(templates).max(axis=1) / 127 + np.float32(1e-20)
    return np.rint(templates / scales[:, None]).astype(np.int8), scales, np.einsum("ij,ij->i", templates, templates)


@kernel
def _lower(codes: Array, scales: Array, norms: Array, owners: Array, vector: Array, squares: Array) -> None:
    for row in range(len(codes)):
        product = np.float32(0)
        for k in range(codes.shape[1]):
            product += np.float32(codes[row, k]) * vector[k]
        squares[owners[row]] = min(squares[owners[row]], norms[row] - 2 * scales[row] * product)
