"""Finds the persons nearest to a vector."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from markovface.core.arrays import Array
from markovface.pipeline.rounded import RoundedVectors
from markovface.vision.matching.records import PersonFeatures

_BLOCK = 256  # persons. A write makes one block anew, and the next snapshot shares all the others
SPARE = 8  # persons preselected beyond those wanted, in case rounding has swapped some


@dataclass(frozen=True, eq=False, slots=True)
class Entry:
    """An enrolled person, as a search returns them. A change to the person makes a new entry."""

    id: str
    name: str
    features: PersonFeatures
    external_id: str | None = None
    key: int = 0  # this and the next are those of a stored person
    revision: int = 0


class Neighbours(NamedTuple):
    """Persons, nearest first, and the exact distance to each one's nearest template."""

    entries: Sequence[Entry]
    distances: Array
    thinning: float | None  # None if it is exact. Otherwise about one in so many persons was looked at


class Index(Protocol):
    """The persons who can be recognised. Threads may share one."""

    @property
    def efforts(self) -> int:
        """How many ways it has to search, each slower and surer than the last."""

    def __len__(self) -> int: ...

    def nearest(self, vector: Array, count: int, effort: int = 0) -> Neighbours:
        """Up to `count` persons."""


def ranked(entries: Sequence[Entry], vector: Array, count: int, thinning: float | None = None) -> Neighbours:
    """The nearest `count` of some candidates."""
    templates = [entry.features.templates for entry in entries]
    starts = np.cumsum([0, *map(len, templates[:-1])])
    offsets = np.concatenate(templates, dtype=np.float64) - vector
    distances = np.sqrt(np.minimum.reduceat(np.vecdot(offsets, offsets), starts))
    order = sorted(range(len(entries)), key=lambda i: (distances[i], entries[i].id))[:count]
    return Neighbours([entries[i] for i in order], distances[order], thinning)


@dataclass(frozen=True, eq=False)
class Without:
    """An index in which some persons cannot be found."""

    index: Index
    keys: Collection[int]  # of persons whom it holds

    @property
    def efforts(self) -> int:
        return self.index.efforts

    def __len__(self) -> int:
        return max(len(self.index) - len(self.keys), 0)

    def nearest(self, vector: Array, count: int, effort: int = 0) -> Neighbours:
        found = self.index.nearest(vector, count + len(self.keys), effort)
        return ranked([entry for entry in found.entries if entry.key not in self.keys], vector, count, found.thinning)


class _Block:
    """Some persons, with their templates rounded."""

    def __init__(self, by_key: dict[int, Entry]) -> None:
        self.by_key, self.entries = by_key, list(by_key.values())
        templates = [entry.features.templates for entry in self.entries]
        self._owners = np.repeat(np.arange(len(templates)), [len(rows) for rows in templates])
        self._rounded = RoundedVectors.of(np.concatenate(templates))

    def estimate(self, vector: Array, squares: Array) -> None:
        """Lowers each person's place in `squares` to about their squared distance, less the vector's own square."""
        self._rounded.lower(vector, self._owners, squares)


class MemoryIndex:
    """An exact index in this process's memory. It never changes: `updated` makes a new one that shares the rest."""

    efforts = 1

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._blocks = _changed([], dict(enumerate(entries)))

    def updated(self, changes: Mapping[int, Entry | None]) -> "MemoryIndex":
        """With these persons, by key, added, replaced or, for None, removed."""
        index = MemoryIndex()
        index._blocks = _changed(self._blocks, changes)
        return index

    @cached_property
    def entries(self) -> list[Entry]:
        return [entry for block in self._blocks for entry in block.entries]

    @cached_property
    def _size(self) -> int:
        return sum(len(block.entries) for block in self._blocks)

    def __len__(self) -> int:
        return self._size

    def nearest(self, vector: Array, count: int, effort: int = 0) -> Neighbours:
        """Rounded templates only preselect."""
        chosen = self._preselected(vector, count + SPARE) if count + SPARE < len(self) else self.entries
        return ranked(chosen, vector, count)

    def _preselected(self, vector: Array, count: int) -> list[Entry]:
        blocks, vector = self._blocks, np.array(vector, np.float32)
        squares = np.full((len(blocks), _BLOCK), np.inf, np.float32)
        for block, row in zip(blocks, squares, strict=True):
            block.estimate(vector, row)
        return [blocks[i // _BLOCK].entries[i % _BLOCK] for i in np.argpartition(squares.ravel(), count)[:count]]


def _changed(blocks: Sequence[_Block], changes: Mapping[int, Entry | None]) -> list[_Block]:
    """The blocks that lose somebody, and those that have room, are packed anew with the newcomers."""
    if not changes:
        return list(blocks)
    kept, loose = [], {}
    for block in blocks:
        if len(block.entries) == _BLOCK and block.by_key.keys().isdisjoint(changes.keys()):
            kept.append(block)
        else:
            loose.update(block.by_key)
    pairs = [(key, entry) for key, entry in {**loose, **changes}.items() if entry]
    return kept + [_Block(dict(pairs[start : start + _BLOCK])) for start in range(0, len(pairs), _BLOCK)]
