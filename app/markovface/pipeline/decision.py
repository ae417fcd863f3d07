"""Whether a face gets a name and, if not, why."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from markovface.core.arrays import Array
from markovface.core.domain import Reason
from markovface.pipeline.search import AUTO_STATES
from markovface.vision.matching.calibration import Scorer
from markovface.vision.matching.records import FaceFeatures, PersonFeatures

LOW_QUALITY = 0.5  # below this score, a face is missed more often than not
# Leads over the next person, in standard deviations of strangers' scores. A training person who is enrolled twice, from
# different photos, gets scores that differ by less than the first in 95 searches of 100, and with SFace in 99.
_CLEAR_LEAD = 2.5  # over somebody who would also be a match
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

        leads, reason = scores[0] - scores[1:AUTO_STATES], None
        if rates[0] <= rate:
            needed = np.where(rates[1:AUTO_STATES] <= rate, _CLEAR_LEAD, _LEAST_LEAD)
            reason = Reason.AMBIGUOUS if (leads < needed).any() else None
        elif size > 1 and all(self.stranger_rate(face, person) <= rate / size for person in persons[1::-1]):
            reason = Reason.AMBIGUOUS  # each would be a match, but for the other being so like the face too
        else:
            reason = Reason.LOW_QUALITY if face.quality < LOW_QUALITY else Reason.NOT_ALIKE
        return Verdict(confidences, rates, reason)

    def stranger_rate(self, face: FaceFeatures, person: PersonFeatures) -> float:
        """The share of strangers who would be as like this one person. The face passes as them at any higher rate."""
        return float(ndtr(-self.scorer.significance(self.scorer.scores(face, [person], 1).values, 1)[0]))
