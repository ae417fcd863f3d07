"""The top-down pass of `sface` on poor faces, whose five points may be off."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import ClassVar

import numpy as np

from markovface.core.arrays import Array
from markovface.core.domain import Defect
from markovface.pipeline.reranking import ModelOf, TopDown
from markovface.pipeline.search import AUTO_STATES, Query, Shortlist
from markovface.vision.asm.discriminative import PersonPrior
from markovface.vision.asm.general import Alignment
from markovface.vision.asm.halves import LOWER, UPPER, Half
from markovface.vision.asm.model import ActiveShapeModel
from markovface.vision.detection.cascade import Cascade
from markovface.vision.features.sface import SFaceFeatures
from markovface.vision.imaging.deblur import deblurred
from markovface.vision.imaging.frame import Frame
from markovface.vision.markov.judge import Fit, FitJudge
from markovface.vision.markov.mixture import Fusion, mixture_chain, top_down_evidence
from markovface.vision.matching.calibration import Scorer
from markovface.vision.matching.records import FaceFeatures
from markovface.vision.quality import COVERED, UNALIGNED, is_profile, problems

DOUBTFUL = (-1.0, 5.0)  # the significances between which a second look can change the verdict
_GOOD = 0.95  # a quality score. With the problems, it picks out the training faces that have 99% of the misses
_MOST_STATES = 3  # unless the query names a number
_REACH = 1.0  # of score behind the leader, within which a person can still win


class Trouble(IntEnum):
    """What is wrong with a face. The second look does more for some, and also moves strangers' scores further."""

    BLURRED = 0
    COVERED = 1  # or without a shape
    OTHER = 2

    @classmethod
    def of(cls, face: FaceFeatures) -> "Trouble":
        """A small face only seems blurred for being enlarged, and has no detail to bring back."""
        found = problems(face.traits)
        if Defect.BLURRED in found and Defect.SMALL not in found:
            return cls.BLURRED
        return cls.COVERED if _misleads_gp_asm(face) else cls.OTHER


# Takes the score under the new alignments for the first one.
UNLEARNED = (Fusion(1, np.array([1.0, 0, 0, 0]), np.empty(0), 0),) * len(Trouble)


def _misleads_gp_asm(face: FaceFeatures) -> bool:
    return bool(face.traits[UNALIGNED] or face.traits[COVERED] > 0.5)


@dataclass(frozen=True, eq=False)
class SecondLook:
    """Each contender's D-ASM aligns the face three times, and the chain runs on what SFace then sees.

    Threads may share one.
    """

    cascade: Cascade
    prior: PersonPrior
    judge: FitJudge
    embedder: SFaceFeatures
    scorer: Scorer
    fusions: Sequence[Fusion]  # for each Trouble

    mirrored: ClassVar[Sequence[bool]] = (True, False, True)  # the pass under each of the alignments

    @staticmethod
    def is_for(face: FaceFeatures) -> bool:
        """A clear face needs none, and no shape fits a profile."""
        return (face.quality < _GOOD or bool(problems(face.traits))) and not is_profile(face.traits)

    def rerank(self, face: Alignment, shortlist: Shortlist, model_of: ModelOf, query: Query) -> TopDown | None:
        """None if the face is clear, or the bottom-up answer is beyond doubt."""
        if not (self.is_for(shortlist.face) and (count := self._states(shortlist, query))):
            return None
        states, first, scores = shortlist.entries[:count], shortlist.distances[:count], shortlist.scores.values[:count]
        start = self._start(face, shortlist.face)
        trouble = Trouble.of(shortlist.face)
        sharp = self._sharpened(start.frame, trouble)
        persons, shapes, vectors, fits = [*map(model_of, states)], [], [], []
        for person in persons:
            model = self.prior.assemble(person.parts)
            own = self._alignments(model, start)
            shapes.append(own[0])
            vectors.append(self.embedder.embed_together(sharp, own, self.mirrored).vectors[0])
            fits.append(self._likeness(start.frame, [(model, person.signature, shape) for shape in own]))

        distances = np.stack([state.features.distances(np.array(vectors)) for state in states], axis=1)
        chain = mixture_chain(first, distances, self.scorer.sharpness)
        evidence = top_down_evidence(self._rescored(vectors, shortlist) - scores, chain, np.array(fits))
        fused = self.fusions[trouble].scores(scores, evidence, shortlist.scores.terms[:count])
        fused = np.where([person.is_personal for person in persons], fused, scores)
        points = start.frame.to_image(np.array(shapes))
        return TopDown(states, points, chain, evidence, np.argsort(-fused, kind="stable"), fused)

    def _states(self, shortlist: Shortlist, query: Query) -> int:
        count = query.states(len(shortlist.entries))
        scores = shortlist.scores.values[: min(count, _MOST_STATES) if query.shortlist == "auto" else count]
        significances = self.scorer.significance(scores, shortlist.size)
        if not DOUBTFUL[0] < significances.max() < DOUBTFUL[1]:
            return 0
        contending = (scores >= scores.max() - _REACH) & (significances > DOUBTFUL[0])
        return int(np.flatnonzero(contending).max()) + 1 if query.shortlist == "auto" else count

    def _start(self, face: Alignment, features: FaceFeatures) -> Alignment:
        """GP-ASM's fit. A covering draws that away, so there it is only a place, from the cascade, which knows such."""
        if not (face.partial or _misleads_gp_asm(features)):
            return face
        picture = face.frame.picture
        place = self.cascade.refine_boxes(picture, [face.frame.to_image], -np.inf)[0].place
        return Alignment(Frame(picture, place), np.full_like(face.shape, np.nan))

    def _sharpened(self, frame: Frame, trouble: Trouble) -> Frame:
        return deblurred(frame) if trouble is Trouble.BLURRED else frame

    def _alignments(self, model: ActiveShapeModel, start: Alignment) -> list[Array]:
        """By the whole face, by its upper half, and by its lower half."""
        shape = model.shape.mean if start.partial else start.shape
        return [asm.search(start.frame, shape) for asm in (model, *(half(model) for half in self._halves))]

    def _likeness(self, frame: Frame, fits: Sequence[Fit]) -> Array:
        return np.asarray(self.judge.likenesses(self.prior, frame, fits).mean(axis=0))

    def _rescored(self, vectors: Sequence[Array], shortlist: Shortlist) -> Array:
        """Each state's score under its own alignments."""
        persons = [entry.features for entry in shortlist.entries[: max(len(vectors), AUTO_STATES)]]
        faces = (replace(shortlist.face, vector=vector) for vector in vectors)
        scores = [self.scorer.scores(face, persons, shortlist.size).values[i] for i, face in enumerate(faces)]
        return np.asarray(np.subtract(scores, shortlist.margin))

    @cached_property
    def _halves(self) -> list[Half]:
        return [Half.of(self.prior, points) for points in (UPPER, LOWER)]
