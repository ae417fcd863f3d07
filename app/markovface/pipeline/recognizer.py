"""From an aligned face to ranked persons: bottom-up with GP-ASM, then top-down with the D-ASMs of a shortlist."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from markovface.core.arrays import Array, Model
from markovface.core.domain import Mode
from markovface.core.timing import stage
from markovface.pipeline.fit_evidence import FitJudge, local_appearance
from markovface.pipeline.gallery import Entry, Gallery, PersonFeatures
from markovface.vision.asm.discriminative import PersonalParts, PersonPrior
from markovface.vision.asm.general import Alignment, GeneralModel
from markovface.vision.features.base import Extractor
from markovface.vision.markov.chain import Chain, paper_chain
from markovface.vision.markov.decision import RIVALS, Decision, rival_distances
from markovface.vision.markov.mixture import Fusion, mixture_chain, top_down_evidence

Shortlist = int | Literal["auto", "all"]

AUTO_STATES = 10
_BATCH = 32  # D-ASMs in memory at a time
_CONTENDER = 2.5  # log odds behind the leader, within which the top-down pass can still turn the ranking


@dataclass(frozen=True, eq=False)
class PersonModel(Model):
    """A person's D-ASM, and what its fit is judged against. It is only needed once the person is shortlisted."""

    parts: PersonalParts
    signature: Array


ModelOf = Callable[[Entry], PersonModel]


@dataclass(frozen=True, eq=False)
class Calibration(Model):
    decision: Decision
    fusion: Fusion
    own_limits: Array  # by number of samples, from one: a distance that a person's own photos seldom pass


@dataclass(frozen=True)
class Query:
    mode: Mode = Mode.MIXTURE
    shortlist: Shortlist = "auto"
    top_k: int = 5

    def states(self, persons: int) -> int:
        """The most states that the chain may have."""
        if self.mode is Mode.BOTTOM_UP:
            return 0
        if self.shortlist == "all":
            return persons
        return min(persons, AUTO_STATES if self.shortlist == "auto" else self.shortlist)


@dataclass(frozen=True, eq=False)
class BottomUp:
    """The nearest persons under GP-ASM's alignment, nearest first."""

    entries: Sequence[Entry]
    distances: Array
    spreads: Array  # within Decision.spread_range
    margins: Array  # see Decision.margins


@dataclass(frozen=True)
class Candidate:
    entry: Entry
    confidence: float
    distance: float
    initial_probability: float | None = None
    probability: float | None = None
    combined_distance: float | None = None


@dataclass(frozen=True, eq=False)
class TopDown:
    """The chain over a shortlist, in bottom-up order, with each state's alignment."""

    states: Sequence[Entry]
    shapes: Array  # (n, 76, 2) in the face's frame
    chain: Chain
    evidence: Array  # (n, k); k is zero in `paper` mode


@dataclass(frozen=True, eq=False)
class Identification:
    alignment: Alignment  # the first candidate's, if a D-ASM ran
    candidates: Sequence[Candidate] = ()
    accepted: bool = False  # whether the first candidate is a match
    top_down: TopDown | None = None


