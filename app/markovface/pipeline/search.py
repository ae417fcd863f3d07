"""The bottom-up pass: the persons nearest to a face under GP-ASM's alignment, and a score for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from markovface.core.arrays import Array
from markovface.core.domain import Mode
from markovface.core.timing import stage
from markovface.pipeline.index import Entry, Index
from markovface.vision.matching.calibration import Scorer, Scores
from markovface.vision.matching.records import FaceFeatures

AUTO_STATES = 10  # also the fewest persons that a search looks at: the nearest, and enough rivals to score them


@dataclass(frozen=True)
class Query:
    """How a face is searched."""

    mode: Mode = Mode.MIXTURE
    shortlist: int | Literal["auto", "all"] = "auto"
    top_k: int = 5
    false_match_rate: float | None = None  # in place of the recognizer's own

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


def search(face: FaceFeatures, index: Index, scorer: Scorer, query: Query) -> Shortlist:
    """The index must hold somebody."""
    with stage("search"):
        size = len(index)
        entries, distances = index.nearest(face.vector, max(query.states(size), query.top_k, AUTO_STATES))
        return Shortlist(entries, distances, scorer.scores(face, [entry.features for entry in entries], size), size)
