"""Misses (FNIR) against strangers named (FPIR), in random galleries of several sizes."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from markovface.core.domain import Mode
from markovface.pipeline.search import Query
from markovface.research.evaluation.experiment import Experiment, Probe, Search
from markovface.research.evaluation.rates import errors
from markovface.research.evaluation.results import OpenSet, Reliability
from markovface.research.evaluation.subjects import Gallery, drawn

_SIZES = (1, 3, 10, 30, 100, 300, 1000, 3000, 10_000)
_FPIRS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50)  # percent
_CONFIDENCES = (0, 10, 30, 50, 70, 90, 99, 100)
_STRANGER_SEARCHES = 2  # for each photo and size

Case = tuple[int, Mode]


class RandomGalleries(Experiment[Case, Search]):
    """Searches each photo with and without its person.

    If `stand_ins`, the only strangers are the enrolled persons in turn, so the largest gallery is one short.
    """

    def __init__(self, gallery: Gallery, *, stand_ins: bool) -> None:
        super().__init__()
        largest = max(1, len(gallery.subjects) - stand_ins)
        self._gallery, self._sizes = gallery, [*(size for size in _SIZES if 1.5 * size < largest), largest]

    def measure(self, probe: Probe, rng: np.random.Generator) -> Iterator[tuple[Case, Search]]:
        own, others = self._gallery.subjects.get(probe.person), self._gallery.others(probe.person)
        # `paper` would cost a network ten passes in each of thousands of searches.
        modes = [mode for mode in Mode if mode is not Mode.PAPER or not probe.engine.recognizer.reranker.costly]
        for size in self._sizes:
            strange = 0 if size > len(others) else 1 if size == len(others) else _STRANGER_SEARCHES
            for fixed in ([[own]] if own else []) + [[]] * strange:
                gallery = Gallery(fixed + drawn(others, size - len(fixed), rng))
                for mode in modes:
                    yield (size, mode), probe.search(gallery, Query(mode, top_k=1))

    def results(self) -> list[OpenSet]:
        return [
            OpenSet(mode=mode, size=size, curve=_curve(searches), **errors(searches))
            for (size, mode), searches in self.tally.items()
        ]

    def reliability(self) -> Iterator[Reliability]:
        found = (searches for (_, mode), searches in self.tally.items() if mode is Mode.MIXTURE)
        chosen = [search for searches in found for search in searches if search.confidence > 0]
        if not any(search.mated for search in chosen):
            return
        confidence, right, mated = np.array([(s.confidence, s.right, s.mated) for s in chosen]).T
        weights = 1 / np.bincount(mated.astype(int))[mated.astype(int)]
        for low, high in itertools.pairwise(_CONFIDENCES):
            if (inside := (low < 100 * confidence) & (100 * confidence <= high)).any():
                claimed, truth = (
                    round(100 * np.average(x[inside], weights=weights[inside]), 1) for x in (confidence, right)
                )
                yield Reliability(low=low, high=high, mean_confidence=claimed, right=truth, searches=int(inside.sum()))


def _curve(searches: Sequence[Search]) -> list[tuple[float, float]]:
    """The misses at the confidence that lets each share of strangers through."""
    own = np.array([s.confidence if s.right else -1 for s in searches if s.mated])
    strangers = sorted((s.confidence for s in searches if not s.mated), reverse=True)
    cuts = {fpir: cut for fpir in _FPIRS if (cut := int(len(strangers) * fpir / 100)) and len(own)}
    return [(fpir, round(100 * float(np.mean(own <= strangers[cut])), 2)) for fpir, cut in cuts.items()]
