"""How often an enrollment accepts somebody else's photo, or refuses a person's own."""

from collections.abc import Iterator

import numpy as np

from markovface.pipeline.membership import Membership
from markovface.research.evaluation.experiment import Experiment, Probe
from markovface.research.evaluation.rates import Trial, rate
from markovface.research.evaluation.results import EnrollmentResults
from markovface.research.evaluation.subjects import Gallery, Subject, drawn
from markovface.vision.matching.pooling import FeatureSums

_OTHERS = 5  # under whose names each photo is sent
_LEAST_FIRST_PHOTOS = 3  # with fewer, no photos outnumber an outsider


class EnrollmentChecks(Experiment[str, Trial]):
    """Sends each probe to persons who have only their first photo stored, and among a new person's first photos."""

    def __init__(self, gallery: Gallery, membership: Membership) -> None:
        super().__init__()
        self._gallery, self._membership = gallery, membership

    def measure(self, probe: Probe, rng: np.random.Generator) -> Iterator[tuple[str, Trial]]:
        seen = probe.observation
        if not (seen and seen.aligned and seen.is_face and (face := seen.features)):
            return  # it is refused before these checks

        def passes_as(subject: Subject) -> bool:
            stored = FeatureSums.of(subject.samples[0].features, pooled=self._membership.pooled)
            return not self._membership.not_passing([face], stored)

        if own := self._gallery.subjects.get(probe.person):
            yield "own refused", (probe.person, not passes_as(own))
        others = self._gallery.others(probe.person)
        for other in drawn(others, _OTHERS, rng):
            yield "others accepted", (probe.person, passes_as(other))
        for other in drawn([subject for subject in others if len(subject.samples) >= _LEAST_FIRST_PHOTOS], 1, rng):
            photos = [*(sample.features for sample in other.samples[:-1]), face]
            yield "outsider caught", (probe.person, len(photos) - 1 in self._membership.outsiders(photos))

    def results(self) -> EnrollmentResults | None:
        if not self.tally:
            return None
        refused = [
            (subject.name, bool(self._membership.outsiders([sample.features for sample in subject.samples])))
            for subject in self._gallery.subjects.values()
            if len(subject.samples) > 1
        ]
        return EnrollmentResults(
            others_accepted=rate(self.tally["others accepted"]),
            own_refused=rate(self.tally["own refused"]),
            first_photos_refused=rate(refused),
            outsider_caught=rate(self.tally["outsider caught"]),
        )
