"""From an observed face to ranked persons: search, rerank, decide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from markovface.core.arrays import Array
from markovface.core.domain import Mode, Reason
from markovface.core.timing import stage
from markovface.pipeline.decision import Decision
from markovface.pipeline.index import Entry, Index
from markovface.pipeline.observation import FaceObservation
from markovface.pipeline.reranking import ModelOf, Reranker, TopDown
from markovface.pipeline.search import AUTO_STATES, Query, Shortlist, search
from markovface.pipeline.second_look import SecondLook
from markovface.vision.asm.general import Alignment
from markovface.vision.markov.chain import Chain
from markovface.vision.matching.calibration import Scorer
from markovface.vision.matching.records import FaceFeatures


@dataclass(frozen=True)
class Candidate:
    """One ranked person. The last three are None outside the chain."""

    entry: Entry
    confidence: float
    stranger_rate: float  # the share of strangers who get such a score
    distance: float
    initial_probability: float | None = None
    probability: float | None = None
    combined_distance: float | None = None


@dataclass(frozen=True, eq=False)
class Identification:
    """The answer for one face. It holds no photo."""

    face: FaceObservation
    reason: Reason | None  # why there is no match
    candidates: Sequence[Candidate] = ()
    top_down: TopDown | None = None

    @property
    def match(self) -> Candidate | None:
        return None if self.reason else self.candidates[0]

    @property
    def landmarks(self) -> Array:
        """From the first candidate's D-ASM, or from GP-ASM if none ran."""
        return self.top_down.landmarks[self.top_down.order[0]] if self.top_down else self.face.landmarks


@dataclass(frozen=True, eq=False)
class Recognizer:
    """Given a face and an index of persons, says who it is. Threads may share one."""

    scorer: Scorer
    reranker: Reranker
    decision: Decision
    second_look: SecondLook | None = None

    def rate_of(self, query: Query) -> float:
        """The false match rate that applies."""
        return query.false_match_rate or self.decision.false_match_rate

    def can_lift(self, face: FaceFeatures) -> bool:
        """Whether the top-down pass may change the verdict on this face, and so needs its picture."""
        return self.scorer.fusion.decides or bool(self.second_look and self.second_look.is_for(face))

    def identify(
        self, face: FaceObservation, marks: Alignment | None, index: Index, model_of: ModelOf, query: Query
    ) -> Identification:
        """`marks` is the same face in its picture, which the top-down pass looks at again. Without it there is none."""
        if not len(index):
            return Identification(face, Reason.NOBODY_ENROLLED)
        if face.features is None:
            return Identification(face, Reason.LOW_QUALITY)
        rate = self.rate_of(query)
        shortlist = search(face.features, index, self.scorer, query, rate)
        found = self._decided(face, marks, shortlist, model_of, query, rate)
        is_missed = found.reason in (Reason.NOT_ALIKE, Reason.LOW_QUALITY)
        if not (is_missed and shortlist.margin and shortlist.passes(self.scorer, rate)):
            return found
        # An approximate search stopped at a match, which the chain has overturned. It may hold without the margin.
        surest = search(face.features, index, self.scorer, query, rate=0)
        return self._decided(face, marks, surest, model_of, query, rate)

    def _decided(
        self, face: FaceObservation, marks: Alignment | None, shortlist: Shortlist, model_of: ModelOf, query: Query,
        rate: float,
    ) -> Identification:  # fmt: skip
        order, scores = np.arange(len(shortlist.entries)), shortlist.scores.values.copy()
        top_down = self._top_down(marks, shortlist, model_of, query) if marks else None
        if top_down:
            order[: len(top_down.states)], scores[: len(top_down.states)] = top_down.order, top_down.scores
        elif query.mode is Mode.MIXTURE:
            order[:AUTO_STATES] = np.argsort(-scores[:AUTO_STATES], kind="stable")

        ranked = [shortlist.entries[i].features for i in order.tolist()]
        verdict = self.decision.verdict(shortlist.face, ranked, scores[order], shortlist.size, rate)
        candidates = []
        for i, confidence, rate in zip(order[: query.top_k], verdict.confidences, verdict.rates, strict=False):
            candidate = Candidate(shortlist.entries[i], float(confidence), float(rate), float(shortlist.distances[i]))
            in_chain = top_down and i < len(top_down.states)
            candidates.append(_with_chain(candidate, top_down.chain, i) if top_down and in_chain else candidate)
        return Identification(face, verdict.reason, candidates, top_down)

    def _top_down(self, face: Alignment, shortlist: Shortlist, model_of: ModelOf, query: Query) -> TopDown | None:
        if query.mode is Mode.BOTTOM_UP:
            return None
        with stage("chain"):
            second_look = self.second_look if query.mode is Mode.MIXTURE else None
            found = second_look.rerank(face, shortlist, model_of, query) if second_look else None
            return found if found or face.partial else self.reranker.rerank(face, shortlist, model_of, query)


def one_face_each(faces: Sequence[Identification]) -> list[Identification]:
    """Within one photo a person matches only the face that is most surely theirs."""
    surest: dict[str, Identification] = {}
    for face in sorted((f for f in faces if f.match), key=lambda f: f.candidates[0].stranger_rate):
        surest.setdefault(face.candidates[0].entry.id, face)
    return [f if f.reason or f in surest.values() else replace(f, reason=Reason.MATCHED_ELSEWHERE) for f in faces]


def _with_chain(candidate: Candidate, chain: Chain, state: int) -> Candidate:
    return replace(
        candidate,
        distance=float(chain.distances[state, state]),
        initial_probability=float(chain.initial[state]),
        probability=float(chain.limit[state]),
        combined_distance=float(chain.combined_distances[state]),
    )