@dataclass(frozen=True, eq=False)
class Recognizer:
    general: GeneralModel
    prior: PersonPrior
    judge: FitJudge
    extractor: Extractor
    calibration: Calibration
    false_match_rate: float

    def vectors(self, alignments: Sequence[Alignment]) -> Array:
        return np.concatenate([self.extractor.extract(a.frame, a.shape[None]) for a in alignments])

    def learn(self, samples: Iterable[Alignment]) -> tuple[PersonFeatures, PersonModel]:
        """Only one sample's maps are in memory at a time."""
        measured = [(self.vectors([s])[0], s.shape, local_appearance(s, self.prior)) for s in samples]
        vectors, shapes, seen = map(np.array, zip(*measured, strict=True))
        parts = self.prior.train(shapes, seen.reshape(len(seen), len(self.prior.levels), shapes.shape[1], -1))
        return PersonFeatures.of(vectors, self.extractor), PersonModel(parts, self.judge.signature(seen))

    def is_somebody_else(self, vector: Array, person: PersonFeatures) -> bool:
        """Photos from one sitting say little about other days, so they count as fewer samples."""
        limits, varied = self.calibration.own_limits, self.calibration.decision.spread_range[1]
        samples = 1 + (person.samples - 1) * min(1, person.spread / varied) ** 2
        return bool(person.distances(vector[None])[0] > np.interp(samples - 1, np.arange(len(limits)), limits))

    def passes_as(self, vector: Array, person: PersonFeatures, rate: float | None = None) -> bool:
        """The bottom-up verdict in a gallery of this person alone."""
        decision = self.calibration.decision
        margin = decision.margins(1, person.distances(vector[None]), np.zeros(1), np.array([person.spread]))
        return bool(margin[0] > decision.required_margin(1, rate or self.false_match_rate))

    def identify(
        self, face: Alignment, gallery: Gallery, model_of: ModelOf, query: Query, vector: Array | None = None
    ) -> Identification:
        """`vector` is the face's, if the caller already has it."""
        if not gallery or (face.partial and not self.extractor.neural):
            return Identification(face)
        decision, fusion, size = self.calibration.decision, self.calibration.fusion, len(gallery)
        ranked = self.bottom_up(face, gallery, max(query.states(size), query.top_k), vector)
        order, margins, top_down, count = np.arange(len(ranked.entries)), ranked.margins.copy(), None, 0
        if query.mode is not Mode.BOTTOM_UP and not face.partial:
            with stage("chain"):
                top_down = self.top_down(face, ranked, model_of, query)
            count = len(top_down.states)
            if query.mode is Mode.PAPER:
                order[:count] = np.argsort(top_down.chain.combined_distances, kind="stable")
            else:
                order[:count] = fusion.ranking(ranked.distances[:count], top_down.evidence)
            if query.mode is Mode.MIXTURE and not self.extractor.neural:
                spreads = ranked.spreads[:count]
                margins[:count] = fusion.margins(margins[:count], top_down.evidence, spreads, decision, size)
            face = Alignment(face.frame, top_down.shapes[order[0]])

        several = np.array([entry.features.samples > 1 for entry in ranked.entries])
        confidences = decision.confidences(margins[order], several[order])
        candidates = []
        for i, confidence in zip(order[: query.top_k], confidences, strict=False):
            candidate = Candidate(ranked.entries[i], float(confidence), float(ranked.distances[i]))
            candidates.append(_in_chain(candidate, top_down.chain, i) if top_down and i < count else candidate)
        accepted = margins[order[0]] > decision.required_margin(size, self.false_match_rate)
        return Identification(face, candidates, bool(accepted), top_down)

    def bottom_up(self, face: Alignment, gallery: Gallery, count: int, vector: Array | None = None) -> BottomUp:
        """At least `count` persons, if the gallery has as many."""
        with stage("features"):
            vector = self.vectors([face])[0] if vector is None else vector
        with stage("search"):
            entries, distances = gallery.nearest(vector, max(count, RIVALS + 1))
        decision = self.calibration.decision
        spreads = np.array([entry.features.spread for entry in entries])
        margins = decision.margins(len(gallery), distances, rival_distances(distances), spreads)
        return BottomUp(entries, distances, spreads.clip(*decision.spread_range), margins)

    def top_down(self, face: Alignment, ranked: BottomUp, model_of: ModelOf, query: Query) -> TopDown:
        sharpness = self.calibration.decision.slope
        first = ranked.distances[: query.states(len(ranked.entries))]
        if query.mode is Mode.MIXTURE and query.shortlist == "auto":
            first = first[: self._contenders(ranked, len(first))]
        states = ranked.entries[: len(first)]
        if len(states) == 1 and query.mode is Mode.MIXTURE and self.extractor.neural:
            shapes = self.prior.assemble(model_of(states[0]).parts).search(face.frame, face.shape)[None]
            chain = mixture_chain(first, first[None], sharpness)
            return TopDown(states, shapes, chain, top_down_evidence(first, chain, np.empty((1, 0))))

        batches = (states[i : i + _BATCH] for i in range(0, len(states), _BATCH))
        fitted = (self._fit(face, [model_of(state) for state in batch], query.mode) for batch in batches)
        shapes, vectors, measures = map(np.concatenate, zip(*fitted, strict=True))
        distances = np.stack([state.features.distances(vectors) for state in states], axis=1)
        if query.mode is Mode.PAPER:
            return TopDown(states, shapes, paper_chain(first, distances), measures)
        chain = mixture_chain(first, distances, sharpness)
        return TopDown(states, shapes, chain, top_down_evidence(first, chain, measures))

    def _contenders(self, ranked: BottomUp, most: int) -> int:
        """How many could still win. A network's pass is not spent on the order of persons who cannot be a match."""
        reach = _CONTENDER / self.calibration.decision.slope
        near = ranked.distances[:most] - ranked.distances[0] <= reach
        if self.extractor.neural:
            near &= ranked.margins[:most] > -reach
        return int(np.flatnonzero(near).max(initial=0)) + 1

    def _fit(self, face: Alignment, persons: Sequence[PersonModel], mode: Mode) -> tuple[Array, Array, Array]:
        """Each person's alignment of the face, the features under it, and the measures of its fit."""
        models = [self.prior.assemble(person.parts) for person in persons]
        shapes = np.array([model.search(face.frame, face.shape) for model in models])
        measures = np.empty((len(persons), 0))
        if mode is Mode.MIXTURE and not self.extractor.neural:
            fits = list(zip(models, (person.signature for person in persons), shapes, strict=True))
            measures = self.judge.measures(self.general, self.prior, face, fits)
        return shapes, self.extractor.extract(face.frame, shapes), measures


def one_face_each(faces: Sequence[Identification]) -> list[Identification]:
    """Within one photo a person matches only the face that is most surely theirs."""
    surest: dict[str, Identification] = {}
    for face in sorted((f for f in faces if f.accepted), key=lambda f: -f.candidates[0].confidence):
        surest.setdefault(face.candidates[0].entry.id, face)
    return [replace(face, accepted=face in surest.values()) for face in faces]


def _in_chain(candidate: Candidate, chain: Chain, state: int) -> Candidate:
    return replace(
        candidate,
        distance=float(chain.distances[state, state]),
        initial_probability=float(chain.initial[state]),
        probability=float(chain.limit[state]),
        combined_distance=float(chain.combined_distances[state]),
    )
