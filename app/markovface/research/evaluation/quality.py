"""How well `quality.score` predicts a miss."""

from collections.abc import Sequence

import numpy as np

from markovface.research.evaluation.experiment import Search
from markovface.research.evaluation.results import QualityResults

_REJECTED = 0.2


def rejection(clean: Sequence[Search], conditions: Sequence[Sequence[Search]]) -> QualityResults | None:
    """The clean probes count once for each condition. A photo without a face has no score, and is left out."""
    mixed = [s for poor in conditions for s in (*clean, *poor) if s.mated and s.quality is not None]
    if not mixed:
        return None
    missed = np.array([not search.named_rightly for search in sorted(mixed, key=lambda search: search.quality or 0)])
    rejected = int(_REJECTED * len(missed))
    return QualityResults(
        searches=len(missed),
        missed=round(100 * float(missed.mean()), 1),
        missed_after=round(100 * float(missed[rejected:].mean()), 1),
        least_possible=round(100 * max(int(missed.sum()) - rejected, 0) / (len(missed) - rejected), 1),
    )
