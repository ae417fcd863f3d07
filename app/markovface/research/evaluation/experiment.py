"""Shows each probe to every experiment in turn, so that it is observed once and memory does not grow with photos."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from markovface.core.domain import DetectorKind, Progress
from markovface.core.parallel import each
from markovface.pipeline.confirming import identify_all
from markovface.pipeline.engine import Engine
from markovface.pipeline.finder import Findings
from markovface.pipeline.observation import FaceObservation
from markovface.pipeline.recognizer import Identification
from markovface.pipeline.search import Query
from markovface.research.datasets import Row
from markovface.research.evaluation.photos import Read, Reading
from markovface.research.evaluation.subjects import Gallery

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_DEFAULT = Query(top_k=1)


@dataclass(frozen=True, slots=True)
class Search:
    """What came of one search. A photo without a usable face is a miss, and names nobody."""

    person: str
    mated: bool  # whether the person is enrolled
    right: bool = False  # whether they are the first candidate
    accepted: bool = False  # whether the first candidate is the match
    confidence: float = 0
    quality: float | None = None  # None if no face was found

    @property
    def named_rightly(self) -> bool:
        return self.right and self.accepted


@dataclass(frozen=True, eq=False)
class Probe:
    """A photo that has been observed, and can be searched in any gallery. Use it from one thread."""

    reading: Reading
    observation: FaceObservation | None
    engine: Engine

    @classmethod
    def observe(cls, reading: Reading, engine: Engine) -> "Probe":
        return cls(reading, engine.observer.observe(reading.face) if reading.face else None, engine)

    @property
    def person(self) -> str:
        return self.reading.row.person

    def identify(self, gallery: Gallery, query: Query) -> Identification | None:
        face, persons = self.reading.face, (gallery.index, gallery.model_of)
        if face and self.observation and self.observation.features:
            return self.engine.recognizer.identify(self.observation, face.marks, *persons, query)
        found = identify_all(Findings([face] if face else [], self.reading.doubtful), self.engine, *persons, query)
        return found[0][1] if found else None

    def search(self, gallery: Gallery, query: Query = _DEFAULT) -> Search:
        mated, found = self.person in gallery.subjects, self.identify(gallery, query)
        quality = found.face.quality.score if found else None
        if not (found and found.candidates):
            return Search(self.person, mated, quality=quality)
        first = found.candidates[0]
        return Search(self.person, mated, first.entry.id == self.person, bool(found.match), first.confidence, quality)


class Experiment(ABC, Generic[K, V]):
    """Measures something of each probe. `tally` holds the values of each case, in the order of the probes."""

    def __init__(self) -> None:
        self.tally: defaultdict[K, list[V]] = defaultdict(list)

    @abstractmethod
    def measure(self, probe: Probe, rng: np.random.Generator) -> Iterable[tuple[K, V]]:
        """Cases and their values. Several threads call this at once."""


@dataclass(frozen=True, eq=False)
class Bench:
    """Runs experiments with one kind of features."""

    engine: Engine
    seed: int
    progress: Progress

    @property
    def detector(self) -> DetectorKind:
        finder = self.engine.finder
        return finder.kind

    def run(
        self, experiments: Sequence[Experiment[Any, Any]], rows: Sequence[Row], read: Read, description: str
    ) -> list[str]:
        """Fills the tallies, and returns why any photos had no aligned face."""

        def measure(number: int) -> tuple[str | None, list[list[tuple[Any, Any]]]]:
            probe = Probe.observe(read(rows[number]), self.engine)
            # A generator of its own for each, so that every kind of features meets the same random galleries.
            values = [list(one.measure(probe, np.random.default_rng([self.seed, number]))) for one in experiments]
            return probe.reading.problem, values

        measured = each(measure, range(len(rows)), self.progress, description)
        for _, values in measured:
            for experiment, pairs in zip(experiments, values, strict=True):
                for case, value in pairs:
                    experiment.tally[case].append(value)
        return [problem for problem, _ in measured if problem]
