"""Two fixed galleries, at three false match rates."""

import itertools
from collections.abc import Iterator

import numpy as np

from markovface.core.domain import Mode
from markovface.pipeline.search import Query
from markovface.research.evaluation.experiment import Experiment, Probe, Search
from markovface.research.evaluation.rates import errors
from markovface.research.evaluation.results import FixedErrors, FixedGallery
from markovface.research.evaluation.subjects import Gallery

_MODES = (Mode.MIXTURE, Mode.BOTTOM_UP)
_RATES = (0.1, 0.01, 0.001)

Case = tuple[FixedGallery, Mode, float]


class FixedGalleries(Experiment[Case, Search]):
    """Each photo is searched once in each: the whole gallery, and every second person with the rest as strangers."""

    def __init__(self, gallery: Gallery) -> None:
        super().__init__()
        self._galleries: dict[FixedGallery, Gallery] = {"whole": gallery}
        if len(gallery.subjects) > 1:
            self._galleries["every second person"] = Gallery(list(gallery.subjects.values())[::2])

    def measure(self, probe: Probe, rng: np.random.Generator) -> Iterator[tuple[Case, Search]]:
        for (name, gallery), mode, rate in itertools.product(self._galleries.items(), _MODES, _RATES):
            yield (name, mode, rate), probe.search(gallery, Query(mode, top_k=1, false_match_rate=rate))

    def results(self) -> list[FixedErrors]:
        return [
            FixedErrors(gallery=gallery, mode=mode, false_match_rate=100 * rate, **errors(searches))
            for (gallery, mode, rate), searches in self.tally.items()
        ]
