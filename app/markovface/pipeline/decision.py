"""Whether a face gets a name and, if not, why."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from markovface.core.arrays import Array
from markovface.core.domain import LOW_QUALITY, Reason
from markovface.pipeline.search import AUTO_STATES
from markovface.vision.matching.calibration import Scorer
from markovface.vision.matching.records import FaceFeatures, PersonFeatures

# Leads over the next person, in standard deviations of strangers' scores. A training person who is enrolled twice, from
# different photos, gets scores that differ by less than the first in about 19 searches of 20.
_CLEAR_LEAD = 2.5  # over somebody who would also be a match, or twice as much as they are past the threshold
_LEAST_LEAD = 0.3  # over anybody


@dataclass(frozen=True, eq=False)
class Verdict:
    """About some persons in a given order, of whom only the first can be the match."""

    confidences: Array
    rates: Array  # for each, the share of strangers who get such a score
    reason: Reason | None  # why the first is not the match


@dataclass(frozen=True, eq=False)
class Decision:
    """Accepts a name only if few enough strangers would get its score, and nobody else is as likely."""

    scorer: Scorer
    false_match_rate: float

    def verdict(
        self, face: FaceFeatures, persons: Sequence[PersonFeatures], scores: Array, size: int, rate: float | None = None
    ) -> Verdict:
        """`persons` are ranked, each with their score, and from a gallery of `size`."""
        significance, rate = self.scorer.significance(scores, size), rate or self.false_match_rate
        rates = ndtr(-significance)
        # Each name competes with the leading others and with "a stranger". None is surer than one ranked above it.
        log_odds = np.minimum.accumulate(self.scorer.log_odds(significance))
        confidences = np.exp(log_odds - np.logaddexp.reduce(np.r_[log_odds[:AUTO_STATES], 0]))

        accepted, reason, others = rates[0] <= rate, None, slice(1, AUTO_STATES)
        rival = persons[1 + int(scores[others].argmax())] if size > 1 else None
        if rival and self._has_rival(face, persons[0], rival, rate / size, accepted=accepted):
            reason = Reason.AMBIGUOUS
        elif not accepted:
            reason = Reason.LOW_QUALITY if face.quality < LOW_QUALITY else Reason.NOT_ALIKE
        elif (scores[0] - scores[others] < np.where(rates[others] <= rate, _CLEAR_LEAD, _LEAST_LEAD)).any():
            reason = Reason.AMBIGUOUS
        return Verdict(confidences, rates, reason)

    def stranger_rate(self, face: FaceFeatures, person: PersonFeatures) -> float:
        """The share of strangers who would be as like this one person. The face passes as them at any higher rate."""
        return float(ndtr(-self._significance_alone(face, person)))

    def _has_rival(
        self, face: FaceFeatures, first: PersonFeatures, second: PersonFeatures, rate: float, *, accepted: bool
    ) -> bool:
        """Whether the second would be a match if the first were not enrolled, and the first has no clear lead.

        Each is scored alone, since in one gallery two who are very like the face lower each other's scores.
        """
        rival = self._significance_alone(face, second)
        if (past_threshold := rival + ndtri(rate)) < 0:
            return False
        return not accepted or self._significance_alone(face, first) - rival < max(_CLEAR_LEAD, 2 * past_threshold)

    def _significance_alone(self, face: FaceFeatures, person: PersonFeatures) -> float:
        return float(self.scorer.significance(self.scorer.scores(face, [person], 1).values, 1)[0])
