"""Figures 4 and 5 of Zhao and Chua, and the ablation: at which rank each method puts the right person."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from markovface.core.arrays import Array
from markovface.core.domain import Mode
from markovface.core.limits import MAX_STATES
from markovface.pipeline.fitting import aligned_face
from markovface.pipeline.index import Entry
from markovface.pipeline.search import Query
from markovface.research.evaluation.experiment import Experiment, Probe
from markovface.research.evaluation.subjects import Gallery

DEPTH = 10
CURVES = {
    "GP-ASM": Query(Mode.BOTTOM_UP, top_k=DEPTH),
    "paper, top 5": Query(Mode.PAPER, 5, DEPTH),
    "paper, top 10": Query(Mode.PAPER, 10, DEPTH),
    "paper, all": Query(Mode.PAPER, MAX_STATES, DEPTH),
    "mixture": Query(Mode.MIXTURE, top_k=DEPTH),
}
MANUAL = "manual landmarks"
ABLATION = ("d_ii alone", "π alone", "both")


class Ranks(Experiment[str, float]):
    """A rank is infinite where the person is not among the first DEPTH, or no face was found."""

    def __init__(self, gallery: Gallery) -> None:
        super().__init__()
        self._gallery = gallery

    def measure(self, probe: Probe, rng: np.random.Generator) -> Iterator[tuple[str, float]]:
        if probe.person not in self._gallery.subjects:
            return

        def rank(entries: Iterable[Entry]) -> float:
            return next((place for place, entry in enumerate(entries, 1) if entry.id == probe.person), math.inf)

        most = DEPTH if probe.engine.recognizer.reranker.costly else MAX_STATES
        found = {name: probe.identify(self._gallery, q) for name, q in CURVES.items() if q.states(MAX_STATES) <= most}
        if manual := probe.reading.manual:
            labelled = Probe.observe(replace(probe.reading, face=aligned_face(manual)), probe.engine)
            found[MANUAL] = labelled.identify(self._gallery, CURVES["GP-ASM"])
        for name, one in found.items():
            yield name, rank(candidate.entry for candidate in one.candidates) if one else math.inf

        if (paper := found["paper, top 10"]) and (top_down := paper.top_down):
            chain = top_down.chain
            keys: list[Array] = [chain.distances.diagonal(), -chain.limit, chain.combined_distances]
            for name, key in zip(ABLATION, keys, strict=True):
                yield name, rank(top_down.states[i] for i in np.argsort(key, kind="stable"))
        else:
            yield from ((name, math.inf) for name in ABLATION)

    def curves(self) -> dict[str, list[float]]:
        """The percentage of probes with the right person at or above each rank."""
        return {method: self._curve(method) for method in (*CURVES, MANUAL) if method in self.tally}

    def ablation(self) -> dict[str, float]:
        return {method: self._curve(method)[0] for method in ABLATION if method in self.tally}

    def _curve(self, method: str) -> list[float]:
        found = np.array(self.tally[method])
        return [round(100 * float(np.mean(found <= rank)), 1) for rank in range(1, DEPTH + 1)]
