"""Every photo against everybody who is enrolled, with the service's default settings."""

from collections.abc import Iterator, Set
from dataclasses import replace

import numpy as np

from markovface.research.evaluation.experiment import Experiment, Probe, Search
from markovface.research.evaluation.rates import errors
from markovface.research.evaluation.results import Errors
from markovface.research.evaluation.subjects import Gallery


class WholeGallery(Experiment[str, Search]):
    """Its cases are the photos' `group`s.

    `mates` should be in the gallery: one who could not be enrolled is missed. If `stand_ins`, each of them also
    plays a stranger in the gallery of all the others.
    """

    def __init__(self, gallery: Gallery, mates: Set[str], *, stand_ins: bool) -> None:
        super().__init__()
        self._gallery, self._mates, self._stand_ins = gallery, mates, stand_ins

    def measure(self, probe: Probe, rng: np.random.Generator) -> Iterator[tuple[str, Search]]:
        group, mated = probe.reading.row.group, probe.person in self._mates
        yield group, replace(probe.search(self._gallery), mated=mated)
        if mated and self._stand_ins and (others := self._gallery.others(probe.person)):
            yield group, probe.search(Gallery(others))

    @property
    def searches(self) -> list[Search]:
        return [search for searches in self.tally.values() for search in searches]

    def results(self) -> Errors | None:
        return Errors(**errors(self.searches)) if self.tally else None
