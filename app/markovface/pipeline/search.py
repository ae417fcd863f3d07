"""The bottom-up pass: the persons nearest to a face under GP-ASM's alignment, and a score for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from scipy.special import ndtri

from markovface.core.arrays import Array
from markovface.core.domain import Mode
from markovface.core.timing import stage
from markovface.pipeline.index import Entry, Index
from markovface.vision.matching.calibration import Scorer, Scores
from markovface.vision.matching.records import FaceFeatures

AUTO_STATES = 10  # also the fewest persons that a search looks at: the nearest, and enough rivals to score them
# Missed rivals make a face seem to stand out. This is taken off the scores of a search that may have missed some.
_APPROXIMATION = 0.6  # standard deviations


@dataclass(frozen=True)
class Query:
    """How a face is searched."""

    mode: Mode = Mode.MIXTURE
    shortlist: int | Literal["auto", "all"] = "auto"
    top_k: int = 5
    false_match_rate: float | None = None  # in place of the recognizer's own
    thorough: bool = True  # whether an approximate index searches again, and harder, if it finds no match

    def states(self, persons: int) -> int:
        """The most states that the chain may have."""
        if self.mode is Mode.BOTTOM_UP:
            return 0
        if self.shortlist == "all":
            return persons
        return min(persons, AUTO_STATES if self.shortlist == "auto" else self.shortlist)


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The nearest persons, nearest first."""

    entries: Sequence[Entry]
    distances: Array
    scores: Scores
    size: int  # of the whole gallery


def search(face: FaceFeatures, index: Index, scorer: Scorer, query: Query, rate: float = 1) -> Shortlist:
    """The index must hold somebody. It makes the least effort that finds a match at the false match `rate`."""
    with stage("search"):
        size = len(index)
        for effort in range(index.efforts):
            entries, distances, exact = index.nearest(
                face.vector, max(query.states(size), query.top_k, AUTO_STATES), effort
            )
            scores = scorer.scores(face, [entry.features for entry in entries], size)
            if exact:
                break
            scores = replace(scores, values=scores.values - _APPROXIMATION)
            if not query.thorough or scorer.significance(scores.values[:AUTO_STATES], size).max() >= -ndtri(rate):
                break
        return Shortlist(entries, distances, scores, size)
