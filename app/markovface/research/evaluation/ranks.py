"""Figures 4 and 5 of Zhao and Chua, and the ablation: at which rank each method puts the right person."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from markovface.core.arrays import Array
from markovface.core.domain import Mode
from markovface.core.limits import MAX_STATES
from markovface.pipeline.gallery import Entry, Gallery
from markovface.pipeline.recognizer import Identification, ModelOf, Query, Recognizer
from markovface.research.evaluation.subjects import Reading
from markovface.vision.asm.general import Alignment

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


def ranks(probe: Reading, recognizer: Recognizer, gallery: Gallery, model_of: ModelOf) -> dict[str, float]:
    """Infinite where the person is not among the first DEPTH, or no face was found."""

    def search(face: Alignment | None, query: Query) -> Identification | None:
        return recognizer.identify(face, gallery, model_of, query) if face else None

    def rank(entries: Iterable[Entry]) -> float:
        return next((place for place, entry in enumerate(entries, 1) if entry.id == probe.person), math.inf)

    most = DEPTH if recognizer.extractor.neural else MAX_STATES  # each state costs a network a pass
    found = {
        name: search(probe.usable(recognizer), query)
        for name, query in CURVES.items()
        if query.states(MAX_STATES) <= most
    }
    if probe.manual:
        found[MANUAL] = search(probe.manual, CURVES["GP-ASM"])
    result = {name: rank(c.entry for c in one.candidates) if one else math.inf for name, one in found.items()}

    result |= dict.fromkeys(ABLATION, math.inf)
    if (paper := found["paper, top 10"]) and (top_down := paper.top_down):
        chain = top_down.chain
        keys: list[Array] = [chain.distances.diagonal(), -chain.limit, chain.combined_distances]
        for name, key in zip(ABLATION, keys, strict=True):
            result[name] = rank(top_down.states[i] for i in np.argsort(key, kind="stable"))
    return result


def curve(probes: Sequence[dict[str, float]], method: str) -> list[float]:
    """The percentage of probes with the right person at or above each rank."""
    found = np.array([probe[method] for probe in probes if method in probe])
    return [round(100 * float(np.mean(found <= rank)), 1) for rank in range(1, DEPTH + 1)]
