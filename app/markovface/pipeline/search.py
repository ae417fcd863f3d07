"""The bottom-up pass: the persons nearest to a face under GP-ASM's alignment, and a score for each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import ndtri

from markovface.core.arrays import Array
from markovface.core.domain import Mode
from markovface.core.timing import stage
from markovface.pipeline.index import Entry, Index, Neighbours, ranked
from markovface.vision.matching.calibration import Scorer, Scores
from markovface.vision.matching.records import FaceFeatures

AUTO_STATES = 10  # also the fewest persons that a search looks at: the nearest, and enough rivals to score them
# Missed rivals make a face seem to stand out, so the scores of an approximate search are lowered by a margin, in
# standard deviations. For the narrowest walk among a million it is 1.5, where training faces gained 1.2 at most.
_LEAST_MARGIN = 0.5
_MARGIN_GROWTH = 0.16  # with the logarithm of the thinning


@dataclass(frozen=True)
class Query:
    """How a face is searched."""

    mode: Mode = Mode.MIXTURE
    shortlist: int | Literal["auto", "all"] = "auto"
    top_k: int = 5
    false_match_rate: float | None = None  # in place of the recognizer's own
    explain: bool = False  # whether the chain will be shown

    def states(self, persons: int) -> int:
        """The most states that the chain may have."""
        if self.mode is Mode.BOTTOM_UP:
            return 0
        if self.shortlist == "all":
            return persons
        return min(persons, AUTO_STATES if self.shortlist == "auto" else self.shortlist)


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The persons nearest to a face, nearest first."""

    face: FaceFeatures
    entries: Sequence[Entry]
    distances: Array
    scores: Scores
    size: int  # of the whole gallery
    margin: float = 0  # by which the scores have been lowered, after an approximate search

    def passes(self, scorer: Scorer, rate: float) -> bool:
        """Whether anybody's bottom-up score is within that false match rate."""
        return bool(scorer.significance(self.scores.values[:AUTO_STATES], self.size).max() >= -ndtri(rate))


@dataclass(frozen=True, eq=False)
class _Neighbourhood:
    """An `Index` of which only some persons can be found."""

    entries: Sequence[Entry]
    size: int
    efforts: int = 1

    def __len__(self) -> int:
        return self.size

    def nearest(self, vector: Array, count: int, effort: int = 0) -> Neighbours:
        thinning = self.size / len(self.entries)
        return ranked(self.entries, vector, count, thinning if thinning > 1 else None)


def around(faces: Sequence[FaceFeatures], index: Index) -> Index:
    """For several faces of one person, who is most likely new: an approximate index is searched once, for their mean.

    That finds them more surely than any one face would, and spares each face the hardest search.
    """
    if index.efforts == 1 or not (faces and len(index)):
        return index
    mean = np.mean([face.vector for face in faces], axis=0)
    return _Neighbourhood(index.nearest(mean, 2 * AUTO_STATES, 1).entries, len(index))


def search(face: FaceFeatures, index: Index, scorer: Scorer, query: Query, rate: float = 1) -> Shortlist:
    """The index must hold somebody. It makes the least effort that finds a match at the false match `rate`."""
    with stage("search"):
        size = len(index)
        for effort in range(index.efforts):
            entries, distances, thinning = index.nearest(
                face.vector, max(query.states(size), query.top_k, AUTO_STATES), effort
            )
            scores = scorer.scores(face, [entry.features for entry in entries], size)
            margin = 0 if thinning is None else _LEAST_MARGIN + _MARGIN_GROWTH * math.log(thinning)
            found = Shortlist(face, entries, distances, replace(scores, values=scores.values - margin), size, margin)
            if not margin or found.passes(scorer, rate):
                break
        return found
