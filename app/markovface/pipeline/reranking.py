"""The top-down pass: each shortlisted person's D-ASM aligns the face again, and the chain ranks them anew."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from markovface.core.arrays import Array
from markovface.core.domain import Mode
from markovface.pipeline.index import Entry
from markovface.pipeline.learning import PersonModel
from markovface.pipeline.search import Query, Shortlist
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.asm.general import Alignment, GeneralModel
from markovface.vision.features.base import Embedder
from markovface.vision.markov.chain import Chain, paper_chain
from markovface.vision.markov.judge import Fit, FitJudge
from markovface.vision.markov.mixture import mixture_chain, top_down_evidence
from markovface.vision.matching.calibration import RATE_SCORES, Scorer

ModelOf = Callable[[Entry], PersonModel]

_BATCH = 32  # D-ASMs in memory at a time
_LEAST_REACH = 0.7  # of score behind the leader, within which the top-down pass can still turn the ranking


@dataclass(frozen=True, eq=False)
class TopDown:
    """The chain over the first persons of a shortlist, in bottom-up order."""

    states: Sequence[Entry]
    landmarks: Array  # (n, 76, 2) each state's alignment, in the photo's pixels
    chain: Chain
    evidence: Array  # (n, k); k is zero in `paper` mode
    order: Array  # the states, best first
    scores: Array  # each state's, for the decision


@dataclass(frozen=True, eq=False)
class Reranker(ABC):
    """Runs Zhao and Chua's Markov chain on a shortlist. Threads may share one.

    The kinds differ in how many states they can afford, and in what they measure of each D-ASM's fit.
    """

    prior: PersonPrior
    embedder: Embedder
    scorer: Scorer

    costly: ClassVar[bool] = False  # whether a state takes as long as all the rest of a search

    def rerank(self, face: Alignment, shortlist: Shortlist, model_of: ModelOf, query: Query) -> TopDown:
        """`query.mode` is `paper` or `mixture`."""
        count, paper = query.states(len(shortlist.entries)), query.mode is Mode.PAPER
        if not paper and query.shortlist == "auto":
            count = int(np.flatnonzero(self._contenders(shortlist, count)).max(initial=0)) + 1
        states, first, scores = shortlist.entries[:count], shortlist.distances[:count], shortlist.scores.values[:count]

        shapes, measures, personal = [], [], []
        for start in range(0, count, _BATCH):
            persons = [*map(model_of, states[start : start + _BATCH])]
            fits = [self._fit(face, person) for person in persons]
            personal += [person.is_personal for person in persons]
            shapes += [shape for _, _, shape in fits]
            measures.append(np.empty((len(fits), 0)) if paper else self._measures(face, fits))
        if self.costly and count == 1 and not paper:  # there is nobody to rank the one state against
            distances = first[None]
        else:
            batches = np.split(np.array(shapes), range(_BATCH, count, _BATCH))
            vectors = np.concatenate([self.embedder.embed(face.frame, batch).vectors for batch in batches])
            distances = np.stack([state.features.distances(vectors) for state in states], axis=1)
        points = face.frame.to_image(np.array(shapes))

        if paper:
            chain = paper_chain(first, distances)
            order = np.argsort(chain.combined_distances, kind="stable")
            return TopDown(states, points, chain, np.empty((count, 0)), order, scores)
        chain, fusion = mixture_chain(first, distances, self.scorer.sharpness), self.scorer.fusion
        evidence = top_down_evidence(first - distances.diagonal(), chain, np.concatenate(measures))
        fused = np.where(personal, fusion.scores(scores, evidence, shortlist.scores.terms[:count]), scores)
        order = np.argsort(-fused, kind="stable")
        return TopDown(states, points, chain, evidence, order, fused if fusion.decides else scores)

    def _contenders(self, shortlist: Shortlist, count: int) -> Array:
        """Flags of the first `count` persons: those who could still win."""
        scores, fusion = shortlist.scores.values[:count], self.scorer.fusion
        return np.asarray(scores >= scores.max() - max(_LEAST_REACH, 2 * np.sqrt(max(1 / fusion.trust**2 - 1, 0))))

    def _fit(self, face: Alignment, person: PersonModel) -> Fit:
        model = self.prior.assemble(person.parts)
        return model, person.signature, model.search(face.frame, face.shape)

    @abstractmethod
    def _measures(self, face: Alignment, fits: Sequence[Fit]) -> Array:
        """(n, m) evidence from each D-ASM's fit."""


@dataclass(frozen=True, eq=False)
class JudgedReranker(Reranker):
    """For features that are cheap to take again. How well each D-ASM fits the face counts as evidence."""

    general: GeneralModel
    judge: FitJudge

    def _measures(self, face: Alignment, fits: Sequence[Fit]) -> Array:
        return self.judge.measures(self.general, self.prior, face, fits)


@dataclass(frozen=True, eq=False)
class NetworkReranker(Reranker):
    """For features that cost a pass through a network. No pass is spent on the order of persons who cannot match."""

    costly = True

    def _contenders(self, shortlist: Shortlist, count: int) -> Array:
        possible = self.scorer.significance(shortlist.scores.values[:count], shortlist.size) > RATE_SCORES[0]
        return np.asarray(super()._contenders(shortlist, count) & possible)

    def _measures(self, face: Alignment, fits: Sequence[Fit]) -> Array:
        return np.empty((len(fits), 0))
