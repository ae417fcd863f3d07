"""Misses (FNIR) against strangers named (FPIR), in random galleries of several sizes."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

from markovface.core.arrays import Array
from markovface.core.domain import Mode
from markovface.pipeline.gallery import Entry, Gallery
from markovface.pipeline.recognizer import ModelOf, Query, Recognizer
from markovface.research.evaluation.results import OpenSet, Rate, Reliability
from markovface.research.evaluation.subjects import Reading

_SIZES = (1, 3, 10, 30, 100, 300, 1000, 3000, 10_000)
_FPIRS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50)  # percent
_CONFIDENCES = (0, 10, 30, 50, 70, 90, 99, 100)
_STRANGER_SEARCHES = 2  # for each photo and size
_RESAMPLES = 1000


@dataclass(frozen=True)
class Search:
    mode: Mode
    size: int
    person: str
    mated: bool
    right: bool
    confidence: float
    accepted: bool


def gallery_sizes(persons: int, *, strangers: bool) -> list[int]:
    """Without photos of strangers, each enrolled person plays one in turn, so the largest gallery is one short."""
    largest = persons if strangers else max(1, persons - 1)
    return [*(size for size in _SIZES if 1.5 * size < largest), largest]


def modes(recognizer: Recognizer) -> list[Mode]:
    """`paper` would cost a network ten passes in each of thousands of searches."""
    return [mode for mode in Mode if mode is not Mode.PAPER or not recognizer.extractor.neural]


def searches(
    probe: Reading,
    recognizer: Recognizer,
    entries: Sequence[Entry],
    model_of: ModelOf,
    sizes: Sequence[int],
    rng: np.random.Generator,
) -> Iterator[Search]:
    """In galleries with and without the probe's person. A photo without a face is a miss, and names nobody."""
    own = [entry for entry in entries if entry.id == probe.person]
    others = [entry for entry in entries if entry.id != probe.person]
    vector = recognizer.vectors([face])[0] if (face := probe.usable(recognizer)) else None
    for size in sizes:
        strange = 0 if size > len(others) else 1 if size == len(others) else _STRANGER_SEARCHES
        for fixed in [own] * len(own) + [[]] * strange:
            gallery = Gallery(fixed + [others[i] for i in rng.permutation(len(others))[: size - len(fixed)]])
            for mode in modes(recognizer):
                outcome = False, 0.0, False
                if face:
                    found = recognizer.identify(face, gallery, model_of, Query(mode, top_k=1), vector)
                    outcome = (
                        found.candidates[0].entry.id == probe.person,
                        found.candidates[0].confidence,
                        found.accepted,
                    )
                yield Search(mode, size, probe.person, bool(fixed), *outcome)


def summary(found: Sequence[Search], mode: Mode, size: int) -> OpenSet:
    mates, strangers = ([s for s in found if (s.mode, s.size, s.mated) == (mode, size, m)] for m in (True, False))
    own = np.array([s.confidence if s.right else -1 for s in mates])
    ordered = sorted((s.confidence for s in strangers), reverse=True)
    cuts = {fpir: int(len(ordered) * fpir / 100) for fpir in _FPIRS}
    return OpenSet(
        mode=mode,
        size=size,
        fnir=_rate(mates, np.array([not (s.right and s.accepted) for s in mates])),
        wrong_name=_rate(mates, np.array([s.accepted and not s.right for s in mates])),
        fpir=_rate(strangers, np.array([s.accepted for s in strangers])) if strangers else None,
        curve=[(fpir, round(100 * float(np.mean(own <= ordered[cut])), 2)) for fpir, cut in cuts.items() if cut],
    )


def reliability(found: Sequence[Search]) -> Iterator[Reliability]:
    chosen = [search for search in found if search.mode is Mode.MIXTURE and search.confidence > 0]
    confidence, right, mated = np.array([(s.confidence, s.right, s.mated) for s in chosen]).reshape(-1, 3).T
    weights = 1 / np.bincount(mated.astype(int))[mated.astype(int)]
    for low, high in itertools.pairwise(_CONFIDENCES):
        if (inside := (low < 100 * confidence) & (100 * confidence <= high)).any():
            claimed, truth = (
                round(100 * np.average(x[inside], weights=weights[inside]), 1) for x in (confidence, right)
            )
            yield Reliability(low=low, high=high, mean_confidence=claimed, right=truth, searches=int(inside.sum()))


def _rate(found: Sequence[Search], events: Array) -> Rate:
    """One person's photos are not independent, so the interval resamples persons.

    That interval collapses when events are very few, so it is widened to Wilson's where that is wider.
    """
    persons = np.unique([search.person for search in found], return_inverse=True)[1]
    hits, trials = np.bincount(persons, events), np.bincount(persons)
    draws = np.random.default_rng(0).integers(len(trials), size=(_RESAMPLES, len(trials)))
    low, high = np.quantile(hits[draws].sum(axis=1) / trials[draws].sum(axis=1), [0.025, 0.975])
    wilson = binomtest(int(events.sum()), len(events)).proportion_ci(method="wilson")
    value, low, high = (round(100 * float(x), 2) for x in (events.mean(), min(low, wilson.low), max(high, wilson.high)))
    return Rate(percent=value, low=low, high=high, searches=len(events))
